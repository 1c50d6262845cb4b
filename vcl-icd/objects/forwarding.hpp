// What the platform advertises: its own extensions, and of a driver's features only those that it
// forwards.
#pragma once

#include <span>
#include <string>

#include "vcl-wire/protocol/facts.hpp"

namespace vcl::icd {

/// The platform's extensions. Each device lists them too, but for cl_khr_icd.
std::span<const cl_name_version> platform_extensions();

/// With spaces between.
std::string names_of(std::span<const cl_name_version> list);

/// A driver's facts, as a program is to see them.
DeviceFacts forwarded_part(DeviceFacts facts);

}  // namespace vcl::icd
