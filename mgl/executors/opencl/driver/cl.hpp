// The little that MGL needs on top of the OpenCL API: owning handles, queries and errors.
#pragma once

// Only calls of OpenCL 1.2 are used, so that any platform will do.
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_vcl.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace MGL::detail::cl {

template <auto release>
struct Releaser {
  void operator()(auto* object) const { release(object); }
};

template <class Pointer, auto release>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Releaser<release>>;

using Context = Handle<cl_context, clReleaseContext>;
using Queue = Handle<cl_command_queue, clReleaseCommandQueue>;
using Program = Handle<cl_program, clReleaseProgram>;
using Kernel = Handle<cl_kernel, clReleaseKernel>;
using Memory = Handle<cl_mem, clReleaseMemObject>;
using Event = Handle<cl_event, clReleaseEvent>;

/// The name of an error code, such as "CL_OUT_OF_RESOURCES".
std::string error_name(cl_int code);

/// Throws ERROR_DEVICE, naming `call`, unless `code` is CL_SUCCESS.
void check(cl_int code, std::string_view call);

/// The answer to `get_info(subject..., size, value, size_ret)`, or an empty T if there is none.
template <class T>
T query(auto get_info, auto... subject) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t size = 0;
    if (get_info(subject..., 0, nullptr, &size) != CL_SUCCESS) return {};
    value.resize(size);
    if (get_info(subject..., size, value.data(), nullptr) != CL_SUCCESS) return {};
    return value.substr(0, value.find('\0'));
  } else {
    return get_info(subject..., sizeof(T), &value, nullptr) == CL_SUCCESS ? value : T{};
  }
}

/// A command's execution status. A failed query counts as a failed command.
inline cl_int status_of(cl_event event) {
  cl_int status = CL_QUEUED;
  const cl_int asked =
      clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return asked == CL_SUCCESS ? status : asked;
}

}  // namespace MGL::detail::cl
