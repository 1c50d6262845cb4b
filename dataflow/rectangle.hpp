// Memory seen as a grid of rows of `pitch` bytes. A block of a matrix is then one rectangle,
// however many rows it has.
#pragma once

#include "dataflow/box.hpp"

namespace dataflow {

/// The pitch of a grid that is one long row.
inline constexpr std::uint64_t flat = Range::unbounded;

struct Rectangle {
  [[nodiscard]] Box box(std::uint64_t pitch) const {
    return Box::strided((rows.begin * pitch) + columns.begin, columns.size(), rows.size(), pitch);
  }

  Range rows;
  Range columns;
};

namespace detail {

/// A run is the end of one row, some whole rows, and the start of another.
bool all_rectangles_of_run(Range run, std::uint64_t pitch, const auto& test) {
  for (std::uint64_t at = run.begin; at < run.end;) {
    const std::uint64_t row = at / pitch;
    const std::uint64_t column = at % pitch;
    const std::uint64_t width = std::min(run.end - at, pitch - column);
    const std::uint64_t rows = width == pitch ? (run.end - at) / pitch : 1;
    if (!test(Rectangle{{row, row + rows}, {column, column + width}})) return false;
    at += rows * width;
  }
  return true;
}

/// A box may run over the grid's right edge and go on at the left, one row down.
bool all_rectangles_of_slice(const Box& slice, const auto& test) {
  return all_rectangles_of_run({slice.offset, slice.offset + slice.width}, slice.row_pitch,
                               [&](Rectangle top) {
                                 top.rows.end = top.rows.begin + slice.rows;
                                 return test(top);
                               });
}

}  // namespace detail

/// Calls `test(rectangle)` for rectangles that make up `box`, until one fails. There are at most
/// three for each slice if the box is contiguous or has the grid's pitch, and else for each row.
bool all_rectangles(const Box& box, std::uint64_t pitch, const auto& test) {
  if (pitch == flat && box.rows == 1 && box.slices == 1) {  // the usual case, with no division
    return box.width == 0 || test(Rectangle{{0, 1}, box.hull()});
  }
  const Box shape = box.flattened();
  for (std::uint64_t index = 0; index < shape.slices; ++index) {
    const Box slice = shape.moved(index * shape.slice_pitch);
    if (slice.rows > 1 && slice.row_pitch == pitch) {
      if (!detail::all_rectangles_of_slice(slice, test)) return false;
      continue;
    }
    for (std::uint64_t row = 0; row < slice.rows; ++row) {
      const std::uint64_t start = slice.offset + (row * slice.row_pitch);
      if (!detail::all_rectangles_of_run({start, start + slice.width}, pitch, test)) return false;
    }
  }
  return true;
}

void for_each_rectangle(const Box& box, std::uint64_t pitch, const auto& visit) {
  all_rectangles(box, pitch, [&](const Rectangle& each) { return visit(each), true; });
}

}  // namespace dataflow
