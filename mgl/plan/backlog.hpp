#pragma once

#include <algorithm>
#include <deque>

namespace MGL::detail {

/// The estimated seconds of work in one device's compute lane. A *mark* is the total that the
/// device will have done when some launch ends.
class Backlog {
 public:
  /// Adds a launch and returns its mark.
  double push(double seconds) { return marks_.emplace_back(last() + seconds); }

  /// The oldest launch is done.
  void pop() {
    done_ = marks_.front();
    marks_.pop_front();
  }

  [[nodiscard]] double until(double mark) const { return std::max(mark - done_, 0.0); }
  [[nodiscard]] double until_idle() const { return until(last()); }

 private:
  [[nodiscard]] double last() const { return marks_.empty() ? done_ : marks_.back(); }

  std::deque<double> marks_;
  double done_ = 0;
};

}  // namespace MGL::detail
