#pragma once

#include <iterator>
#include <map>
#include <utility>

#include "dataflow/range.hpp"

namespace dataflow {

/// A value for every position, stored as runs. Unlike Boost.ICL's map it changes values in place
/// and joins equal neighbours only when asked, so an access pattern that repeats allocates nothing.
template <class T>
class RangeMap {
 public:
  RangeMap() : RangeMap(T{}) {}
  explicit RangeMap(T everywhere) { runs_.emplace(0, std::move(everywhere)); }

  /// Calls `test(range, value)` for each run's share of `range`, in order, until one fails.
  template <class Test>
  [[nodiscard]] bool all_of(Range range, const Test& test) const {
    auto run = std::prev(runs_.upper_bound(range.begin));
    for (std::uint64_t at = range.begin; at < range.end;) {
      const T& value = run->second;
      const std::uint64_t stop = ++run == runs_.end() ? range.end : std::min(run->first, range.end);
      if (!test(Range{at, stop}, value)) return false;
      at = stop;
    }
    return true;
  }

  template <class Visit>
  void for_each(Range range, const Visit& visit) const {
    std::ignore = all_of(range, [&](Range run, const T& value) { return visit(run, value), true; });
  }

  /// Calls `change(value)` for each run within `range`, having cut those that cross its ends.
  template <class Change>
  void update(Range range, const Change& change) {
    if (range.empty()) return;
    const auto last = cut(range.end);
    for (auto run = cut(range.begin); run != last; ++run) change(run->second);
  }

  /// Makes `range` one run, and returns its value for the caller to replace.
  T& join(Range range) {
    const auto last = cut(range.end);
    const auto first = cut(range.begin);
    runs_.erase(std::next(first), last);
    return first->second;
  }

  /// Calls `tidy(value)` for every run, and joins neighbours that are then equal.
  template <class Tidy>
  void compact(const Tidy& tidy) {
    const T* last = nullptr;
    for (auto run = runs_.begin(); run != runs_.end();) {
      tidy(run->second);
      if (last != nullptr && *last == run->second) {
        run = runs_.erase(run);
      } else {
        last = &(run++)->second;
      }
    }
  }

  [[nodiscard]] std::size_t runs() const { return runs_.size(); }
  bool operator==(const RangeMap&) const = default;

 private:
  auto cut(std::uint64_t at) {
    const auto next = runs_.upper_bound(at);
    const auto run = std::prev(next);
    return run->first == at ? run : runs_.emplace_hint(next, at, run->second);
  }

  std::map<std::uint64_t, T> runs_;  // by where they start; the last one has no end
};

}  // namespace dataflow
