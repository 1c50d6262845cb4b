#include "vcl-wire/flow/packer.hpp"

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

struct Trial {
  std::optional<Payload> packed;
  bool won;
};

/// The compressor and the route work at the same time, so the slower of them sets the pace.
Trial try_packing(std::span<const std::byte> bytes, double capacity) {
  const std::uint64_t start = clock_now();
  std::optional<Payload> packed = pack(bytes);
  if (!packed) return {std::nullopt, false};
  const double packing = static_cast<double>(clock_now() - start) / 1e9;
  const double sending = static_cast<double>(packed->bytes.size()) / capacity;
  const double plain = static_cast<double>(bytes.size()) / capacity;
  return {std::move(packed), sending < 0.9 * plain && packing < 0.6 * plain};
}

}  // namespace

std::optional<Payload> pack(std::span<const std::byte> bytes) {
  const auto size = static_cast<SizePrefix>(bytes.size());
  if (size <= sizeof size) return std::nullopt;
  Payload packed = Payload::allocate(size - 1);
  std::memcpy(packed.bytes.data(), &size, sizeof size);
  const std::span<std::byte> room = packed.bytes.subspan(sizeof size);
  const int length = LZ4_compress_default(reinterpret_cast<const char*>(bytes.data()),
                                          reinterpret_cast<char*>(room.data()),
                                          static_cast<int>(size), static_cast<int>(room.size()));
  if (length <= 0) return std::nullopt;

  // It is kept until it is acknowledged, and the window counts only its packed size.
  Payload tight = Payload::allocate(sizeof size + static_cast<std::size_t>(length));
  std::memcpy(tight.bytes.data(), packed.bytes.data(), tight.bytes.size());
  return tight;
}

std::size_t unpacked_size(std::span<const std::byte> packed) {
  SizePrefix size = 0;
  if (packed.size() > sizeof size) std::memcpy(&size, packed.data(), sizeof size);
  if (size < packed.size() || size == 0 || size > chunk_size) {
    throw ProtocolError("a packed chunk has a wrong size");
  }
  return size;
}

void unpack(std::span<const std::byte> packed, std::span<std::byte> into) {
  const auto block = packed.subspan(sizeof(SizePrefix));
  const int size = LZ4_decompress_safe(
      reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(into.data()),
      static_cast<int>(block.size()), static_cast<int>(into.size()));
  if (size != std::ssize(into)) throw ProtocolError("a packed chunk is damaged");
}

std::optional<Payload> Packer::pack_if_faster(std::span<const std::byte> chunk, double capacity) {
  if (!winning_) {
    rest_ -= std::min(rest_, 1U);
    if (rest_ > 0) return std::nullopt;
    if (!try_packing(chunk.first(std::min(chunk.size(), sample_size)), capacity).won) {
      rest_ = chunks_between_samples;
      return std::nullopt;
    }
  }
  Trial trial = try_packing(chunk, capacity);
  // A sample that misled is not trusted again at once.
  if (!std::exchange(winning_, trial.won) && !trial.won) rest_ = 8 * chunks_between_samples;
  return std::move(trial.packed);
}

}  // namespace vcl
