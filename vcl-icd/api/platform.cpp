#include "vcl-icd/core/platform.hpp"

#include <CL/cl_vcl.h>

#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/core/forwarding.hpp"
#include "vcl-icd/trace/trace.hpp"

namespace vcl::icd {
namespace {

void get_platform_ids(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  require(platforms != nullptr ? room > 0 : count != nullptr, CL_INVALID_VALUE);
  if (count != nullptr) *count = 0;
  require(Platform::is_offered(), CL_PLATFORM_NOT_FOUND_KHR);
  give_list({Platform::get().handle()}, room, platforms, count);
}

Info get_platform_info(cl_platform_id platform, cl_platform_info name) {
  Platform::from_or_default(platform);
  switch (name) {
    case CL_PLATFORM_PROFILE:
      return "FULL_PROFILE";
    case CL_PLATFORM_VERSION:
      return "OpenCL 3.0 VCL " VCL_VERSION;
    case CL_PLATFORM_NUMERIC_VERSION:
      return cl_version{CL_MAKE_VERSION(3, 0, 0)};
    case CL_PLATFORM_NAME:
      return "VCL";
    case CL_PLATFORM_VENDOR:
      return "The VCL authors";
    case CL_PLATFORM_EXTENSIONS:
      return names_of(platform_extensions());
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
      return platform_extensions();
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
      return cl_ulong{0};
    case CL_PLATFORM_TRACING_VCL:
      return cl_bool{trace::enabled() && !settings().trace.empty()};
    case CL_PLATFORM_ICD_SUFFIX_KHR:
      return "VCL";
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

void get_device_ids(cl_platform_id handle, cl_device_type type, cl_uint room, cl_device_id* devices,
                    cl_uint* count) {
  Platform& platform = Platform::from_or_default(handle);
  require(devices != nullptr ? room > 0 : count != nullptr, CL_INVALID_VALUE);
  if (count != nullptr) *count = 0;
  give_list(handles_of(platform.devices(type)), room, devices, count);
}

void unload_platform_compiler(cl_platform_id platform) { Platform::from(platform); }

}  // namespace

void add_platform_calls(cl_icd_dispatch& table) {
  table.clGetPlatformIDs = entry<get_platform_ids>;
  table.clGetPlatformInfo = entry<get_platform_info>;
  table.clGetDeviceIDs = entry<get_device_ids>;
  table.clUnloadPlatformCompiler = entry<unload_platform_compiler>;
  table.clUnloadCompiler = [] { return CL_SUCCESS; };
  table.clGetExtensionFunctionAddress = extension_function;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return guarded([&] { Platform::from(platform); }) == CL_SUCCESS ? extension_function(name)
                                                                    : nullptr;
  };
}

}  // namespace vcl::icd
