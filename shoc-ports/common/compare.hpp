// Comparing a device's values with the host's.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>

namespace shoc {

/// The largest magnitude among the finite values.
template <class T>
double peak(std::span<const T> values) {
  T most = 0;
  for (const T value : values) most = std::isfinite(value) ? std::max(most, std::abs(value)) : most;
  return most;
}

/// Where `found` is first more than `roundings` rounding errors of a value as large as `scale` away
/// from `expected`. Infinities and NaNs agree with each other and with nothing else.
template <class T>
std::optional<std::size_t> first_difference(std::span<const T> found, std::span<const T> expected,
                                            double scale, double roundings) {
  using Limits = std::numeric_limits<T>;
  // A device may flush what is below the normal range to zero.
  const double tolerance = roundings * (scale * Limits::epsilon() + 512 * Limits::min());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const bool agree = std::isfinite(expected[i]) ? std::abs(found[i] - expected[i]) <= tolerance
                                                  : !std::isfinite(found[i]);
    if (!agree) return i;
  }
  return {};
}

}  // namespace shoc
