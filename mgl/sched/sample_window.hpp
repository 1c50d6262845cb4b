#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace MGL::detail {

/// The last few samples of something that is measured with noise.
class SampleWindow {
 public:
  void add(double sample) {
    samples_[count_++ % samples_.size()] = sample;
    sort();
  }
  /// Replaces the latest sample.
  void amend(double sample) {
    samples_[(count_ - 1) % samples_.size()] = sample;
    sort();
  }

  /// How many were ever added. The three below are zero while this is zero.
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] double least() const { return least_; }
  [[nodiscard]] double median() const { return median_; }
  [[nodiscard]] double most() const { return most_; }

 private:
  void sort() {
    auto copy = samples_;
    const std::size_t size = std::min(count_, copy.size());
    std::partial_sort_copy(samples_.begin(), samples_.begin() + size, copy.begin(), copy.end());
    least_ = copy[0];
    median_ = copy[(size - 1) / 2];  // the lower one, since disturbances only add time
    most_ = copy[size - 1];
  }

  std::array<double, 8> samples_{};
  std::size_t count_ = 0;
  double least_ = 0;
  double median_ = 0;
  double most_ = 0;
};

}  // namespace MGL::detail
