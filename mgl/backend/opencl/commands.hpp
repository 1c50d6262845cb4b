#pragma once

#include <span>
#include <unordered_map>

#include "mgl/backend/opencl/cl.hpp"
#include "mgl/backend/opencl/platform.hpp"
#include "mgl/core/work.hpp"
#include "mgl/plan/operation.hpp"

namespace MGL::detail {

/// Where a command goes, and what it waits for.
struct Target {
  cl_command_queue queue;
  DeviceIndex device;
  std::span<const cl_event> after;
};

/// Owns the devices' memory, and turns the planner's operations into OpenCL commands. Every call
/// but free() and marker() throws Error if the driver refuses. Not thread-safe.
class Commands {
 public:
  Commands(cl_context context, const Platform& platform);

  void allocate(const Allocate& allocate);
  void free(const Free& free) { memory_.erase(free.allocation); }

  cl::Event zero(const Zero& zero, const Target& target);
  cl::Event transfer(const Transfer& transfer, const Target& target);
  cl::Event launch(const Launch& launch, const Step& step, const Target& target);

  /// Launches and waits. Undoes any change to an input, and throws ERROR_INPUT_WRITTEN for it.
  cl::Event launch_checked(const Launch& launch, const Step& step, const Target& target);

  /// A command that only waits, or null if the queue takes no more.
  static cl::Event marker(const Target& target);

 private:
  [[nodiscard]] cl_mem memory(AllocationId allocation) const;
  cl_int set_buffer(cl_kernel kernel, cl_uint index, const Use& use, std::size_t part,
                    AllocationId allocation) const;

  cl_context context_;
  clSetKernelArgAccessVCL_fn set_access_ = nullptr;
  std::unordered_map<AllocationId, cl::Memory> memory_;
};

}  // namespace MGL::detail
