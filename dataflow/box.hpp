#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

#include "dataflow/range.hpp"

namespace dataflow {

/// Equal rows of bytes at regular steps in linear memory. Every transfer is of one box, whether of
/// a buffer, an image or host memory. Its *stream* is its rows laid end to end.
struct Box {
  std::uint64_t offset = 0;
  std::uint64_t width = 0;
  std::uint64_t rows = 1;
  std::uint64_t slices = 1;
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;

  static constexpr Box linear(std::uint64_t offset, std::uint64_t size) {
    return {offset, size, 1, 1, size, size};
  }
  static constexpr Box of(Range range) { return linear(range.begin, range.size()); }
  static constexpr Box strided(std::uint64_t offset, std::uint64_t width, std::uint64_t rows,
                               std::uint64_t pitch) {
    return rows == 1 ? linear(offset, width) : Box{offset, width, rows, 1, pitch, pitch * rows};
  }

  [[nodiscard]] std::uint64_t size() const { return width * rows * slices; }

  /// One past its last byte.
  [[nodiscard]] std::uint64_t end() const {
    return offset + (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width;
  }

  [[nodiscard]] Range hull() const { return {offset, end()}; }
  [[nodiscard]] bool contiguous() const { return end() - offset == size(); }

  /// Whether it has bytes, its rows ascend without overlap, and all lie below `limit`. The other
  /// functions may overflow on a box that fails this.
  [[nodiscard]] bool fits(std::uint64_t limit) const {
    if (width == 0 || rows == 0 || slices == 0 || offset > limit) return false;
    const std::uint64_t room = limit - offset;
    std::uint64_t reach = width;
    const auto repeat = [&](std::uint64_t count, std::uint64_t pitch) {
      if (count == 1) return true;
      if (pitch < reach || count - 1 > (room - reach) / pitch) return false;
      reach += (count - 1) * pitch;
      return true;
    };
    return width <= room && repeat(rows, row_pitch) && repeat(slices, slice_pitch);
  }

  [[nodiscard]] Box moved(std::uint64_t by) const {
    Box box = *this;
    box.offset += by;
    return box;
  }

  /// The same stream, as one row if it has no gaps.
  [[nodiscard]] Box simplified() const { return contiguous() ? linear(offset, size()) : *this; }

  /// The same stream, in as few dimensions as it can have.
  [[nodiscard]] Box flattened() const {
    if (contiguous()) return linear(offset, size());
    if (rows == 1 || width == row_pitch) return strided(offset, width * rows, slices, slice_pitch);
    const bool even = slices == 1 || slice_pitch == rows * row_pitch;
    return even ? strided(offset, width, rows * slices, row_pitch) : *this;
  }

  /// The same shape without gaps, at `at`.
  [[nodiscard]] Box packed(std::uint64_t at = 0) const {
    return {at, width, rows, slices, width, width * rows};
  }

  /// The largest box whose stream starts at byte `position` of this one's and has at most `most`
  /// bytes. Boxes of one shape give pieces of one shape.
  [[nodiscard]] Box piece(std::uint64_t position, std::uint64_t most) const {
    const std::uint64_t column = position % width;
    const std::uint64_t row = position / width % rows;
    const std::uint64_t slice = position / width / rows;

    Box result = moved(slice * slice_pitch + row * row_pitch + column);
    if (column != 0 || most < width) return linear(result.offset, std::min(width - column, most));
    if (row != 0 || most < width * rows) {
      result.rows = std::min(rows - row, most / width);
      result.slices = 1;
    } else {
      result.slices = std::min(slices - slice, most / (width * rows));
    }
    return result;
  }

  /// How many of its bytes lie below `address`. For one of its own, that is its place in the
  /// stream.
  [[nodiscard]] std::uint64_t bytes_below(std::uint64_t address) const {
    std::uint64_t left = std::max(address, offset) - offset;
    const std::uint64_t slice = slices > 1 ? std::min(left / slice_pitch, slices - 1) : 0;
    left -= slice * slice_pitch;
    const std::uint64_t row = rows > 1 ? std::min(left / row_pitch, rows - 1) : 0;
    return (((slice * rows) + row) * width) + std::min(left - (row * row_pitch), width);
  }

  /// Covers `count` bytes of the stream from `position` with at most five calls of
  /// `visit(piece, its position)`.
  template <class Visit>
  void for_each_piece(std::uint64_t position, std::uint64_t count, Visit visit) const {
    for (const std::uint64_t stop = position + count; position < stop;) {
      const Box next = piece(position, stop - position);
      visit(next, position);
      position += next.size();
    }
  }

  /// Calls `visit(offset)` for each row, in the stream's order.
  template <class Visit>
  void for_each_row(Visit visit) const {
    for (std::uint64_t slice = 0; slice < slices; ++slice) {
      for (std::uint64_t row = 0; row < rows; ++row) {
        visit(offset + slice * slice_pitch + row * row_pitch);
      }
    }
  }

  /// Calls `visit(offset, bytes so far, size)` for each row or part of one that holds some of
  /// `count` bytes of the stream from `position`.
  template <class Visit>
  void for_each_run(std::uint64_t position, std::uint64_t count, Visit visit) const {
    std::uint64_t done = 0;
    for_each_piece(position, count, [&](const Box& part, std::uint64_t) {
      part.for_each_row([&](std::uint64_t start) {
        visit(start, done, part.width);
        done += part.width;
      });
    });
  }

  friend auto operator<=>(const Box&, const Box&) = default;
  void serialize(auto& archive) { archive(offset, width, rows, slices, row_pitch, slice_pitch); }
};

}  // namespace dataflow
