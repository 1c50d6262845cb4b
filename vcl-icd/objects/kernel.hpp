#pragma once

#include <CL/cl_vcl.h>

#include "vcl-icd/objects/reach.hpp"

namespace vcl::icd {

/// Only a name and arguments: the nodes know kernels by their place in a program.
class Kernel final : public ApiObject<Kernel, cl_kernel, CL_INVALID_KERNEL> {
 public:
  /// The kernel as built for one device.
  struct Instance {
    const Device* device;
    std::shared_ptr<Executable> executable;
    std::uint32_t index;
    bool allows_uneven_groups;

    [[nodiscard]] const KernelFacts& facts() const { return executable->built.kernels[index]; }
  };

  Kernel(Program& program, const std::string& name);
  ~Kernel() override { --program_->kernels; }

  [[nodiscard]] Program& program() const { return *program_; }
  [[nodiscard]] const KernelFacts& facts() const { return instances_.front().facts(); }

  /// Null if the program was not built for `device`.
  [[nodiscard]] const Instance* instance(const Device& device) const;

  void set_argument(cl_uint index, std::size_t size, const void* value);
  void set_pointer(cl_uint index, const void* pointer);
  void declare_access(cl_uint index, std::span<const cl_access_range_vcl> ranges);
  void copy_arguments(const Kernel& other) {
    arguments_ = other.arguments_;
    reach = other.reach;
  }

  /// With its local arguments as they are set.
  [[nodiscard]] std::uint64_t local_memory(const Instance& instance) const;

  /// All but the sizes. Throws CL_INVALID_KERNEL_ARGS.
  [[nodiscard]] LaunchRequest request(const Instance& instance) const;

  std::optional<DeclaredReach> reach;

 private:
  struct Argument {
    ArgumentValue value;           // a View stands for `memory`, or for `pointer`
    std::weak_ptr<Memory> memory;  // a kernel does not keep its arguments alive
    const void* pointer = nullptr;
    std::vector<cl_access_range_vcl> declared;
  };

  [[nodiscard]] Argument memory_argument(const ParameterFacts& parameter, bool image,
                                         cl_mem handle) const;
  /// Null if it is none, or has been released.
  [[nodiscard]] std::shared_ptr<Memory> memory_of(const Argument& argument) const;

  const std::shared_ptr<Program> program_;
  std::vector<Instance> instances_;
  std::vector<Argument> arguments_;
};

}  // namespace vcl::icd
