#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "mgl/executors/opencl/driver/cl.hpp"
#include "mgl/executors/opencl/driver/device_registry.hpp"
#include "mgl/plan/operation.hpp"

namespace MGL::detail {

/// The OpenCL buffers of the planner's allocations.
///
/// The planner keeps within a device's size, but other programs may hold part of it. So when a
/// driver refuses memory, the least recently used buffers are paged out to the host, and come back
/// when a command names them. VCL's nodes do that by themselves. Guarded by `mutex`, which is
/// released while a copy is awaited.
class DeviceMemory {
 public:
  /// `finish` must block until no command is using any buffer.
  DeviceMemory(const DeviceRegistry& registry, Mutex& mutex, std::function<void()> finish)
      : registry_(registry), mutex_(mutex), finish_(std::move(finish)) {}

  /// allocate() may wait only if its device pages, and get() only if some buffer is paged out.
  [[nodiscard]] bool pages(DeviceIndex device) const {
    const DeviceInfo& info = registry_.devices()[device];
    return info.type != DEVICE_CPU && info.node.empty();
  }
  [[nodiscard]] bool has_paged_out() const { return !paged_out_.empty(); }

  /// These two throw Error if memory is still short after everything else is paged out.
  void allocate(const Allocate& allocate);
  cl_mem get(AllocationId allocation);
  void free(AllocationId allocation);
  /// Where a window starts in its buffer.
  [[nodiscard]] std::uint64_t origin_of(AllocationId allocation) const {
    return blocks_.at(allocation).origin;
  }

  /// Buffers that `get` returns stay on their device until the next begin_command().
  void begin_command() { ++command_; }

 private:
  struct Block {
    DeviceIndex device;
    std::size_t size;
    std::uint64_t origin;
    std::uint64_t last_command = 0;
    cl::Memory buffer;  // null while it is paged out
  };

  void place(AllocationId allocation, Block& block);
  cl_int try_to_place(Block& block, std::span<const std::byte> bytes);
  bool page_out_oldest(DeviceIndex device);
  cl_int copy_now(DeviceIndex device, auto enqueue, cl_mem buffer, auto& bytes);

  const DeviceRegistry& registry_;
  Mutex& mutex_;
  const std::function<void()> finish_;
  std::unordered_map<AllocationId, Block> blocks_;
  std::map<AllocationId, std::vector<std::byte>> paged_out_;
  std::map<DeviceIndex, cl::Queue> queues_;
  std::uint64_t command_ = 0;
};

}  // namespace MGL::detail
