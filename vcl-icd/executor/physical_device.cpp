#include "vcl-icd/executor/physical_device.hpp"

#include <algorithm>

namespace vcl::icd {
namespace {

std::uint64_t capacity_of(const DeviceFacts& facts) {
  auto capacity = facts.value<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  // A GPU's driver keeps some for itself.
  if (!facts.is_cpu()) capacity -= capacity / 32;
  const std::uint64_t limit = settings().device_memory_limit;
  return limit > 0 ? std::min(limit, capacity) : capacity;
}

}  // namespace

PhysicalDevice::PhysicalDevice(Link& link, DeviceId id, const DeviceFacts& facts, std::string label)
    : Device(dataflow::NodeId{raw(link.site())}, capacity_of(facts),
             facts.value<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      link_(link),
      id_(id),
      is_cpu_(facts.is_cpu()),
      addressing_(facts.addressing),
      label_(std::move(label)) {
  uses_node_memory = addressing_ == Addressing::worker;
}

StepRef PhysicalDevice::fence_after(Dependencies dependencies, StepRef earlier,
                                    Issuer& issuer) const {
  if (dependencies.empty()) return earlier;
  dependencies.follow(earlier);
  StepRef fence = issuer.make_step(site());
  issuer.issue(fence, std::move(dependencies), {});
  return fence;
}

void PhysicalDevice::allocated(dataflow::AllocationId allocation, std::uint64_t size,
                               Dependencies earlier, Issuer& issuer) {
  held_ += size;
  Dependencies leaving;
  for (; !freed_.empty(); freed_.pop_front()) {
    const Freed& oldest = freed_.front();
    if (held_ <= capacity && std::ranges::any_of(oldest.users.after, &Completion::pending)) break;
    leaving.add(oldest.users);
    held_ -= oldest.size;
  }
  room_ = fence_after(std::move(leaving), room_, issuer);
  const StepRef fence = fence_after(std::move(earlier), room_, issuer);
  if (fence && fence->pending()) fences_[allocation] = fence;
}

void PhysicalDevice::freed(dataflow::AllocationId allocation, std::uint64_t size,
                           Dependencies users) {
  fences_.erase(allocation);
  if (users.empty()) {
    held_ -= size;
  } else {
    freed_.push_back({size, std::move(users)});
  }
}

void PhysicalDevice::subdivide(dataflow::AllocationId allocation, Dependencies users,
                               Issuer& issuer) {
  if (is_cpu_) return;
  StepRef& fence = fences_[allocation];
  users.follow(fence);
  fence = issuer.make_step(site());
  issuer.issue(fence, std::move(users), {.action = Subdivide{StorageId{raw(allocation)}}});
}

void PhysicalDevice::isolate(const dataflow::Allocation& memory, const StepRef& step,
                             Dependencies& dependencies) {
  if (is_cpu_) return;
  for (const CompletionRef& user : memory.hazards.users().after) {
    if (user != step) dependencies.follow(user);
  }
  fences_[memory.id] = step;
}

StorageId PhysicalDevice::storage(dataflow::AllocationId allocation,
                                  Dependencies& dependencies) const {
  if (const auto fence = fences_.find(allocation); fence != fences_.end()) {
    dependencies.follow(fence->second);
  }
  return StorageId{raw(allocation)};
}

}  // namespace vcl::icd
