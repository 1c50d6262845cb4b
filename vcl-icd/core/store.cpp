#include "vcl-icd/core/store.hpp"

#include <algorithm>

#include "vcl-icd/core/device.hpp"
#include "vcl-icd/core/shared_memory.hpp"
#include "vcl-wire/io/pages.hpp"

namespace vcl::icd {
namespace {

std::uint64_t capacity_of(const Device& device) {
  auto capacity = device.fact<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  // A GPU's driver keeps some for itself.
  if (!device.facts().is_cpu()) capacity -= capacity / 32;
  const std::uint64_t limit = settings().device_memory_limit;
  return limit > 0 ? std::min(limit, capacity) : capacity;
}

bool all_ended(const plan::Edges& edges) {
  return std::ranges::none_of(edges.after, &plan::Op::pending);
}

}  // namespace

DeviceMemory::DeviceMemory(Link& link, const Device& device)
    : is_discrete(!device.facts().is_cpu()),
      link_(link),
      place_{link.site(), device.id()},
      capacity_(capacity_of(device)) {}

bool DeviceMemory::has_room(std::uint64_t size, plan::Edges& leaving) {
  for (; !released_.empty(); released_.pop_front()) {
    const Released& oldest = released_.front();
    if (used_ + size <= capacity_ && !all_ended(oldest.users)) break;
    leaving.add(oldest.users);
    used_ -= oldest.size;
  }
  return used_ + size <= capacity_;
}

std::uint64_t DeviceMemory::excess(std::uint64_t size) const {
  std::uint64_t wanted = used_ + size;
  for (auto next = released_.begin(); wanted > capacity_ && next != released_.end(); ++next) {
    wanted -= next->size;
  }
  return wanted - std::min(wanted, capacity_);
}

Store::Store(std::uint64_t size, std::optional<ImageLayout> image, std::byte* user_memory,
             bool shared)
    : directory(size, image && !image->pixels.contiguous()),
      size_(size),
      image_(image),
      user_memory_(user_memory),
      shared_(shared ? std::make_unique<SharedMemory>(*this, user_memory) : nullptr),
      keeps_host_memory_(shared) {}

Store::~Store() {
  for (const auto& [place, allocation] : allocations_) release(allocation);
}

Store::Allocation* Store::find(plan::Place place) {
  const auto found = allocations_.find(place);
  return found == allocations_.end() ? nullptr : &found->second;
}

Store::Allocation& Store::allocate(const std::shared_ptr<DeviceMemory>& memory) {
  std::list<Store*>& residents = memory->residents_;
  if (Allocation* existing = find(memory->place())) {
    residents.splice(residents.end(), residents, existing->seat);
    return *existing;
  }
  static StorageId last{};
  const StorageId id = take_next(last);
  memory->link().post(CreateStorage{id, memory->place().device, size_, image_});
  memory->used_ += size_;
  return allocations_[memory->place()] = {memory, id, memory->fence,
                                          residents.insert(residents.end(), this)};
}

void Store::release(const Allocation& allocation) {
  DeviceMemory& memory = *allocation.memory;
  memory.link().post(Release{allocation.id});
  memory.residents_.erase(allocation.seat);
  memory.released_.push_back({size_, directory.users(memory.place())});
}

void Store::evict(plan::Place place) {
  release(allocations_.at(place));
  allocations_.erase(place);
  directory.drop(place);
  suspects.forget(place);
}

void Store::add_comparison(plan::Range range, StepRef step) {
  if (step->pending()) comparisons_.emplace_back(range, std::move(step));
}

StepRef Store::comparisons_of(plan::Range range) {
  std::erase_if(comparisons_, [](const auto& entry) { return !entry.second->pending(); });
  std::vector<StepRef> met;
  for (const auto& [compared, step] : comparisons_) {
    if (compared.meets(range)) met.push_back(step);
  }
  return met.empty() ? nullptr : all_of(met);
}

std::byte* Store::host_memory() {
  if (user_memory_ != nullptr && !shared_) return user_memory_;
  if (!own_memory_) own_memory_ = allocate_pages(size_);
  require(own_memory_ != nullptr, CL_OUT_OF_HOST_MEMORY);
  return own_memory_.get();
}

void Store::free_host_memory_if_stale() {
  if (own_memory_ && !keeps_host_memory_ && !directory.holds_any(plan::host)) own_memory_ = nullptr;
}

}  // namespace vcl::icd
