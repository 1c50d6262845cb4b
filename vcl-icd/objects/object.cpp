#include "vcl-icd/objects/object.hpp"

#include <deque>

#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {

struct Object::Slot {
  const cl_icd_dispatch* dispatch = &dispatch_table();  // first, as the loader demands
  Object* object = nullptr;
};

class Object::Pool {
 public:
  Slot* take(Object* object) {
    // A slot rests for a while, so that a handle used after its release is seen to be bad.
    constexpr std::size_t resting = 512;
    if (free_.size() <= resting) {
      for (Slot& slot : blocks_.emplace_back(2 * resting << blocks_.size())) free_.push_back(&slot);
    }
    Slot* slot = free_.front();
    free_.pop_front();
    slot->object = object;
    return slot;
  }

  void give_back(Slot* slot) {
    slot->object = nullptr;
    free_.push_back(slot);
  }

  Object* find(const void* handle) const {
    for (const std::vector<Slot>& block : blocks_) {
      const auto offset =
          reinterpret_cast<std::uintptr_t>(handle) - reinterpret_cast<std::uintptr_t>(block.data());
      if (offset % sizeof(Slot) == 0 && offset / sizeof(Slot) < block.size()) {
        return block[offset / sizeof(Slot)].object;
      }
    }
    return nullptr;
  }

 private:
  std::vector<std::vector<Slot>> blocks_;  // each twice as long as the last
  std::deque<Slot*> free_;
};

Object::Pool& Object::pool() {
  static Pool* const pool = new Pool;
  return *pool;
}

Object::Object(cl_int kind)
    : slot_(pool().take(this)), kind_(kind), generation_(runtime().generation()) {}

Object::~Object() { pool().give_back(slot_); }

Object* Object::find(const void* handle, cl_int kind) {
  Object* object = pool().find(handle);
  return object != nullptr && object->kind_ == kind ? object : nullptr;
}

bool Object::inherited() const { return generation_ != runtime().generation(); }

void Object::retain() {
  if (references_++ == 0) retained_ = shared_from_this();
}

void Object::release() {
  require(references_ > 0, kind_);
  if (--references_ > 0) return;
  const std::shared_ptr<Object> last = std::move(retained_);
  on_released();
  runtime().calling_back_here();
}

void call_back_with(std::shared_ptr<Object> object, std::function<void()> callback) {
  runtime().call_back([object = std::move(object), callback = std::move(callback)]() mutable {
    callback();
    const Runtime::Lock lock;
    object = nullptr;
  });
}

}  // namespace vcl::icd
