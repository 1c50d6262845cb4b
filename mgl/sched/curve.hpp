#pragma once

#include <cstddef>
#include <vector>

#include "mgl/sched/sample_window.hpp"

namespace MGL::detail {

/// A predicted run time, in seconds, and how far it can be trusted.
struct Prediction {
  double seconds = 0;
  double low = 0;  ///< The range of the latest samples.
  double high = 0;
  std::size_t samples = 0;  ///< From this device, in this run.
  bool measured = false;    ///< On this device or its kind, in this run or an earlier one.
  bool near = false;        ///< Measured at a size of at least 1/16 of this one.
};

/// Whether `slow` exceeds `fast` by more than the noise between equal devices on a busy machine.
bool is_clearly_slower(const Prediction& slow, const Prediction& fast);

/// Whether one estimate is less than another by more than a rounding error.
constexpr bool is_sooner(double seconds, double other) {
  constexpr double rounding = 1e-9;
  return seconds < other * (other > 0 ? 1 - rounding : 1 + rounding);
}

/// The run time of one kernel on one device, or on one kind of device, by its work-items.
class Curve {
 public:
  struct Point {
    double items;
    double seconds;
  };

  /// Returns whether predictions have changed enough to plan again.
  bool record(Point sample);
  /// A point from an earlier run. The first sample of its size replaces it.
  void recall(Point point);

  [[nodiscard]] bool empty() const { return sizes_.empty(); }
  [[nodiscard]] std::size_t samples() const { return samples_; }
  /// The curve must not be empty.
  [[nodiscard]] Prediction predict(double items) const;
  [[nodiscard]] std::vector<Point> points() const;

 private:
  /// The samples from one power of two to the next.
  struct Size {
    int exponent = 0;
    double items = 0;    // of the latest sample
    double rate = 0;     // seconds for each item
    double settled = 0;  // the rate when it last changed much
    SampleWindow rates;
  };

  Size& size_for(double items);

  std::vector<Size> sizes_;  // rising
  std::size_t samples_ = 0;
};

}  // namespace MGL::detail
