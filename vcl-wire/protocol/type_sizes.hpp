// The sizes of OpenCL's pixels.
#pragma once

#include <cstdint>

#include "vcl-wire/protocol/facts.hpp"

namespace vcl {

/// 0 for a format that core OpenCL does not define.
std::uint64_t pixel_size(const ImageFormat& format);

}  // namespace vcl
