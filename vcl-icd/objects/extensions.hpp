// Which extensions the platform advertises. docs/compatibility.md gives the reasons for the others.
#pragma once

#include <CL/cl.h>

#include <span>
#include <string>
#include <string_view>

namespace vcl::icd {

/// VCL's own. Each device lists them too, but for cl_khr_icd.
std::span<const cl_name_version> platform_extensions();

/// Whether a driver's extension needs nothing of the platform, or only what that forwards.
bool is_forwarded(std::string_view extension);

/// With spaces between.
std::string names_of(std::span<const cl_name_version> list);

}  // namespace vcl::icd
