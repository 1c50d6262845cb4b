#pragma once

#include <mgl/kernel.hpp>
#include <mgl/scatter_handler.hpp>

#include <cstddef>

#include "mgl/core/interval_map.hpp"

namespace MGL::directives {

/// Splits a grid along its last dimension, in whole work-groups, and data with it. A *row* is what
/// the data has for one index of that dimension. Each part keeps its global ids.
class Rows final : public ScatterHandler {
 public:
  /// The number of parts, of those wanted, that `grid` has work-groups for.
  static int possible_parts(const Grid& grid, std::size_t wanted);
  static std::size_t count(const Grid& grid);

  struct Shape {
    std::size_t row_size = 0;  ///< In bytes.
    std::size_t halo = 0;      ///< The rows that a part reads on either side of its own.
    std::size_t border = 0;    ///< The rows at either end of the data that the grid leaves out.
  };

  Rows(const Grid& grid, int parts, const Shape& shape)
      : ScatterHandler(parts), grid_(grid), shape_(shape) {}

  [[nodiscard]] std::size_t GetSubTaskSize(int part) const override;
  [[nodiscard]] Grid GetSubTaskGlobalDim(int part) const override;
  [[nodiscard]] Segment GetReadSegment(int part) const override;
  [[nodiscard]] Segment GetWriteSegment(int part) const override;

 private:
  using Interval = MGL::detail::Interval;

  [[nodiscard]] Interval indices(int part) const;
  /// Rows of the data.
  [[nodiscard]] Interval own(int part) const;
  [[nodiscard]] Interval held(int part) const;

  Grid grid_;
  Shape shape_;
};

}  // namespace MGL::directives
