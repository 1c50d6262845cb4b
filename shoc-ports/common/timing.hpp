// How long the phases of a pass took.
#pragma once

#include <chrono>
#include <utility>

namespace shoc {

/// In seconds.
struct Timing {
  double upload = 0;
  double compute = 0;
  double download = 0;

  [[nodiscard]] double total() const { return upload + compute + download; }
};

class Stopwatch {
 public:
  /// Seconds since the last lap, or since the watch was made.
  double lap() {
    const auto before = std::exchange(mark_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(mark_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point mark_ = std::chrono::steady_clock::now();
};

}  // namespace shoc
