// A discrete GPU's kernels: what it says of them, and which memory their launches use.
#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <string_view>

#include "tests/support/paced/gpu.hpp"

namespace vcl::paced {
namespace {

struct Kernels {
  std::mutex mutex;
  std::map<cl_kernel, std::map<cl_uint, cl_mem>> arguments;
  cl_icd_dispatch below{};
};

Kernels& kernels() {
  static auto* const all = new Kernels;
  return *all;
}

cl_int set_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  const bool may_be_memory = size == sizeof(cl_mem) && value != nullptr;
  forget_pointer(kernel, index);
  const std::lock_guard lock(kernels().mutex);
  kernels().arguments[kernel][index] = may_be_memory ? *static_cast<const cl_mem*>(value) : nullptr;
  return pocl().clSetKernelArg(kernel, index, size, value);
}

std::vector<Use> uses_of(cl_kernel kernel) {
  const auto count = query<cl_uint>(pocl().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  const std::lock_guard lock(kernels().mutex);
  std::vector<Use> uses;
  for (const auto& [index, object] : kernels().arguments[kernel]) {
    if (index >= count || !placement_of(object)) continue;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    pocl().clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers,
                              &qualifiers, nullptr);
    uses.push_back({object, (qualifiers & CL_KERNEL_ARG_TYPE_CONST) == 0});
  }
  return uses;
}

cl_int run_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                  const std::size_t* offset, const std::size_t* global, const std::size_t* local,
                  cl_uint waits, const cl_event* wait_list, cl_event* made) {
  if (would_fault(kernel)) return CL_OUT_OF_RESOURCES;
  // PoCL has no uneven groups, so it chooses others.
  for (cl_uint axis = 0; axis < dimensions && local != nullptr && global != nullptr; ++axis) {
    const bool uneven = local[axis] != 0 && global[axis] % local[axis] != 0;
    if (uneven && settings().has(Quirk::version_2)) local = nullptr;
  }
  return submit({queue, "kernel", uses_of(kernel), waits, wait_list, made}, [&](cl_event* event) {
    return kernels().below.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                                  waits, wait_list, event);
  });
}

cl_int release_kernel(cl_kernel kernel) {
  forget_pointers(kernel);
  return pocl().clReleaseKernel(kernel);
}

cl_int run_task(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event* wait_list,
                cl_event* made) {
  const std::size_t one = 1;
  return run_kernel(queue, kernel, 1, nullptr, &one, &one, waits, wait_list, made);
}

cl_int get_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                      std::size_t room, void* out, std::size_t* size) {
  constexpr std::size_t reported = 256;
  if (name == CL_KERNEL_WORK_GROUP_SIZE && settings().has(Quirk::small_groups)) {
    return answer(&reported, sizeof reported, room, out, size);
  }
  return pocl().clGetKernelWorkGroupInfo(kernel, device, name, room, out, size);
}

cl_int get_sub_group_info(cl_kernel /*kernel*/, cl_device_id /*device*/,
                          cl_kernel_sub_group_info /*name*/, std::size_t /*input_size*/,
                          const void* /*input*/, std::size_t room, void* out, std::size_t* size) {
  constexpr std::size_t wavefront = 64;
  if (!settings().has(Quirk::version_2)) return CL_INVALID_OPERATION;
  return answer(&wavefront, sizeof wavefront, room, out, size);
}

bool is_from_binary(cl_kernel kernel) {
  std::size_t source_size = 0;
  pocl().clGetProgramInfo(query<cl_program>(pocl().clGetKernelInfo, kernel, CL_KERNEL_PROGRAM),
                          CL_PROGRAM_SOURCE, 0, nullptr, &source_size);
  return source_size <= 1;
}

cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, std::size_t room,
                         void* out, std::size_t* size) {
  std::array<char, 256> type{};
  pocl().clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, type.size() - 1, type.data(),
                            nullptr);
  if (settings().has(Quirk::opaque_pointers) && std::string_view(type.data()).ends_with('*') &&
      is_from_binary(kernel)) {
    constexpr std::string_view opaque = "__opaque_ptr";
    constexpr cl_kernel_arg_access_qualifier access = CL_KERNEL_ARG_ACCESS_READ_WRITE;
    if (name == CL_KERNEL_ARG_TYPE_NAME)
      return answer(opaque.data(), opaque.size() + 1, room, out, size);
    if (name == CL_KERNEL_ARG_ACCESS_QUALIFIER)
      return answer(&access, sizeof access, room, out, size);
  }
  return pocl().clGetKernelArgInfo(kernel, index, name, room, out, size);
}

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices,
                     const char* options, void (*notify)(cl_program, void*), void* user_data) {
  if (settings().has(Quirk::version_2) && options != nullptr &&
      std::string_view(options).find("-cl-std=CL3") != std::string_view::npos) {
    return CL_INVALID_BUILD_OPTIONS;
  }
  return pocl().clBuildProgram(program, count, devices, options, notify, user_data);
}

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* made, cl_uint* count) {
  if (settings().has(Quirk::no_empty_programs) &&
      query<std::size_t>(pocl().clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS) == 0) {
    return CL_INVALID_PROGRAM_EXECUTABLE;
  }
  return pocl().clCreateKernelsInProgram(program, room, made, count);
}

}  // namespace

void run_kernels(cl_icd_dispatch& table) {
  kernels().below = table;
  table.clBuildProgram = build_program;
  table.clSetKernelArg = set_argument;
  table.clEnqueueNDRangeKernel = run_kernel;
  table.clReleaseKernel = release_kernel;
  table.clEnqueueTask = run_task;
  table.clGetKernelWorkGroupInfo = get_group_info;
  table.clGetKernelSubGroupInfo = table.clGetKernelSubGroupInfoKHR = get_sub_group_info;
  table.clGetKernelArgInfo = get_argument_info;
  table.clCreateKernelsInProgram = create_kernels;
}

}  // namespace vcl::paced
