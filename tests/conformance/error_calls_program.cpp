#include "tests/conformance/error_calls.hpp"

namespace vcl::test {

void ErrorCalls::call_programs() {
  void* some = host_.data();
  const char* text = source;
  const char* no_text = nullptr;
  call(ENTRY(clCreateProgramWithSource),
       {{"context", context_}, {"count", 1}, {"strings", &text}, {"lengths", nullptr}})
      .gives(CL_INVALID_VALUE, {{"count", 0}})
      .gives(CL_INVALID_VALUE, {{"strings", nullptr}})
      .gives(CL_INVALID_VALUE, {{"strings", &no_text}});

  const auto size = info<std::size_t>(clGetProgramInfo, program_, CL_PROGRAM_BINARY_SIZES);
  std::vector<char> binary(size);
  char* bytes = binary.data();
  ok(clGetProgramInfo(program_, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr));
  const std::size_t junk_size = 64;
  call(ENTRY(clCreateProgramWithBinary), {{"context", context_},
                                          {"count", 1},
                                          {"devices", &device_},
                                          {"sizes", &size},
                                          {"binaries", &bytes},
                                          {"statuses", nullptr}})
      .gives(CL_INVALID_VALUE, {{"count", 0}})
      .gives(CL_INVALID_VALUE, {{"sizes", zeros.data()}})
      .gives(CL_INVALID_VALUE, {{"binaries", &no_text}})
      .gives(CL_INVALID_DEVICE, {{"devices", &other_device_}})
      .gives(CL_INVALID_BINARY, {{"sizes", &junk_size}, {"binaries", &text}});
  call(ENTRY(clCreateProgramWithBuiltInKernels),
       {{"context", context_}, {"count", 1}, {"devices", &device_}, {"names", "pocl.add.i8"}})
      .gives(CL_INVALID_VALUE, {{"names", nullptr}})
      .gives(CL_INVALID_VALUE, {{"names", "pocl.add"}})
      .gives(CL_INVALID_DEVICE, {{"devices", &other_device_}});
  call_retain_and_release(ENTRY(clRetainProgram), ENTRY(clReleaseProgram), {"program", program_});

  const auto try_devices = [&](Call&& step) -> Call& {
    return step.gives(CL_INVALID_VALUE, {{"count", 0}})
        .gives(CL_INVALID_VALUE, {{"devices", nullptr}})
        .gives(CL_INVALID_VALUE, {{"user_data", some}})
        .gives(CL_INVALID_DEVICE, {{"devices", &other_device_}});
  };
  const Program broken = make_program(context_, "not OpenCL");
  try_devices(call(ENTRY(clBuildProgram), {{"program", make_program(context_, source)},
                                           {"count", 1},
                                           {"devices", &device_},
                                           {"options", ""},
                                           {"callback", nullptr},
                                           {"user_data", nullptr}}))
      .gives(CL_INVALID_BUILD_OPTIONS, {{"options", "-no-such-option"}})
      .gives(CL_INVALID_BUILD_OPTIONS, {{"options", "-I"}})
      .gives(CL_BUILD_PROGRAM_FAILURE, {{"program", broken}})
      .gives(CL_INVALID_OPERATION, {{"program", program_}});  // it has a kernel

  const Program object = make_program(context_, source);
  try_devices(call(ENTRY(clCompileProgram), {{"program", object},
                                             {"count", 1},
                                             {"devices", &device_},
                                             {"options", ""},
                                             {"header_count", 0},
                                             {"headers", nullptr},
                                             {"names", nullptr},
                                             {"callback", nullptr},
                                             {"user_data", nullptr}}))
      .gives(CL_INVALID_VALUE, {{"header_count", 1}})
      .gives(CL_INVALID_VALUE, {{"headers", broken.list()}, {"names", &text}})
      .gives(CL_INVALID_CONTEXT, {{"header_count", 1},
                                  {"headers", make_program(foreign_context_, "int a;").list()},
                                  {"names", std::array{"a.h"}.data()}})
      .gives(CL_INVALID_COMPILER_OPTIONS, {{"program", broken}, {"options", "-no-such-option"}})
      .gives(CL_COMPILE_PROGRAM_FAILURE, {{"program", broken}})
      .gives(CL_INVALID_OPERATION, {{"program", program_}});

  const Program needy = make_program(context_, "void lost(); kernel void k() { lost(); }");
  ok(clCompileProgram(needy, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  const std::array<cl_program, 2> half_compiled{object, broken};
  try_devices(call(ENTRY(clLinkProgram), {{"context", context_},
                                          {"count", 1},
                                          {"devices", &device_},
                                          {"options", ""},
                                          {"input_count", 1},
                                          {"inputs", object.list()},
                                          {"callback", nullptr},
                                          {"user_data", nullptr}}))
      .gives(CL_INVALID_VALUE, {{"input_count", 0}})
      .gives(CL_INVALID_VALUE, {{"inputs", nullptr}})
      .gives(CL_INVALID_PROGRAM, {{"inputs", event_.list()}})
      .gives(CL_INVALID_LINKER_OPTIONS, {{"options", "-no-such-option"}})
      .gives(CL_INVALID_OPERATION, {{"input_count", 2}, {"inputs", half_compiled.data()}})
      .gives(CL_LINK_PROGRAM_FAILURE, {{"inputs", needy.list()}});

  call(ENTRY(clGetProgramInfo), {{"program", program_}, {"name", CL_PROGRAM_NUM_KERNELS}})
      .gives(CL_INVALID_PROGRAM_EXECUTABLE, {{"program", broken}});
  call(ENTRY(clGetProgramBuildInfo),
       {{"program", program_}, {"device", device_}, {"name", CL_PROGRAM_BUILD_STATUS}})
      .gives(CL_INVALID_DEVICE, {{"device", other_device_}});
}

void ErrorCalls::call_kernels() {
  void* some = host_.data();
  const Program unbuilt = make_program(context_, source);
  const Context wide = make_context({device_, other_device_});
  const Program two_faced = make_program(wide, "kernel void k(PARAMETERS) {}");
  ok(clBuildProgram(two_faced, 1, &device_, "-DPARAMETERS=", nullptr, nullptr));
  ok(clBuildProgram(two_faced, 1, &other_device_, "-DPARAMETERS=int(n)", nullptr, nullptr));
  call(ENTRY(clCreateKernel), {{"program", program_}, {"name", "k"}})
      .gives(CL_INVALID_PROGRAM_EXECUTABLE, {{"program", unbuilt}})
      .gives(CL_INVALID_KERNEL_NAME, {{"name", "none"}})
      .gives(CL_INVALID_KERNEL_DEFINITION, {{"program", two_faced}})
      .gives(CL_INVALID_VALUE, {{"name", nullptr}});
  call(ENTRY(clCreateKernelsInProgram),
       {{"program", program_}, {"room", 0}, {"kernels", nullptr}, {"count", some}})
      .gives(CL_INVALID_PROGRAM_EXECUTABLE, {{"program", unbuilt}})
      .gives(CL_INVALID_VALUE, {{"room", 1}, {"kernels", some}});
  call(ENTRY(clCloneKernel), {{"kernel", kernel_}});
  call_retain_and_release(ENTRY(clRetainKernel), ENTRY(clReleaseKernel), {"kernel", kernel_});
  call(ENTRY(clGetKernelInfo), {{"kernel", kernel_}, {"name", CL_KERNEL_NUM_ARGS}});
  call(ENTRY(clGetKernelWorkGroupInfo),
       {{"kernel", kernel_}, {"device", device_}, {"name", CL_KERNEL_WORK_GROUP_SIZE}})
      .gives(CL_INVALID_DEVICE, {{"device", other_device_}})
      .gives(CL_INVALID_VALUE, {{"name", CL_KERNEL_GLOBAL_WORK_SIZE}});
  call(ENTRY(clGetKernelArgInfo),
       {{"kernel", kernel_}, {"index", 0}, {"name", CL_KERNEL_ARG_TYPE_NAME}})
      .gives(CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
             {{"kernel", make_kernel(build_program(context_, source), "k")}})
      .gives(CL_INVALID_ARG_INDEX, {{"index", 5}});

  call(ENTRY(clSetKernelArg),
       {{"kernel", kernel_}, {"index", 0}, {"size", sizeof(cl_mem)}, {"value", buffer_.list()}})
      .gives(CL_INVALID_ARG_INDEX, {{"index", 5}})
      .gives(CL_INVALID_ARG_SIZE, {{"size", 4}})
      .gives(CL_INVALID_MEM_OBJECT, {{"value", event_.list()}})
      .gives(CL_INVALID_CONTEXT, {{"value", foreign_buffer_.list()}})
      .gives(CL_INVALID_ARG_SIZE, {{"index", 1}})
      .gives(CL_INVALID_ARG_VALUE, {{"index", 1}, {"size", 4}, {"value", nullptr}})
      .gives(CL_INVALID_ARG_VALUE, {{"index", 2}})
      .gives(CL_INVALID_MEM_OBJECT, {{"index", 3}})
      .gives(CL_INVALID_ARG_VALUE,
             {{"index", 3}, {"value", make_image(context_, CL_MEM_WRITE_ONLY).list()}})
      .gives(CL_INVALID_MEM_OBJECT, {{"value", image_.list()}})
      .gives(CL_INVALID_SAMPLER, {{"index", 4}})
      .gives(CL_INVALID_SAMPLER, {{"index", 4}, {"value", nullptr}})
      .gives(CL_INVALID_CONTEXT,
             {{"index", 4},
              {"value",
               own(clCreateSamplerWithProperties(
                       foreign_context_, std::array<cl_sampler_properties, 1>{}.data(), Checked()))
                   .list()}});

  set_args(kernel_, buffer_, 1, Local{4}, image_, sampler_);
  const Kernel pairs = make_kernel(program_, "pairs");
  const Program one_sided = make_program(wide, source);
  ok(clBuildProgram(one_sided, 1, &device_, "", nullptr, nullptr));
  const auto try_kernels = [&](Call&& command) -> Call& {
    return command.gives(CL_INVALID_KERNEL_ARGS, {{"kernel", make_kernel(program_, "k")}})
        .gives(CL_INVALID_CONTEXT, {{"queue", make_queue(foreign_context_, device_)}})
        .gives(CL_INVALID_PROGRAM_EXECUTABLE, {{"queue", make_queue(wide, other_device_)},
                                               {"kernel", make_kernel(one_sided, "pairs")}})
        .gives(CL_INVALID_WORK_GROUP_SIZE, {{"kernel", pairs}});
  };
  const auto most = info<std::size_t>(clGetDeviceInfo, device_, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  const Triple ones{1, 1, 1};
  const Triple fours{4, 4, 4};
  const Triple too_many{most, 2, 1};
  const Triple too_long{2 * most, 1, 1};
  try_kernels(call(ENTRY(clEnqueueTask), {{"queue", queue_}, {"kernel", kernel_}}));
  try_kernels(call(ENTRY(clEnqueueNDRangeKernel), {{"queue", queue_},
                                                   {"kernel", kernel_},
                                                   {"dimensions", 2},
                                                   {"offset", nullptr},
                                                   {"global", fours.data()},
                                                   {"local", ones.data()}}))
      .gives(CL_INVALID_WORK_DIMENSION, {{"dimensions", 0}})
      .gives(CL_INVALID_WORK_DIMENSION, {{"dimensions", 4}})
      .gives(CL_INVALID_GLOBAL_OFFSET, {{"offset", Triple{0, SIZE_MAX, 0}.data()}})
      .gives(CL_INVALID_WORK_GROUP_SIZE, {{"local", Triple{3, 1, 1}.data()}})

      .gives(CL_INVALID_WORK_GROUP_SIZE, {{"global", too_many.data()}, {"local", too_many.data()}})
      .gives(CL_INVALID_WORK_ITEM_SIZE, {{"global", too_long.data()}, {"local", too_long.data()}});
  ok(clFinish(queue_));
}

}  // namespace vcl::test
