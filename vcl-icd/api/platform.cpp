#include "vcl-icd/objects/platform.hpp"

#include <CL/cl_vcl.h>

#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/objects/extensions.hpp"
#include "vcl-icd/trace/trace.hpp"

namespace vcl::icd {
namespace {

void get_platform_ids(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  require(platforms != nullptr ? room > 0 : count != nullptr, CL_INVALID_VALUE);
  if (count != nullptr) *count = 0;
  require(Platform::is_offered(), CL_PLATFORM_NOT_FOUND_KHR);
  give_list(Platform::all(), room, platforms, count);
}

/// From text of the form "OpenCL 1.2 ...".
cl_version numeric_version(const std::string& text) {
  const auto digit = [&](std::size_t at) -> cl_uint {
    return at < text.size() && text[at] >= '0' && text[at] <= '9' ? text[at] - '0' : 0;
  };
  return CL_MAKE_VERSION(digit(7), digit(9), 0);
}

Info get_platform_info(cl_platform_id handle, cl_platform_info name) {
  const Platform& platform = Platform::from_or_default(handle);
  switch (name) {
    case CL_PLATFORM_PROFILE:
      return "FULL_PROFILE";
    case CL_PLATFORM_VERSION:
      return platform.version();
    case CL_PLATFORM_NUMERIC_VERSION:
      return numeric_version(platform.version());
    case CL_PLATFORM_NAME:
      return platform.name();
    case CL_PLATFORM_VENDOR:
      return platform.vendor();
    case CL_PLATFORM_EXTENSIONS:
      return names_of(platform_extensions());
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
      return platform_extensions();
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
      return cl_ulong{1};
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
