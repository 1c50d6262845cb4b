// The transform on the host, to check the devices against.
#pragma once

#include <span>
#include <vector>

#include "shoc-ports/common/harness.hpp"

namespace shoc {

/// The forward transform of every row, computed in double and rounded to T.
template <class T>
std::vector<T> fft_on_host(std::span<const T> values, bool show_progress);

/// Compares row by row, each at its own scale, allowing for the rounding of that many transforms.
template <class T>
Fault compare_spectra(std::span<const T> found, std::span<const T> expected, double transforms);

}  // namespace shoc
