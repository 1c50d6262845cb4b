// How much of a launch each member takes.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "dataflow/range.hpp"

namespace vcl::merge {

using dataflow::Range;

/// By member: speeds against each other. One of weight 0 takes no part.
using Weights = std::vector<double>;

struct Share {
  bool operator==(const Share&) const = default;

  std::size_t member;
  Range units;  ///< Not empty.
};

/// Deals out `count` units in the members' order, so that the last to finish does so soonest. There
/// are two shares or more, if there are two units and two members.
std::vector<Share> divide(std::uint64_t count, const Weights& weights);

/// Each share in two, in the order in which they should run. Halves that meet at a border between
/// members run at the same time, so what crosses it has the other halves' time in which to arrive.
std::vector<Share> in_halves(const std::vector<Share>& shares);

/// The time of the slowest share, where 1 is that of all units at weight 1.
double longest_time(const std::vector<Share>& shares, const Weights& weights);

/// What one member took for its part of a launch.
struct PartTime {
  std::size_t member;
  double work;
  double nanoseconds;
};

/// Corrects weights from measured times. New shares move data, so it acts only on a clear gain that
/// several samples agree on, and on more samples each time.
class Balancer {
 public:
  /// Better weights than `current`, with the same sum, if it is time for them.
  std::optional<Weights> observe(std::vector<PartTime> sample, const Weights& current);

 private:
  std::deque<std::vector<PartTime>> samples_;
  std::size_t needed_ = 3;
  std::size_t calm_ = 0;  // samples since the last change
};

}  // namespace vcl::merge
