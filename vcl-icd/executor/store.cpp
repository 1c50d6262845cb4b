#include "vcl-icd/executor/store.hpp"

#include "common/pages.hpp"
#include "common/pruning.hpp"
#include "dataflow/lineage.hpp"
#include "vcl-icd/executor/shared_memory.hpp"

namespace vcl::icd {

Store::Store(std::uint64_t size, std::optional<ImageLayout> image, std::byte* user_memory,
             bool shared, std::shared_ptr<Arena::Block> block)
    : Buffer(size),
      block_(std::move(block)),
      image_(image),
      user_memory_(user_memory),
      shared_(shared ? std::make_unique<SharedMemory>(*this, user_memory) : nullptr),
      keeps_host_memory_(shared) {
  has_fixed_address = block_ != nullptr;
}

// The plan that frees its memory can no longer name it, and so cannot tell its block.
Store::~Store() {
  if (block_) {
    for (const auto* each : on_devices()) block_->note_release(each->hazards.users());
  }
  release_from_devices();
}

std::shared_ptr<Store> Store::snapshot(Range bytes) {
  auto store = std::make_shared<Store>(bytes.end, std::nullopt, nullptr, false);
  const std::shared_ptr<std::byte> memory = allocate_pages(bytes.size(), alignof(std::max_align_t));
  require(memory != nullptr, CL_OUT_OF_HOST_MEMORY);
  const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(memory.get()) - bytes.begin;
  store->own_memory_ = {memory, reinterpret_cast<std::byte*>(start)};  // NOLINT(*-int-to-ptr)
  return store;
}

std::shared_ptr<Store> Store::give_up_host_memory() {
  if (!own_memory_) return nullptr;
  auto store = std::make_shared<Store>(size(), std::nullopt, nullptr, false);
  store->own_memory_ = std::move(own_memory_);
  return store;
}

void Store::release_from_devices() {
  if (allocations.empty()) return;
  Executor().run([this](dataflow::Planner& planner) {
    for (dataflow::Allocation* allocation : on_devices()) planner.release(*allocation);
  });
}

void Store::poison(const Box& box) {
  const auto failure = std::make_shared<Step>(SiteId::client);
  failure->status = site_lost;
  Dependencies earlier;
  directory.claim(host, {box});
  host.hazards.write(box, failure, earlier);
}

void Store::list_users(std::vector<StepRef>& steps) {
  if (StepRef comparisons = comparisons_of({0, size()})) steps.push_back(std::move(comparisons));
  std::vector<dataflow::Allocation*> copies = on_devices();
  copies.push_back(&host);
  for (const dataflow::Allocation* copy : copies) {
    for (const CompletionRef& user : copy->hazards.users().after) steps.push_back(Step::of(user));
  }
}

Range Store::window_for(const PhysicalDevice& device, Range bytes) const {
  if (image_) return {0, size()};
  // A slice has room for the halos that its next kernel may want.
  return is_sliced ? dataflow::Planner::window_around(*this, device, bytes, bytes.size() / 64)
                   : dataflow::Planner::window_for(*this, device, bytes);
}

std::byte* Store::host_memory() {
  if (user_memory_ != nullptr && !shared_) return user_memory_;
  if (!own_memory_) own_memory_ = allocate_pages(size());
  require(own_memory_ != nullptr, CL_OUT_OF_HOST_MEMORY);
  return own_memory_.get();
}

void Store::free_host_memory_if_stale() {
  if (!keeps_host_memory_ && directory.host_bytes() == 0) own_memory_ = nullptr;
}

std::shared_ptr<const Store::Loan> Store::lend(Range range) {
  if (shared_) return nullptr;
  auto loan = std::make_shared<const Loan>(Loan{range, ++runtime().moment});
  append_pruning(loans_, std::weak_ptr(loan), [](const auto& each) { return each.expired(); });
  return loan;
}

bool Store::has_loans() {
  std::erase_if(loans_, [](const auto& each) { return each.expired(); });
  return !loans_.empty();
}

std::vector<Range> Store::unlent(Range range, std::uint64_t moment) {
  dataflow::ByteSet readable;
  readable.add(*this, range);
  for (const auto& each : loans_) {
    const auto loan = each.lock();
    if (!loan || (loan->moment < moment && loan->range.contains(range))) continue;
    directory.for_each(Box::of(loan->range),
                       [&](const Box& cell, const dataflow::Replicas& replicas) {
                         if (replicas.on(nullptr) != nullptr) readable.remove(*this, cell.hull());
                       });
  }
  return readable.within(*this, range);
}

void Store::consolidate() {
  if (++writes_ % 1024 != 0 || directory.cells() < 256 + (size() / 4096)) return;
  if (is_seen_by_program() || !suspects.empty()) return;
  const auto all = on_devices();
  if (all.size() != 1 || all.front()->layout->size != size() || comparisons_of({0, size()})) return;
  Executor().run([&](dataflow::Planner& planner) { planner.fetch(*all.front(), {whole()}); });
  directory.claim(*all.front(), {whole()});
  free_host_memory_if_stale();
}

void Store::note_sub_buffer() {
  // Kernels get pointers in place of those of a block.
  if (block_ || std::exchange(has_sub_buffers_, true)) return;
  Issuer issuer;
  for (const dataflow::Allocation* each : on_devices()) {
    PhysicalDevice::of(*each->device).subdivide(each->id, each->hazards.users(), issuer);
  }
}

void Store::add_comparison(Range range, StepRef step) {
  if (step->pending()) comparisons_.emplace_back(range, std::move(step));
}

StepRef Store::comparisons_of(Range range) {
  std::erase_if(comparisons_, [](const auto& entry) { return !entry.second->pending(); });
  std::vector<StepRef> met;
  for (const auto& [compared, step] : comparisons_) {
    if (compared.overlaps(range)) met.push_back(step);
  }
  return met.empty() ? nullptr : all_of(met);
}

void Store::note_eviction(dataflow::AllocationId allocation, const Dependencies& users) {
  suspects.forget(allocation);
  if (block_) block_->note_release(users);
  if (user_memory_ != nullptr) evictions_ = host.hazards.writers(whole());
}

void Store::await_evictions() {
  for (const CompletionRef& each : std::exchange(evictions_, {}).needs) Step::of(each)->await();
}

}  // namespace vcl::icd
