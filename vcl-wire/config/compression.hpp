#pragma once

#include <cstdint>

namespace vcl {

/// Whether the chunks of a long stream are compressed. `automatic` is only while that is faster.
enum class Compression : std::uint8_t { automatic, off, always };

}  // namespace vcl
