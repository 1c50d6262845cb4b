// The FFT's kernels, ours or SHOC's. They take the same arguments and the same work-items.
#pragma once

#include <mgl/kernel.hpp>

#include <cstddef>

#include "shoc-ports/common/flags.hpp"

namespace shoc {

inline constexpr std::size_t row_points = 512;
inline constexpr std::size_t row_values = 2 * row_points;  ///< Real and imaginary, interleaved.

/// A work-group for each row.
constexpr MGL::Grid over_rows(std::size_t rows) { return MGL::Grid(rows * 64).Local(64); }

struct FftKernels {
  MGL::Kernel forward;  ///< (rows): in place and unscaled.
  MGL::Kernel inverse;  ///< (rows): in place, and undoes `forward`.
  MGL::Kernel check;   ///< (rows, points in a half, flag): over one half, compares it to the other.
  MGL::Kernel copy;    ///< (source, target, values in a row)
  MGL::Kernel arrive;  ///< (rows): does nothing.
};

/// For values of type T, which is float or double.
template <class T>
FftKernels fft_kernels(const FftFlags& flags);

}  // namespace shoc
