#pragma once

#include <mgl/argument.hpp>
#include <mgl/kernel.hpp>
#include <mgl/scatter_handler.hpp>

#include <cstddef>
#include <memory>
#include <vector>

#include "mgl/core/partition.hpp"

namespace MGL::directives {

/// Splits a grid along its last dimension, in whole work-groups, and data with it. A *row* is what
/// the data has for one index of that dimension. Each part keeps its global ids.
class Rows final : public MGL::detail::DivisibleHandler {
 public:
  /// The number of parts, of those wanted, that `grid` has work-groups for.
  static int possible_parts(const Grid& grid, std::size_t wanted);
  static std::size_t count(const Grid& grid);

  struct Shape {
    std::size_t row_size = 0;  ///< In bytes.
    std::size_t halo = 0;      ///< The rows that a part reads on either side of its own.
    std::size_t border = 0;    ///< The rows at either end of the data that the grid leaves out.
  };

  /// With `by_speed`, MGL may size the parts by the devices' speeds.
  Rows(const Grid& grid, const MGL::detail::Cut& cut, const Shape& shape, bool by_speed);

  /// An argument: how many elements of the data lie before each part's buffer.
  [[nodiscard]] Argument skipped(std::size_t element_size) const;

  [[nodiscard]] std::shared_ptr<const MGL::detail::Divisible> source() const override {
    return source_;
  }
  [[nodiscard]] std::size_t GetSubTaskSize(int part) const override;
  [[nodiscard]] Grid GetSubTaskGlobalDim(int part) const override;
  [[nodiscard]] Segment GetReadSegment(int part) const override;
  [[nodiscard]] Segment GetWriteSegment(int part) const override;

 private:
  using Range = dataflow::Range;
  class Source;

  [[nodiscard]] std::vector<std::size_t> skips(std::size_t element_size) const;
  [[nodiscard]] Range indices(int part) const;
  /// Rows of the data.
  [[nodiscard]] Range own(int part) const;
  [[nodiscard]] Range held(int part) const;

  Grid grid_;
  Shape shape_;
  std::vector<std::size_t> ends_;  // in work-groups; empty if the parts are even
  std::shared_ptr<const MGL::detail::Divisible> source_;
};

}  // namespace MGL::directives
