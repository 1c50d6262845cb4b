#include "vcl-icd/objects/kernel.hpp"

#include "vcl-icd/api/entry.hpp"

namespace vcl::icd {
namespace {

cl_kernel create_kernel(cl_program handle, const char* name) {
  Program& program = Program::from(handle);
  require(name != nullptr, CL_INVALID_VALUE);
  return Kernel::create(program, name).handle();
}

void create_kernels_in_program(cl_program handle, cl_uint room, cl_kernel* kernels,
                               cl_uint* count) {
  Program& program = Program::from(handle);
  const std::vector<std::string> names = program.kernel_names();
  if (kernels != nullptr) {
    require(names.size() <= room, CL_INVALID_VALUE);
    std::vector<std::shared_ptr<Kernel>> made;
    made.reserve(names.size());
    for (const std::string& name : names) made.push_back(std::make_shared<Kernel>(program, name));
    for (const auto& kernel : made) kernel->retain();
    give_list(handles_of(made), room, kernels, nullptr);
  }
  if (count != nullptr) *count = static_cast<cl_uint>(names.size());
}

cl_kernel clone_kernel(cl_kernel handle) {
  const Kernel& original = Kernel::from(handle);
  Kernel& clone = Kernel::create(original.program(), original.facts().name);
  clone.copy_arguments(original);
  return clone.handle();
}

void set_kernel_arg(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  Kernel::from(kernel).set_argument(index, size, value);
}

void set_kernel_arg_access(cl_kernel handle, cl_uint index, cl_uint count,
                           const cl_access_range_vcl* ranges) {
  Kernel& kernel = Kernel::from(handle);
  require(count == 0 || ranges != nullptr, CL_INVALID_VALUE);
  kernel.declare_access(index, {ranges, count});
}

Info get_kernel_info(cl_kernel handle, cl_kernel_info name) {
  const Kernel& kernel = Kernel::from(handle);
  switch (name) {
    case CL_KERNEL_FUNCTION_NAME:
      return kernel.facts().name;
    case CL_KERNEL_NUM_ARGS:
      return static_cast<cl_uint>(kernel.facts().parameters.size());
    case CL_KERNEL_REFERENCE_COUNT:
      return kernel.references();
    case CL_KERNEL_CONTEXT:
      return kernel.program().context().handle();
    case CL_KERNEL_PROGRAM:
      return kernel.program().handle();
    case CL_KERNEL_ATTRIBUTES:
      return kernel.facts().attributes;
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

Info get_kernel_arg_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info name) {
  const Kernel& kernel = Kernel::from(handle);
  const auto& parameters = kernel.facts().parameters;
  require(index < parameters.size(), CL_INVALID_ARG_INDEX);
  const ParameterFacts& parameter = parameters[index];
  require(parameter.kind != ParameterKind::unknown && !kernel.program().hides_argument_info,
          CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
  switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return parameter.address;
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return parameter.access;
    case CL_KERNEL_ARG_TYPE_NAME:
      return parameter.type;
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
      return parameter.qualifiers;
    case CL_KERNEL_ARG_NAME:
      return parameter.name;
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

/// Null stands for the program's only device.
const Kernel::Instance& instance_on(const Kernel& kernel, cl_device_id device) {
  const auto& targets = kernel.program().targets();
  const bool implied = device == nullptr && targets.size() == 1;
  const auto* instance = kernel.instance(implied ? *targets.front().device : Device::from(device));
  require(instance != nullptr, CL_INVALID_DEVICE);
  return *instance;
}

/// The driver's own answer. `question` is given the node's names for the kernel.
Info ask_about(const Kernel::Instance& instance, auto question) {
  // Another thread may release the kernel meanwhile.
  const auto [executable, index] = std::pair(instance.executable, instance.index);
  const auto answer = executable->binding->ask([&](const PhysicalDevice& home) {
    const NodeProgram& program = *executable->on(home);
    question.program = program.id;
    question.kernel = program.kernels[index].index;
    return question;
  });
  return Info::bytes(std::get<std::string>(answer));
}

Info get_kernel_work_group_info(cl_kernel handle, cl_device_id device,
                                cl_kernel_work_group_info name) {
  const Kernel& kernel = Kernel::from(handle);
  const Kernel::Instance& instance = instance_on(kernel, device);
  const KernelFacts& facts = instance.facts();
  switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
      return facts.work_group_size;
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
      return facts.required_size;
    case CL_KERNEL_LOCAL_MEM_SIZE:
      return kernel.local_memory(instance);
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return facts.preferred_multiple;
    case CL_KERNEL_PRIVATE_MEM_SIZE:
      return facts.private_memory;
    case CL_KERNEL_GLOBAL_WORK_SIZE:
      require(facts.global_size[0] != 0, CL_INVALID_VALUE);
      return facts.global_size;
    case CL_KERNEL_SPILL_MEM_SIZE_INTEL:
      return ask_about(instance, GetWorkGroupInfo{.name = name});
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

void get_kernel_sub_group_info(cl_kernel handle, cl_device_id device, cl_kernel_sub_group_info name,
                               std::size_t input_size, const void* input, std::size_t room,
                               void* value, std::size_t* size) {
  const Kernel::Instance& instance = instance_on(Kernel::from(handle), device);
  require(instance.device->limits().has_sub_groups, CL_INVALID_OPERATION);
  constexpr std::size_t largest = 3 * sizeof(std::size_t);
  require(input == nullptr || input_size <= largest, CL_INVALID_VALUE);
  GetSubGroupInfo question{.name = name, .output_size = value != nullptr ? room : largest};
  if (input != nullptr) question.input.assign(static_cast<const char*>(input), input_size);
  ask_about(instance, std::move(question)).write(room, value, size);
}

}  // namespace

void add_access_calls(Extensions& calls) {
  calls.add<clSetKernelArgAccessVCL_fn>("clSetKernelArgAccessVCL", entry<set_kernel_arg_access>);
}

void add_kernel_calls(cl_icd_dispatch& table) {
  table.clCreateKernel = entry<create_kernel>;
  table.clCreateKernelsInProgram = entry<create_kernels_in_program>;
  table.clCloneKernel = entry<clone_kernel>;
  table.clRetainKernel = entry<retain<Kernel>>;
  table.clReleaseKernel = entry<release<Kernel>>;
  table.clSetKernelArg = entry<set_kernel_arg>;
  table.clGetKernelInfo = entry<get_kernel_info>;
  table.clGetKernelArgInfo = entry<get_kernel_arg_info>;
  table.clGetKernelWorkGroupInfo = entry<get_kernel_work_group_info>;
  table.clGetKernelSubGroupInfo = table.clGetKernelSubGroupInfoKHR =
      entry<get_kernel_sub_group_info>;
}

}  // namespace vcl::icd
