#pragma once

#include <mgl/error.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "mgl/backend/opencl/cl.hpp"
#include "mgl/backend/opencl/platform.hpp"
#include "mgl/backend/opencl/signature.hpp"
#include "mgl/core/kernel_source.hpp"

namespace MGL::detail {

/// A kernel that has been built for at least one device.
struct BuiltKernel {
  struct OnDevice {
    cl_kernel kernel = nullptr;  ///< Null if it does not build there.
    std::size_t max_work_group_size = 0;
    std::uint64_t local_memory = 0;  ///< That it declares itself.
  };

  std::vector<OnDevice> devices;
  std::vector<Parameter> parameters;
  std::array<std::size_t, 3> required_work_group{};  ///< Zeros if it names none.
  std::vector<cl::Kernel> handles;
};

/// Builds each program once for each device, and remembers failures too. Thread-safe; a build
/// holds up only those who need the same program.
class Programs {
 public:
  Programs(cl_context context, const Platform& platform);

  /// Builds if need be. Throws ERROR_BUILD or ERROR_KERNEL_NAME. The result lives as long as this.
  const BuiltKernel& get(const KernelSource& source);

  [[nodiscard]] std::uint64_t builds() const { return builds_; }

 private:
  struct BuiltProgram {
    std::mutex mutex;
    std::vector<cl::Program> by_model;  // null where it failed; empty before the build
    std::optional<Error> error;         // the first
    std::map<const KernelSource*, BuiltKernel> kernels;
  };

  void build(const ProgramSource& source, BuiltProgram& program);
  [[nodiscard]] cl::Program build(const ProgramSource& source, const DeviceList& model) const;
  [[nodiscard]] BuiltKernel make_kernel(const KernelSource& source,
                                        const BuiltProgram& program) const;
  void probe(const ProgramSource& source, BuiltKernel& kernel) const;

  cl_context context_;
  const Platform& platform_;
  // Devices of one model share a build. One that lacks a feature then costs the others nothing.
  std::vector<DeviceList> models_;
  std::atomic<std::uint64_t> builds_ = 0;
  std::mutex mutex_;
  std::map<const ProgramSource*, BuiltProgram> programs_;
};

}  // namespace MGL::detail
