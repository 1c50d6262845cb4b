// Buffers of keys and values, as the kernels of pairs.cl lay them out.
#pragma once

#include <mgl/buffer.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace MGL::patterns {

/// Bytes of a key and of a value.
struct PairSize {
  std::size_t key = 0;
  std::size_t value = 0;
};

/// Counts, then keys, then values. A log has a link for each pair and a bucket for every two after
/// that. It starts as zeros, which take no memory on the host and are not sent.
class PairBuffer {
 public:
  enum class Kind : std::uint8_t { log, plain };

  static constexpr std::size_t most_parts = 256;
  static constexpr std::size_t header = most_parts * sizeof(std::uint32_t);

  /// How many pairs a log of that many bytes holds.
  static std::size_t most_in(std::size_t bytes, PairSize size) {
    const std::size_t pairs = (std::max(bytes, header) - header) / bytes_each(size, Kind::log);
    return std::clamp<std::size_t>(pairs / granule * granule, granule, std::size_t{1} << 30U);
  }

  /// With room for at least `pairs`.
  PairBuffer(Kind kind, PairSize size, std::size_t pairs)
      : size_(size),
        capacity_(std::max(granule, (pairs + granule - 1) / granule * granule)),
        bytes_(header + (capacity_ * bytes_each(size, kind))) {
    bytes_.SetName("MapReduce's pairs");
  }

  [[nodiscard]] const Buffer& bytes() const { return bytes_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// The count of a log, or those of the first `parts` parts of plain pairs.
  [[nodiscard]] Buffer counts(std::size_t parts) const {
    return bytes_.Slice(0, parts * sizeof(std::uint32_t));
  }
  [[nodiscard]] std::vector<std::uint32_t> read_counts(std::size_t parts) const {
    std::vector<std::uint32_t> read(parts);
    bytes_.ReadBytes(read.data(), 0, parts * sizeof(std::uint32_t));
    return read;
  }

  [[nodiscard]] Buffer keys(std::size_t first, std::size_t count) const {
    return bytes_.Slice(header + (first * size_.key), count * size_.key);
  }
  [[nodiscard]] Buffer values(std::size_t first, std::size_t count) const {
    return bytes_.Slice(header + (capacity_ * size_.key) + (first * size_.value),
                        count * size_.value);
  }

 private:
  // So each array starts at a multiple of OpenCL's widest alignment.
  static constexpr std::size_t granule = 128;

  static std::size_t bytes_each(PairSize size, Kind kind) {
    return size.key + size.value + (kind == Kind::log ? sizeof(std::uint32_t) * 3 / 2 : 0);
  }

  PairSize size_;
  std::size_t capacity_;
  Buffer bytes_;
};

}  // namespace MGL::patterns
