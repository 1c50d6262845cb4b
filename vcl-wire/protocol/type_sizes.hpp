// The sizes of OpenCL's own types and pixels.
#pragma once

#include <cstdint>
#include <string_view>

#include "vcl-wire/protocol/facts.hpp"

namespace vcl {

/// 0 for a type that OpenCL C does not define.
std::uint64_t built_in_size(std::string_view type);

/// 0 for a format that core OpenCL does not define.
std::uint64_t pixel_size(const ImageFormat& format);

}  // namespace vcl
