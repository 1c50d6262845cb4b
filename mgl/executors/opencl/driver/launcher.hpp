#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <map>
#include <optional>

#include "mgl/executors/opencl/driver/commands.hpp"
#include "mgl/executors/opencl/driver/platform.hpp"

namespace MGL::detail {

/// One launch of a stage.
struct Call {
  const Stage& stage;
  const Launch& launch;
  std::uint64_t iteration = 0;
  std::optional<Items> items;
  bool is_repeated = false;  ///< It is a part of a script.
  /// After an odd number of a loop's swaps: the memory that has taken each allocation's role.
  const std::map<AllocationId, AllocationId>* swapped = nullptr;
};

/// A kernel with its arguments set, and its work-items as OpenCL takes them.
struct KernelCall {
  struct Image {
    cl::Memory image;
    cl_mem buffer;
    const Use* use;
  };

  [[nodiscard]] const std::size_t* offset() const {
    return first != Triple{} ? first.data() : nullptr;
  }
  [[nodiscard]] const std::size_t* local() const {
    return group != Triple{} ? group.data() : nullptr;
  }

  cl_kernel kernel = nullptr;
  cl_uint dimensions = 0;
  Triple global{};
  Triple first{};
  Triple group{};
  std::vector<Image> images;
};

/// The events of a launch that may take several commands.
struct Launched {
  cl::Event last;
  cl::Event first;  ///< Null if it is the last.
};

/// Gives kernels and library calls to the drivers. Every call throws Error if a driver refuses.
/// Guarded by `mutex`.
class Launcher {
 public:
  /// With `check`, see Options::check.
  Launcher(DeviceMemory& memory, Mutex& mutex, const Platform& platform, cl_context context,
           bool check);

  /// Sets the arguments. Gives nothing if there are no work-items.
  [[nodiscard]] std::optional<KernelCall> prepare(const Call& call, DeviceIndex device,
                                                  cl_mem bounds = nullptr);

  /// It releases `mutex` while a library's function runs, and while it waits to check a kernel.
  [[nodiscard]] Launched launch(const Call& call, const Target& target);

 private:
  using Buffers = boost::container::small_vector<cl_mem, 8>;

  /// By operand, with null for what is no buffer.
  [[nodiscard]] Buffers buffers_of(const Call& call) const;
  cl_int set_value(cl_kernel kernel, cl_uint index, const ValueArgument& value, const Call& call);
  cl_int promise_access(cl_kernel kernel, cl_uint index, const Use& use, std::size_t part,
                        std::uint64_t shift) const;
  [[nodiscard]] cl::Memory make_image(const ImageFormat& format) const;
  [[nodiscard]] Launched launch_kernel(const Call& call, const Target& target,
                                       cl_mem bounds = nullptr);
  [[nodiscard]] Launched launch_checked(const Call& call, const Target& target);
  [[nodiscard]] Launched call_library(const Call& call, const Target& target) const;

  DeviceMemory& memory_;
  Mutex& mutex_;
  cl_context context_;
  const bool check_;
  clSetKernelArgAccessVCL_fn set_access_ = nullptr;
  std::map<std::tuple<unsigned, bool, bool>, cl::Sampler> samplers_;
};

}  // namespace MGL::detail
