#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

namespace dataflow {

/// The positions from `begin` up to, but not including, `end`.
struct Range {
  static constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

  [[nodiscard]] constexpr std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] bool overlaps(Range other) const { return begin < other.end && other.begin < end; }
  [[nodiscard]] bool contains(Range other) const {
    return begin <= other.begin && other.end <= end;
  }
  /// The least range that contains both.
  [[nodiscard]] Range hull(Range other) const {
    return empty() ? other : Range{std::min(begin, other.begin), std::max(end, other.end)};
  }
  bool operator==(const Range&) const = default;

  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Adds a run that begins no earlier than the last one does, joined to that one if they meet.
inline void append_run(std::vector<Range>& runs, Range run) {
  if (!runs.empty() && run.begin <= runs.back().end) {
    runs.back().end = std::max(runs.back().end, run.end);
  } else {
    runs.push_back(run);
  }
}

}  // namespace dataflow
