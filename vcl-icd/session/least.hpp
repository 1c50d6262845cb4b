#pragma once

#include <algorithm>
#include <cstdint>

#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {

/// Nanoseconds that are measured across a link. Delays only add to a sample, so the least is the
/// nearest to the truth; but it ages, as fast as clocks can drift apart.
class Least {
 public:
  void add(std::int64_t sample, std::uint64_t now) {
    const auto aged = value_ + static_cast<std::int64_t>(most_drift(now - checked_));
    value_ = checked_ == 0 ? sample : std::min(sample, aged);
    checked_ = now;
  }

  /// Zero before the first sample.
  [[nodiscard]] std::int64_t get() const { return value_; }

 private:
  std::int64_t value_ = 0;
  std::uint64_t checked_ = 0;
};

}  // namespace vcl::icd
