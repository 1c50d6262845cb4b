#include "mgl/sched/curve.hpp"

#include <algorithm>
#include <cmath>

namespace MGL::detail {
namespace {

constexpr double shortest_reliable_run = 200e-6;  // the times of shorter ones are mostly noise
constexpr double notable_change = 1.15;
constexpr double change_of_speed = 1.5;
constexpr double farthest_extrapolation = 16;
constexpr double time_slice = 10e-3;  // that a kernel may lose to other processes

double ratio_between(double a, double b) { return std::max(a, b) / std::min(a, b); }

}  // namespace

bool is_clearly_slower(const Prediction& slow, const Prediction& fast) {
  const auto samples = static_cast<double>(std::min({slow.samples, fast.samples, std::size_t{32}}));
  if (samples < 3) return false;
  const double margin = 1.1 + (3 / (samples * std::sqrt(samples)));
  return slow.low > (margin * fast.high) + (time_slice / samples);
}

Curve::Size& Curve::size_for(double items) {
  const int exponent = std::ilogb(items);
  auto found = std::ranges::lower_bound(sizes_, exponent, {}, &Size::exponent);
  if (found == sizes_.end() || found->exponent != exponent) {
    found = sizes_.insert(found, {.exponent = exponent});
  }
  found->items = items;
  return *found;
}

void Curve::recall(Point point) {
  Size& size = size_for(point.items);
  size.rate = size.settled = point.seconds / point.items;
}

bool Curve::record(Point sample) {
  const double expected = empty() ? 0 : predict(sample.items).seconds;
  const bool first = samples_++ == 0;
  Size& size = size_for(sample.items);
  size.rates.add(sample.seconds / sample.items);
  size.rate = size.rates.median();
  const bool reliable = std::max(expected, sample.seconds) >= shortest_reliable_run;
  if (size.settled == 0) {
    size.settled = size.rate;
    return first || (reliable && ratio_between(expected, sample.seconds) > notable_change);
  }
  const double change = ratio_between(size.rate, size.settled);
  if (!reliable || change <= notable_change) return first;
  size.settled = size.rate;
  if (change > change_of_speed) sizes_ = {Size(size)};  // the other sizes are out of date
  return true;
}

Prediction Curve::predict(double items) const {
  const auto above = std::ranges::lower_bound(sizes_, std::ilogb(items), {}, &Size::exponent);
  const Size& nearest = above != sizes_.end() ? *above : sizes_.back();
  const auto seconds_of = [](const Size& size) { return size.rate * size.items; };
  const auto slope_below = [&](auto upper) {
    const Size& lower = *std::prev(upper);
    return (seconds_of(*upper) - seconds_of(lower)) / (upper->items - lower.items);
  };

  double seconds = nearest.rate * items;
  if (above == sizes_.end() && sizes_.size() > 1) {
    // Small launches leave a device partly idle, so more items may cost less than their share.
    const double slope = std::clamp(slope_below(std::prev(above)), nearest.rate / 4, nearest.rate);
    seconds = seconds_of(nearest) + (slope * (items - nearest.items));
  } else if (above != sizes_.end() && above != sizes_.begin() &&
             above->exponent != std::ilogb(items)) {
    seconds = seconds_of(nearest) - (slope_below(above) * (nearest.items - items));
  }
  const bool sampled = nearest.rates.count() != 0;
  return {.seconds = seconds,
          .low = sampled ? seconds * nearest.rates.least() / nearest.rate : seconds,
          .high = sampled ? seconds * nearest.rates.most() / nearest.rate : seconds,
          .samples = nearest.rates.count(),
          .measured = true,
          .near = items <= farthest_extrapolation * nearest.items};
}

std::vector<Curve::Point> Curve::points() const {
  std::vector<Point> points;
  points.reserve(sizes_.size());
  for (const Size& size : sizes_) points.push_back({size.items, size.rate * size.items});
  return points;
}

}  // namespace MGL::detail
