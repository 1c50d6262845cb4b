// How a loop nest's iterations are counted, and given to work-items.
#pragma once

#include <mgl/directives.hpp>
#include <mgl/kernel.hpp>

#include <cstdint>
#include <span>

namespace MGL::directives {

/// Modulo 2^64, index `n` is `first + n * step`.
struct Iterations {
  std::uint64_t first = 0;
  std::uint64_t step = 0;
  std::uint64_t count = 0;
};

/// Counts as C++ would, with its conversions. Throws ERROR_ARGUMENT if the index would overflow, or
/// never reach its bound.
Iterations count_iterations(const Counting& loop, Number first, Number bound, Number step);

/// In a reduction every work-item has a copy of the result, so each runs many iterations. The grid
/// is *lanes* by *blocks*. A block is a run of the outermost loop's iterations. The lanes share
/// those, or in a nest the innermost loop's: lane `l` has `l * lane_step + k * turn_step` for each
/// `k` below `share`.
struct Shares {
  /// A copy has `elements` elements, and `bytes` bytes. A GPU's lanes take turns, so that they read
  /// neighbouring addresses together.
  Shares(std::span<const Iterations> loops, std::size_t elements, std::size_t bytes,
         bool is_for_gpu);

  Grid grid;
  std::uint64_t block = 0;
  std::uint64_t share = 0;
  std::uint64_t lane_step = 0;
  std::uint64_t turn_step = 0;
};

}  // namespace MGL::directives
