// Chunks compressed with LZ4. A packed payload is the chunk's own size, in four bytes, and then one
// LZ4 block.
#pragma once

#include <optional>

#include "vcl-wire/flow/frame.hpp"

namespace vcl {

/// Nothing if that would not make them shorter.
std::optional<Payload> pack(std::span<const std::byte> bytes);

/// These throw ProtocolError. `into` must have the unpacked size.
std::size_t unpacked_size(std::span<const std::byte> packed);
void unpack(std::span<const std::byte> packed, std::span<std::byte> into);

/// Packs one route's chunks for as long as that is seen to get them there sooner. Otherwise it
/// tries a small sample now and then.
class Packer {
 public:
  /// `capacity` is the route's, in bytes a second.
  std::optional<Payload> pack_if_faster(std::span<const std::byte> chunk, double capacity);

 private:
  bool winning_ = false;
  unsigned rest_ = 0;  // chunks until the next sample
};

}  // namespace vcl
