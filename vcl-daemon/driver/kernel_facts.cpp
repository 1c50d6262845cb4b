#include "vcl-daemon/driver/kernel_facts.hpp"

namespace vcl::daemon {
namespace {

ParameterKind kind_of(const ParameterFacts& parameter) {
  if (parameter.address == 0) return ParameterKind::unknown;
  if (parameter.address == CL_KERNEL_ARG_ADDRESS_LOCAL) return ParameterKind::local;
  if (parameter.type == "sampler_t") return ParameterKind::sampler;
  // Intel's word for a pointer in a binary that has no names. It has an access, as an image does.
  if (parameter.type.ends_with('*') || parameter.type == "__opaque_ptr")
    return ParameterKind::buffer;
  if (parameter.access != CL_KERNEL_ARG_ACCESS_NONE) return ParameterKind::image;
  return parameter.address == CL_KERNEL_ARG_ADDRESS_PRIVATE ? ParameterKind::value
                                                            : ParameterKind::buffer;
}

ParameterFacts describe_parameter(cl_kernel kernel, cl_uint index) {
  ParameterFacts facts;
  facts.address =
      query<cl_uint>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  facts.access = query<cl_uint>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  facts.qualifiers =
      query<cl_ulong>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  facts.type = query<std::string>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  facts.name = query<std::string>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME);
  facts.kind = kind_of(facts);
  if (facts.kind == ParameterKind::value) facts.size = built_in_type(facts.type).size();
  return facts;
}

}  // namespace

KernelFacts describe_kernel(const Device& device, cl_kernel kernel) {
  const auto fact = [&](cl_kernel_work_group_info name) {
    return query<std::uint64_t>(clGetKernelWorkGroupInfo, kernel, device.id(), name);
  };
  const auto sizes = [&](cl_kernel_work_group_info name) {
    return query<std::array<std::uint64_t, 3>>(clGetKernelWorkGroupInfo, kernel, device.id(), name);
  };
  KernelFacts facts{.name = query<std::string>(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME),
                    .attributes = query<std::string>(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES),
                    .work_group_size = fact(CL_KERNEL_WORK_GROUP_SIZE),
                    .preferred_multiple = fact(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
                    .local_memory = fact(CL_KERNEL_LOCAL_MEM_SIZE),
                    .private_memory = fact(CL_KERNEL_PRIVATE_MEM_SIZE),
                    .required_size = sizes(CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
                    .global_size = sizes(CL_KERNEL_GLOBAL_WORK_SIZE)};
  const auto count = query<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  for (cl_uint index = 0; index < count; ++index) {
    facts.parameters.push_back(describe_parameter(kernel, index));
  }
  return facts;
}

void probe_parameters(const Device& device, Built& built,
                      const std::function<Native<cl_program>(const std::string&)>& build) {
  std::map<std::string, std::vector<ParameterFacts*>> by_type;
  for (KernelFacts& kernel : built.kernels) {
    for (ParameterFacts& parameter : kernel.parameters) {
      if (parameter.kind == ParameterKind::value && parameter.size == 0) {
        by_type[parameter.type].push_back(&parameter);
      }
    }
  }
  if (by_type.empty()) return;

  std::string probes;
  for (std::size_t number = 0; const auto& [type, parameters] : by_type) {
    probes += probe_source(type, number++);
  }
  const Native<cl_program> program = build(probes);
  if (!program) return;

  for (std::size_t number = 0; const auto& [type, parameters] : by_type) {
    const auto guard = device.driver().guard();
    const auto probed = read_probe(program.get(), device.id(), number++);
    if (!probed) continue;
    built.alignments.push_back({type, probed->alignment});
    for (ParameterFacts* parameter : parameters) {
      parameter->size = probed->size;
      if (probed->is_sampler) parameter->kind = ParameterKind::sampler;
    }
  }
}

}  // namespace vcl::daemon
