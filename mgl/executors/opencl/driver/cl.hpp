// The little that MGL needs on top of the OpenCL API: owning handles and errors.
#pragma once

// Only calls of OpenCL 1.2 are used, so that any platform will do.
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_vcl.h>
#include <mgl/error.hpp>

#include <memory>
#include <string_view>
#include <type_traits>

#include "common/opencl.hpp"
#include "mgl/core/sync.hpp"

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
using Sampler = Handle<cl_sampler, clReleaseSampler>;
using Event = Handle<cl_event, clReleaseEvent>;

/// Throws ERROR_DEVICE, naming `call`, unless `code` is CL_SUCCESS.
inline void check(cl_int code, std::string_view call) {
  if (code == CL_SUCCESS) return;
  throw Error(code == CL_INVALID_ARG_SIZE ? ERROR_ARGUMENT : ERROR_DEVICE,
              std::string(call) + " failed with " + vcl::status_name(code));
}

/// Waits with `held` released. Returns the event's status, as some drivers show a failure only
/// there.
inline cl_int wait(cl_event event, Mutex& held) {
  const Unlocked unlocked(held);
  clWaitForEvents(1, &event);
  return vcl::status_of(event);
}

}  // namespace MGL::detail::cl
