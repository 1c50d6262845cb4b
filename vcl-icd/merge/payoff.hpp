#pragma once

#include <cmath>
#include <optional>
#include <utility>

namespace vcl::merge {

/// The nanoseconds that one way to run a launch is expected to take.
struct Cost {
  double now;    ///< With the data where it is.
  double later;  ///< Once the kernel has run this way before.
};

/// Decides whether one kernel's launches are split. Where one way is better now and the other in
/// the long run, it is the ski-rental problem: it changes once the time lost by not changing, and
/// the time to be saved on launches that are already enqueued, add up to the price of changing.
class Payoff {
 public:
  bool favours_split(Cost whole, Cost split, std::size_t launches_ahead) {
    const bool now = split.now < whole.now;
    const bool later = split.later < whole.later;
    // If a change has not made its way the better one, other commands keep moving the data back.
    if (std::exchange(changed_to_, std::nullopt) == !now) patience_ *= 4;
    if (now == later) return now;

    const double saving = std::abs(whole.later - split.later);
    regret_ += saving;
    const double gain = regret_ + (saving * static_cast<double>(launches_ahead));
    if (gain < patience_ * std::abs(whole.now - split.now)) return now;
    regret_ = 0;
    changed_to_ = later;
    return later;
  }

 private:
  double regret_ = 0;
  double patience_ = 1;
  std::optional<bool> changed_to_;  // by the last decision
};

}  // namespace vcl::merge
