#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

#include "dataflow/range.hpp"

namespace MGL::detail {

/// Hashes of blocks of the program's memory, which show whether it has changed them. Positions
/// count from a given address. Not thread-safe.
class Fingerprints {
 public:
  using Range = dataflow::Range;

  /// Small enough that one changed number costs little, large enough that the table stays small.
  static constexpr std::size_t block_size = std::size_t{64} << 10;

  struct Print {
    bool operator==(const Print&) const = default;

    std::size_t end = 0;
    std::uint64_t low = 0;
    std::uint64_t high = 0;
  };

  explicit Fingerprints(const void* start = nullptr)
      : start_(reinterpret_cast<std::uintptr_t>(start)) {}

  static void for_each_block(Range bytes, const auto& visit) {
    for (std::size_t at = bytes.begin; at < bytes.end;) {
      const std::size_t end = std::min(bytes.end, ((at / block_size) + 1) * block_size);
      visit(Range{at, end});
      at = end;
    }
  }

  /// Of the block as it is now.
  [[nodiscard]] Print take(Range block) const;
  /// The one remembered for a block that begins there, or null.
  [[nodiscard]] const Print* find(std::size_t begin) const;
  /// The first remembered block that overlaps `bytes`, or an empty one at their end.
  [[nodiscard]] Range first_in(Range bytes) const;

  void remember(Range block, const Print& print);
  /// Forgets every block that overlaps `bytes`.
  void forget(Range bytes);

 private:
  using Prints = std::map<std::size_t, Print>;  // by where they begin; no two overlap

  [[nodiscard]] Prints::const_iterator first_after(std::size_t position) const;

  std::uintptr_t start_;
  Prints prints_;
};

}  // namespace MGL::detail
