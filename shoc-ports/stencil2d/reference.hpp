// The stencil on the host, to check the devices against.
#pragma once

#include <cstddef>
#include <vector>

#include "mgl-programs/common/progress.hpp"
#include "shoc-ports/common/flags.hpp"

namespace shoc {

/// Adds in the kernel's order, so that the two agree even if the weights magnify rounding errors.
template <class T>
std::vector<T> stencil_on_host(std::vector<T> matrix, const StencilFlags& flags) {
  const auto center = static_cast<T>(flags.weights.center);
  const auto cardinal = static_cast<T>(flags.weights.cardinal);
  const auto diagonal = static_cast<T>(flags.weights.diagonal);
  const std::size_t rows = flags.rows;
  const std::size_t cols = flags.cols;
  std::vector<T> next = matrix;
  app::Progress progress("host reference", flags.iterations, !flags.quiet);
  for (int step = 0; step < flags.iterations; ++step) {
    for (std::size_t y = 1; y + 1 < rows; ++y) {
      const T* above = &matrix[(y - 1) * cols];
      const T* here = above + cols;
      const T* below = here + cols;
      for (std::size_t x = 1; x + 1 < cols; ++x) {
        next[y * cols + x] = center * here[x] +
                             cardinal * (above[x] + below[x] + here[x + 1] + here[x - 1]) +
                             diagonal * (above[x + 1] + below[x + 1] + above[x - 1] + below[x - 1]);
      }
    }
    matrix.swap(next);
    progress.advance();
  }
  return matrix;
}

}  // namespace shoc
