#include "vcl-wire/flow/compressor.hpp"

#include <lz4.h>

#include <algorithm>
#include <cstring>

#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

using SizePrefix = std::uint32_t;

constexpr std::size_t sample_size = std::size_t{16} << 10;
constexpr unsigned chunks_between_samples = 8;

struct Attempt {
  std::optional<Payload> compressed;
  bool paid_off;
};

/// The compressor and the route work at the same time, so the slower of them sets the pace.
Attempt try_compressing(std::span<const std::byte> bytes, double capacity) {
  const std::uint64_t start = clock_now();
  std::optional<Payload> compressed = compress(bytes);
  if (!compressed) return {std::nullopt, false};
  const double compressing = static_cast<double>(clock_now() - start) / 1e9;
  const double sending = static_cast<double>(compressed->bytes.size()) / capacity;
  const double plain = static_cast<double>(bytes.size()) / capacity;
  return {std::move(compressed), sending < 0.9 * plain && compressing < 0.6 * plain};
}

}  // namespace

std::optional<Payload> compress(std::span<const std::byte> bytes) {
  const auto size = static_cast<SizePrefix>(bytes.size());
  if (size <= sizeof size) return std::nullopt;
  Payload compressed = Payload::allocate(size - 1);
  std::memcpy(compressed.bytes.data(), &size, sizeof size);
  const std::span<std::byte> room = compressed.bytes.subspan(sizeof size);
  const int length = LZ4_compress_default(reinterpret_cast<const char*>(bytes.data()),
                                          reinterpret_cast<char*>(room.data()),
                                          static_cast<int>(size), static_cast<int>(room.size()));
  if (length <= 0) return std::nullopt;

  // It is kept until it is acknowledged, and the window counts only its compressed size.
  Payload tight = Payload::allocate(sizeof size + static_cast<std::size_t>(length));
  std::memcpy(tight.bytes.data(), compressed.bytes.data(), tight.bytes.size());
  return tight;
}

std::size_t decompressed_size(std::span<const std::byte> compressed) {
  SizePrefix size = 0;
  if (compressed.size() > sizeof size) std::memcpy(&size, compressed.data(), sizeof size);
  if (size < compressed.size() || size == 0 || size > chunk_size) {
    throw ProtocolError("a compressed chunk has a wrong size");
  }
  return size;
}

void decompress(std::span<const std::byte> compressed, std::span<std::byte> into) {
  const auto block = compressed.subspan(sizeof(SizePrefix));
  const int size = LZ4_decompress_safe(
      reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(into.data()),
      static_cast<int>(block.size()), static_cast<int>(into.size()));
  if (size != std::ssize(into)) throw ProtocolError("a compressed chunk is damaged");
}

std::optional<Payload> Compressor::compress_if_faster(std::span<const std::byte> chunk,
                                                      double capacity) {
  if (!paying_off_) {
    skip_ -= std::min(skip_, 1U);
    if (skip_ > 0) return std::nullopt;
    if (!try_compressing(chunk.first(std::min(chunk.size(), sample_size)), capacity).paid_off) {
      skip_ = chunks_between_samples;
      return std::nullopt;
    }
  }
  Attempt trial = try_compressing(chunk, capacity);
  // After a misleading sample, wait 8 x as long for the next.
  if (!std::exchange(paying_off_, trial.paid_off) && !trial.paid_off)
    skip_ = 8 * chunks_between_samples;
  return std::move(trial.compressed);
}

}  // namespace vcl
