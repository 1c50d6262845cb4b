#pragma once

#include <cstdint>
#include <iterator>
#include <map>

namespace vcl::plan {

struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool meets(Range other) const { return begin < other.end && other.begin < end; }
  friend bool operator==(const Range&, const Range&) = default;
};

/// A value for every offset, kept by runs. Unlike Boost.ICL's maps it changes values in place,
/// which a launch does for each of its buffers.
template <class Value>
class RangeMap {
 public:
  /// Calls `change(value)` for the runs of `range`, then joins runs that have become equal.
  template <class Change>
  void update(Range range, Change change) {
    auto run = split(range.begin);
    const auto stop = split(range.end);
    while (run != stop) {
      change(run->second);
      run = join_to_previous(run);
    }
    join_to_previous(stop);
  }

  /// Calls `look(part of range, value)` for each run that meets `range`.
  template <class Look>
  void visit(Range range, Look look) const {
    auto run = std::prev(runs_.upper_bound(range.begin));
    while (range.begin < range.end) {
      const auto next = std::next(run);
      const std::uint64_t stop = next == runs_.end() ? range.end : std::min(range.end, next->first);
      look(Range{range.begin, stop}, run->second);
      range.begin = stop;
      run = next;
    }
  }

  [[nodiscard]] std::size_t runs() const { return runs_.size(); }

 private:
  using Iterator = typename std::map<std::uint64_t, Value>::iterator;

  Iterator split(std::uint64_t at) {
    const auto next = runs_.upper_bound(at);
    const auto run = std::prev(next);
    return run->first == at ? run : runs_.emplace_hint(next, at, run->second);
  }

  /// Returns the run after it.
  Iterator join_to_previous(Iterator run) {
    const bool same = run != runs_.begin() && std::prev(run)->second == run->second;
    return same ? runs_.erase(run) : std::next(run);
  }

  std::map<std::uint64_t, Value> runs_{{0, Value{}}};  // by their first offsets
};

}  // namespace vcl::plan
