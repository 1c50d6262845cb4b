#include "vcl-icd/objects/memory.hpp"

#include <cstring>

#include "vcl-icd/executor/shared_memory.hpp"
#include "vcl-icd/objects/guardian.hpp"
#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {
namespace {

/// Runs a memory object's destructor callbacks once nothing uses its bytes.
class Destruction final : public Step {
 public:
  Destruction(std::vector<Job> callbacks, std::shared_ptr<Object> outlives)
      : Step(SiteId::client), callbacks_(std::move(callbacks)), outlives_(std::move(outlives)) {}

 private:
  void on_end() override {
    for (; !callbacks_.empty(); callbacks_.pop_back()) {
      runtime().call_back(std::move(callbacks_.back()));
    }
    outlives_ = nullptr;
  }

  std::vector<Job> callbacks_;
  std::shared_ptr<Object> outlives_;  // its parent or context, whose callbacks come after these
};

bool shares_host_memory(const Context& context) {
  return settings().share_host_memory && context.any_device([](const Device& device) {
    return device.limits().shares_host_memory;
  });
}

}  // namespace

Memory::Memory(Context& context, Description description, void* host_pointer)
    : context_(context.share()),
      description_(std::move(description)),
      store_(std::make_shared<Store>(
          size(), image(),
          has(CL_MEM_USE_HOST_PTR) ? static_cast<std::byte*>(host_pointer) : nullptr,
          has(CL_MEM_USE_HOST_PTR) && shares_host_memory(context))) {
  store_->owner = &context;
  if (host_pointer != nullptr) take_contents(host_pointer);
  context.memory_bytes += size();
}

Memory::Memory(Context& context, cl_mem_flags access, std::shared_ptr<Store> store)
    : context_(context.share()), description_{access, {}, store->size()}, store_(std::move(store)) {
  store_->owner = &context;
  // The twin starts as zeros. Zeros that the program writes are no edits, so devices must get them.
  store_->is_shared_everywhere = store_->shared() != nullptr;
  if (store_->is_shared_everywhere) take_contents(store_->host_memory());
  context.memory_bytes += size();
}

Memory::Memory(Context& context, std::byte* program_memory, std::uint64_t size)
    : Memory(context, CL_MEM_READ_WRITE,
             std::make_shared<Store>(size, std::nullopt, program_memory, true)) {}

void Memory::take_contents(const void* host_pointer) {
  if (store_->shared() != nullptr) context_->has_shared_memory = true;
  if (std::byte* own = store_->host_memory(); own != host_pointer) {
    const auto* given = static_cast<const std::byte*>(host_pointer);
    const Box box = whole().simplified();
    runtime().unlocked([&] {
      box.for_each_row([&](std::uint64_t at) { std::memcpy(own + at, given + at, box.width); });
    });
  }
  store_->claim_for_host(whole());
  if (context_->guardian) context_->guardian->note_contents(*this, store_->host_memory());
}

Memory::Memory(Memory& parent, Description description, std::uint64_t offset)
    : context_(parent.context_),
      description_(std::move(description)),
      parent_(parent.share()),
      store_(parent.store_),
      offset_(parent.offset_ + offset) {
  if (!image()) store_->note_sub_buffer();
}

Memory::Memory(const Memory& original, std::shared_ptr<Store> store, std::shared_ptr<Memory> parent)
    : description_(original.description_),
      parent_(std::move(parent)),
      store_(std::move(store)),
      offset_(original.offset_) {
  if (parent_ && !image()) store_->note_sub_buffer();
}

Memory::~Memory() {
  if (!context_) return;
  if (!parent_) context_->memory_bytes -= size();
  // Natively, a kernel's results reach the program's memory though the object has been released.
  SharedMemory* shared = store_->shared();
  StepRef written_back;
  if (shared != nullptr && (!parent_ || !destructors_.empty())) {
    written_back =
        context_->guardian ? context_->guardian->write_back(*store_) : shared->write_back_all();
  }
  if (destructors_.empty()) return;
  const auto destruction = std::make_shared<Destruction>(
      std::move(destructors_), parent_ ? std::shared_ptr<Object>(parent_) : context_);
  destruction->wait_for(store_->host.hazards.users());
  for (const auto* allocation : store_->on_devices()) {
    destruction->wait_for(allocation->hazards.users());
  }
  if (written_back) destruction->wait_for(written_back, false);
  destruction->want();
  destruction->seal();
}

bool Memory::is_mapped_for_writing(const Box& box) const {
  return std::ranges::any_of(mappings_, [&](const auto& entry) {
    return entry.second.edits && entry.second.box.hull().overlaps(box.hull());
  });
}

/// The program may now free its memory, as none of its own commands is writing there.
void Memory::on_released() {
  if (has(CL_MEM_USE_HOST_PTR)) store_->await_evictions();
}

}  // namespace vcl::icd
