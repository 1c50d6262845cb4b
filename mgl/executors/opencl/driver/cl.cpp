#include "mgl/executors/opencl/driver/cl.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

namespace MGL::detail::cl {

std::string error_name(cl_int code) {
#define MGL_NAME(name) \
  case name:           \
    return #name
  // The errors that a correct call can get.
  switch (code) {
    MGL_NAME(CL_DEVICE_NOT_AVAILABLE);
    MGL_NAME(CL_COMPILER_NOT_AVAILABLE);
    MGL_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    MGL_NAME(CL_OUT_OF_RESOURCES);
    MGL_NAME(CL_OUT_OF_HOST_MEMORY);
    MGL_NAME(CL_BUILD_PROGRAM_FAILURE);
    MGL_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    MGL_NAME(CL_INVALID_VALUE);
    MGL_NAME(CL_INVALID_MEM_OBJECT);
    MGL_NAME(CL_INVALID_BUILD_OPTIONS);
    MGL_NAME(CL_INVALID_KERNEL_DEFINITION);
    MGL_NAME(CL_INVALID_ARG_VALUE);
    MGL_NAME(CL_INVALID_ARG_SIZE);
    MGL_NAME(CL_INVALID_WORK_GROUP_SIZE);
    MGL_NAME(CL_INVALID_WORK_ITEM_SIZE);
    MGL_NAME(CL_INVALID_GLOBAL_OFFSET);
    MGL_NAME(CL_INVALID_BUFFER_SIZE);
    MGL_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    default:
      return fmt::format("OpenCL error {}", code);
  }
#undef MGL_NAME
}

void check(cl_int code, std::string_view call) {
  if (code == CL_SUCCESS) return;
  throw Error(code == CL_INVALID_ARG_SIZE ? ERROR_ARGUMENT : ERROR_DEVICE,
              fmt::format("{} failed with {}", call, error_name(code)));
}

}  // namespace MGL::detail::cl
