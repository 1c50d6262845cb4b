#include "tests/support/opencl.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <random>
#include <stdexcept>

namespace vcl::test {
namespace {

[[noreturn]] void fail_at(Where where, const std::string& what) {
  throw std::runtime_error(fmt::format("{}:{}: {}", where.file_name(), where.line(), what));
}

}  // namespace

std::string error_name(cl_int error) {
#define NAME(code) \
  case code:       \
    return #code
  switch (error) {
    NAME(CL_SUCCESS);
    NAME(CL_DEVICE_NOT_FOUND);
    NAME(CL_DEVICE_NOT_AVAILABLE);
    NAME(CL_COMPILER_NOT_AVAILABLE);
    NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    NAME(CL_OUT_OF_RESOURCES);
    NAME(CL_OUT_OF_HOST_MEMORY);
    NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
    NAME(CL_MEM_COPY_OVERLAP);
    NAME(CL_IMAGE_FORMAT_MISMATCH);
    NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED);
    NAME(CL_BUILD_PROGRAM_FAILURE);
    NAME(CL_MAP_FAILURE);
    NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    NAME(CL_COMPILE_PROGRAM_FAILURE);
    NAME(CL_LINKER_NOT_AVAILABLE);
    NAME(CL_LINK_PROGRAM_FAILURE);
    NAME(CL_DEVICE_PARTITION_FAILED);
    NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    NAME(CL_INVALID_VALUE);
    NAME(CL_INVALID_DEVICE_TYPE);
    NAME(CL_INVALID_PLATFORM);
    NAME(CL_INVALID_DEVICE);
    NAME(CL_INVALID_CONTEXT);
    NAME(CL_INVALID_QUEUE_PROPERTIES);
    NAME(CL_INVALID_COMMAND_QUEUE);
    NAME(CL_INVALID_HOST_PTR);
    NAME(CL_INVALID_MEM_OBJECT);
    NAME(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    NAME(CL_INVALID_IMAGE_SIZE);
    NAME(CL_INVALID_SAMPLER);
    NAME(CL_INVALID_BINARY);
    NAME(CL_INVALID_BUILD_OPTIONS);
    NAME(CL_INVALID_PROGRAM);
    NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    NAME(CL_INVALID_KERNEL_NAME);
    NAME(CL_INVALID_KERNEL_DEFINITION);
    NAME(CL_INVALID_KERNEL);
    NAME(CL_INVALID_ARG_INDEX);
    NAME(CL_INVALID_ARG_VALUE);
    NAME(CL_INVALID_ARG_SIZE);
    NAME(CL_INVALID_KERNEL_ARGS);
    NAME(CL_INVALID_WORK_DIMENSION);
    NAME(CL_INVALID_WORK_GROUP_SIZE);
    NAME(CL_INVALID_WORK_ITEM_SIZE);
    NAME(CL_INVALID_GLOBAL_OFFSET);
    NAME(CL_INVALID_EVENT_WAIT_LIST);
    NAME(CL_INVALID_EVENT);
    NAME(CL_INVALID_OPERATION);
    NAME(CL_INVALID_GL_OBJECT);
    NAME(CL_INVALID_BUFFER_SIZE);
    NAME(CL_INVALID_MIP_LEVEL);
    NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    NAME(CL_INVALID_PROPERTY);
    NAME(CL_INVALID_IMAGE_DESCRIPTOR);
    NAME(CL_INVALID_COMPILER_OPTIONS);
    NAME(CL_INVALID_LINKER_OPTIONS);
    NAME(CL_INVALID_DEVICE_PARTITION_COUNT);
    NAME(CL_INVALID_PIPE_SIZE);
    NAME(CL_INVALID_DEVICE_QUEUE);
    NAME(CL_INVALID_SPEC_ID);
    NAME(CL_MAX_SIZE_RESTRICTION_EXCEEDED);
    default:
      return std::to_string(error);
  }
#undef NAME
}

void ok(cl_int error, Where where) {
  if (error != CL_SUCCESS) fail_at(where, error_name(error));
}

Checked::~Checked() noexcept(false) {
  if (std::uncaught_exceptions() == 0) ok(error_, where_);
}

cl_platform_id platform(Where where) {
  cl_platform_id first = nullptr;
  ok(clGetPlatformIDs(1, &first, nullptr), where);
  return first;
}

std::vector<cl_device_id> devices(Where where) {
  cl_uint count = 0;
  ok(clGetDeviceIDs(platform(where), CL_DEVICE_TYPE_ALL, 0, nullptr, &count), where);
  std::vector<cl_device_id> all(count);
  ok(clGetDeviceIDs(platform(where), CL_DEVICE_TYPE_ALL, count, all.data(), nullptr), where);
  return all;
}

Context make_context(const std::vector<cl_device_id>& members, Where where) {
  return own(clCreateContext(nullptr, static_cast<cl_uint>(members.size()), members.data(), nullptr,
                             nullptr, Checked(where)));
}

Queue make_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                 Where where) {
  return own(clCreateCommandQueue(context, device, properties, Checked(where)));
}

Memory make_buffer(cl_context context, std::size_t bytes, cl_mem_flags flags, void* host,
                   Where where) {
  return own(clCreateBuffer(context, flags, bytes, host, Checked(where)));
}

Memory make_sub_buffer(cl_mem parent, std::size_t offset, std::size_t bytes, cl_mem_flags flags,
                       Where where) {
  const cl_buffer_region region{offset, bytes};
  return own(
      clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, Checked(where)));
}

Event make_user_event(cl_context context, Where where) {
  return own(clCreateUserEvent(context, Checked(where)));
}

Program make_program(cl_context context, const std::string& source, Where where) {
  const char* text = source.c_str();
  return own(clCreateProgramWithSource(context, 1, &text, nullptr, Checked(where)));
}

Program build_program(cl_context context, const std::string& source, const std::string& options,
                      Where where) {
  Program program = make_program(context, source, where);
  const cl_int error = clBuildProgram(program, 0, nullptr, options.c_str(), nullptr, nullptr);
  if (error == CL_SUCCESS) return program;
  std::string message = error_name(error);
  for (cl_device_id device :
       info_list<cl_device_id>(clGetContextInfo, context, CL_CONTEXT_DEVICES)) {
    message += "\n" + build_log(program, device);
  }
  fail_at(where, message);
}

std::string build_log(cl_program program, cl_device_id device) {
  return info<std::string>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
}

Kernel make_kernel(cl_program program, const std::string& name, Where where) {
  return own(clCreateKernel(program, name.c_str(), Checked(where)));
}

Event launch(cl_command_queue queue, cl_kernel kernel, const std::vector<std::size_t>& global,
             const std::vector<cl_event>& after, Where where) {
  Event event;
  ok(clEnqueueNDRangeKernel(queue, kernel, static_cast<cl_uint>(global.size()), nullptr,
                            global.data(), nullptr, static_cast<cl_uint>(after.size()),
                            after.empty() ? nullptr : after.data(), event.out()),
     where);
  return event;
}

cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

std::vector<std::uint8_t> random_bytes(std::size_t count, std::uint64_t seed) {
  std::vector<std::uint8_t> bytes(count);
  std::mt19937_64 generator(seed);
  for (std::size_t at = 0; at < count; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = generator();
    std::memcpy(&bytes[at], &word, std::min(sizeof word, count - at));
  }
  return bytes;
}

}  // namespace vcl::test
