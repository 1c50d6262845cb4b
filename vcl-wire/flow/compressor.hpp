// Chunks compressed with LZ4. A compressed payload is the chunk's own size, in four bytes, and then
// one LZ4 block.
#pragma once

#include <optional>

#include "vcl-wire/flow/frame.hpp"

namespace vcl {

/// Nothing if that would not make them shorter.
std::optional<Payload> compress(std::span<const std::byte> bytes);

/// These throw ProtocolError. `into` must have the decompressed size.
std::size_t decompressed_size(std::span<const std::byte> compressed);
void decompress(std::span<const std::byte> compressed, std::span<std::byte> into);

/// Compresses one route's chunks while that gets them there sooner. Otherwise it tries a sample of
/// 16 KiB from every 8th chunk.
class Compressor {
 public:
  /// `capacity` is the route's, in bytes a second.
  std::optional<Payload> compress_if_faster(std::span<const std::byte> chunk, double capacity);

 private:
  bool paying_off_ = false;
  unsigned skip_ = 0;  // chunks until the next sample
};

}  // namespace vcl
