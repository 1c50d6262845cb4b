#include "vcl-icd/core/memory.hpp"

#include "vcl-icd/link/runtime.hpp"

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

}  // namespace

Memory::Memory(Context& context, Description description, void* host_pointer)
    : context_(context.share()),
      description_(std::move(description)),
      store_(std::make_shared<Store>(
          size(), image(),
          has(CL_MEM_USE_HOST_PTR) ? static_cast<std::byte*>(host_pointer) : nullptr)) {
  if (host_pointer == nullptr) return;
  if (has(CL_MEM_COPY_HOST_PTR)) {
    MemoryRegion given(static_cast<std::byte*>(host_pointer), whole(), nullptr);
    MemoryRegion own(store_->host_memory(), whole(), nullptr);
    runtime().unlocked([&] { copy_region(given, own); });
  }
  plan::Edges none;
  store_->directory.write(plan::host, whole(), nullptr, none);
}

Memory::Memory(Memory& parent, Description description, std::uint64_t offset)
    : context_(parent.context_),
      description_(std::move(description)),
      parent_(parent.share()),
      store_(parent.store_),
      offset_(parent.offset_ + offset) {}

Memory::~Memory() {
  if (destructors_.empty()) return;
  const auto destruction = std::make_shared<Destruction>(
      std::move(destructors_), parent_ ? std::shared_ptr<Object>(parent_) : context_);
  destruction->wait_for(store_->directory.users(std::nullopt));
  destruction->want();
  destruction->seal();
}

/// The program may now free its memory, as none of its own commands is writing there.
void Memory::on_released() {
  if (!has(CL_MEM_USE_HOST_PTR)) return;
  for (const plan::OpRef& spill : std::exchange(store_->spills, {}).after) Step::of(spill)->await();
}

}  // namespace vcl::icd
