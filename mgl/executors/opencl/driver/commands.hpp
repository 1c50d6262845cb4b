#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "mgl/executors/opencl/driver/cl.hpp"
#include "mgl/executors/opencl/driver/device_memory.hpp"
#include "mgl/plan/operation.hpp"

namespace MGL::detail {

/// Where a command goes, and what it waits for.
struct Target {
  cl_command_queue queue;
  DeviceIndex device;
  std::span<const cl_event> after;
};

/// Calls `enqueue(queue, arguments..., wait count, wait list, &event)`, and throws Error, with
/// `name`, if that fails.
cl::Event submit(const Target& target, std::string_view name, auto enqueue, auto... arguments) {
  cl_event event = nullptr;
  cl::check(enqueue(target.queue, arguments..., static_cast<cl_uint>(target.after.size()),
                    target.after.empty() ? nullptr : target.after.data(), &event),
            name);
  return cl::Event(event);
}

using Triple = std::array<std::size_t, 3>;

/// Turns the planner's transfers and fills into OpenCL commands. Every call but marker() throws
/// Error if the driver refuses. Guarded as `memory` is.
class Commands {
 public:
  explicit Commands(DeviceMemory& memory) : memory_(memory) {}

  [[nodiscard]] cl_mem memory(AllocationId allocation) const;
  [[nodiscard]] std::size_t size_of(AllocationId allocation) const;

  cl::Event clear(const Clear& clear, const Target& target) const;
  cl::Event transfer(const Transfer& transfer, const Target& target) const;
  /// Between two boxes of one shape.
  cl::Event copy(AllocationId from, const Box& source, AllocationId to, const Box& place,
                 const Target& target) const;
  /// Runs a transfer from a snapshot to the host's copy.
  static void copy_on_host(const Transfer& transfer);

  /// Enqueues a marker. Returns null if the queue refuses it.
  static cl::Event marker(const Target& target);

 private:
  DeviceMemory& memory_;
};

}  // namespace MGL::detail
