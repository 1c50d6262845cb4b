#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "mgl/core/work.hpp"
#include "mgl/executors/opencl/driver/cl.hpp"
#include "mgl/executors/opencl/driver/device_memory.hpp"
#include "mgl/executors/opencl/driver/platform.hpp"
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

/// A kernel with its arguments set, and its work-items as OpenCL takes them.
struct KernelCall {
  [[nodiscard]] const std::size_t* offset() const {
    return first != Triple{} ? first.data() : nullptr;
  }
  [[nodiscard]] const std::size_t* local() const {
    return group != Triple{} ? group.data() : nullptr;
  }

  cl_kernel kernel;
  cl_uint dimensions;
  Triple global;
  Triple first;
  Triple group;
};

/// Turns the planner's operations into OpenCL commands. Every call but marker() throws Error if the
/// driver refuses. Guarded by `mutex`.
class Commands {
 public:
  Commands(DeviceMemory& memory, Mutex& mutex, const Platform& platform);

  [[nodiscard]] cl_mem memory(AllocationId allocation) const;
  [[nodiscard]] std::size_t size_of(AllocationId allocation) const;

  cl::Event clear(const Clear& clear, const Target& target) const;
  cl::Event transfer(const Transfer& transfer, const Target& target) const;
  /// Runs a transfer from a snapshot to the host's copy.
  static void copy_on_host(const Transfer& transfer);

  /// Sets the arguments, as they are in a loop's `iteration`. Gives nothing if there are no
  /// work-items.
  [[nodiscard]] std::optional<KernelCall> prepare(const Launch& launch, const Stage& stage,
                                                  DeviceIndex device,
                                                  std::uint64_t iteration) const;
  [[nodiscard]] cl::Event launch(const Launch& launch, const Stage& stage, const Target& target,
                                 std::uint64_t iteration) const;

  /// Launches, and waits with `mutex` released. Undoes any change to an input, and throws
  /// ERROR_INPUT_WRITTEN for it.
  [[nodiscard]] cl::Event launch_checked(const Launch& launch, const Stage& stage,
                                         const Target& target, std::uint64_t iteration) const;

  /// Enqueues a marker. Returns null if the queue refuses it.
  static cl::Event marker(const Target& target);

 private:
  cl_int set_buffer(cl_kernel kernel, cl_uint index, const Use& use, std::size_t part,
                    AllocationId allocation) const;

  DeviceMemory& memory_;
  Mutex& mutex_;
  clSetKernelArgAccessVCL_fn set_access_ = nullptr;
};

}  // namespace MGL::detail
