// A driver that has no platform, and loads only with newer_runtime.cpp.
#include <CL/cl_ext.h>

extern int only_in_the_newer_runtime;

namespace {

cl_int list_platforms(cl_uint /*room*/, cl_platform_id* /*platforms*/, cl_uint* count) {
  *count = only_in_the_newer_runtime;
  return CL_PLATFORM_NOT_FOUND_KHR;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(
    const char* /*func_name*/) {
  return reinterpret_cast<void*>(list_platforms);
}
