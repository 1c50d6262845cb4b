#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <limits>
#include <map>
#include <utility>
#include <vector>

namespace MGL::detail {

/// The positions from `begin` up to, but not including, `end`.
struct Interval {
  static constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] bool overlaps(Interval other) const {
    return begin < other.end && other.begin < end;
  }
  [[nodiscard]] bool contains(Interval other) const {
    return begin <= other.begin && other.end <= end;
  }
  bool operator==(const Interval&) const = default;

  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Adds a run that begins no earlier than the last one does, joined to that if they meet.
inline void append_run(std::vector<Interval>& runs, Interval run) {
  if (!runs.empty() && run.begin <= runs.back().end) {
    runs.back().end = std::max(runs.back().end, run.end);
  } else {
    runs.push_back(run);
  }
}

/// A value for every position, stored as runs. Unlike Boost.ICL's map it changes values in place
/// and joins equal neighbours only when asked, so a pattern of access that repeats allocates
/// nothing. Every task passes through it.
template <class T>
class IntervalMap {
 public:
  explicit IntervalMap(T everywhere = {}) { runs_.emplace(0, std::move(everywhere)); }

  /// Calls `visit(interval, value)` for each run's share of `interval`, in order.
  template <class Visit>
  void for_each(Interval interval, const Visit& visit) const {
    if (interval.empty()) return;
    auto run = std::prev(runs_.upper_bound(interval.begin));
    for (std::size_t at = interval.begin; at < interval.end;) {
      const T& value = run->second;
      const std::size_t stop =
          ++run == runs_.end() ? interval.end : std::min(run->first, interval.end);
      visit(Interval{at, stop}, value);
      at = stop;
    }
  }

  /// Calls `change(value)` for each run within `interval`, having cut those that cross its ends.
  template <class Change>
  void update(Interval interval, const Change& change) {
    if (interval.empty()) return;
    const auto last = cut(interval.end);
    for (auto run = cut(interval.begin); run != last; ++run) change(run->second);
  }

  /// Makes `interval` one run, and returns its value for the caller to replace.
  T& join(Interval interval) {
    const auto last = cut(interval.end);
    const auto first = cut(interval.begin);
    runs_.erase(std::next(first), last);
    return first->second;
  }

  /// Calls `tidy(value)` for every run, and joins neighbours that are then equal.
  template <class Tidy>
  void compact(const Tidy& tidy) {
    for (auto& [start, value] : runs_) tidy(value);
    for (auto run = std::next(runs_.begin()); run != runs_.end();) {
      run = std::prev(run)->second == run->second ? runs_.erase(run) : std::next(run);
    }
  }

  [[nodiscard]] std::size_t runs() const { return runs_.size(); }
  bool operator==(const IntervalMap&) const = default;

 private:
  auto cut(std::size_t at) {
    const auto next = runs_.upper_bound(at);
    const auto run = std::prev(next);
    return run->first == at ? run : runs_.emplace_hint(next, at, run->second);
  }

  std::map<std::size_t, T> runs_;  // by where they start; the last one has no end
};

}  // namespace MGL::detail
