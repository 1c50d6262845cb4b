#include "shoc-ports/fft/reference.hpp"

#include <fmt/core.h>

#include <array>
#include <complex>
#include <numbers>

#include "shoc-ports/common/compare.hpp"
#include "shoc-ports/fft/kernels.hpp"

namespace shoc {
namespace {

using Points = std::array<std::complex<double>, row_points>;

const Points& roots_of_unity() {
  static const Points roots = [] {
    Points made;
    for (std::size_t i = 0; i < row_points; ++i) {
      made[i] = std::polar(1.0L, -2 * std::numbers::pi_v<long double> * i / row_points);
    }
    return made;
  }();
  return roots;
}

/// Radix 2, by recursion: transforms every `stride`th point from `points` into `spectrum`.
void transform(const std::complex<double>* points, std::size_t stride,
               std::span<std::complex<double>> spectrum, const Points& roots) {
  const std::size_t half = spectrum.size() / 2;
  if (half == 0) {
    spectrum[0] = *points;
    return;
  }
  transform(points, 2 * stride, spectrum.first(half), roots);
  transform(points + stride, 2 * stride, spectrum.last(half), roots);
  for (std::size_t k = 0; k < half; ++k) {
    const std::complex<double> odd = spectrum[half + k] * roots[k * stride];
    spectrum[half + k] = spectrum[k] - odd;
    spectrum[k] += odd;
  }
}

}  // namespace

template <class T>
std::vector<T> fft_on_host(std::span<const T> values, bool show_progress) {
  std::vector<T> spectra;
  spectra.reserve(values.size());
  app::Progress progress("host reference", values.size() / row_values, show_progress);
  Points points;
  Points spectrum;
  for (; !values.empty(); values = values.subspan(row_values)) {
    for (std::size_t i = 0; i < row_points; ++i) points[i] = {values[2 * i], values[2 * i + 1]};
    transform(points.data(), 1, spectrum, roots_of_unity());
    for (const std::complex<double>& point : spectrum) {
      spectra.push_back(static_cast<T>(point.real()));
      spectra.push_back(static_cast<T>(point.imag()));
    }
    progress.advance();
  }
  return spectra;
}

template <class T>
Fault compare_spectra(std::span<const T> found, std::span<const T> expected, double transforms) {
  // Where a sum may overflow, or a point is not finite, right algorithms disagree.
  const auto is_tame = [](T value) { return std::abs(value) < std::numeric_limits<T>::max() / 4; };
  for (std::size_t row = 0; row < expected.size() / row_values; ++row) {
    const auto ours = expected.subspan(row * row_values, row_values);
    const auto theirs = found.subspan(row * row_values, row_values);
    if (!std::ranges::all_of(ours, is_tame)) continue;
    if (const auto i = first_difference(theirs, ours, peak(ours), 16 + 4 * transforms)) {
      return fmt::format("the {} part of row {}, point {} is {}, and should be {}",
                         *i % 2 == 0 ? "real" : "imaginary", row, *i / 2, theirs[*i], ours[*i]);
    }
  }
  return {};
}

template std::vector<float> fft_on_host(std::span<const float>, bool);
template std::vector<double> fft_on_host(std::span<const double>, bool);
template Fault compare_spectra(std::span<const float>, std::span<const float>, double);
template Fault compare_spectra(std::span<const double>, std::span<const double>, double);

}  // namespace shoc
