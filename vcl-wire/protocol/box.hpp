#pragma once

#include <compare>
#include <cstdint>

namespace vcl {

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

  [[nodiscard]] std::uint64_t size() const { return width * rows * slices; }

  /// One past its last byte.
  [[nodiscard]] std::uint64_t end() const {
    return offset + (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width;
  }

  [[nodiscard]] bool contiguous() const { return end() - offset == size(); }

  /// Whether it has bytes, its rows ascend without overlap, and all lie below `limit`. The other
  /// functions may overflow on a box that fails this.
  [[nodiscard]] bool fits(std::uint64_t limit) const;

  [[nodiscard]] Box moved(std::uint64_t by) const {
    Box box = *this;
    box.offset += by;
    return box;
  }

  /// The same stream, as one row if it has no gaps.
  [[nodiscard]] Box simplified() const { return contiguous() ? linear(offset, size()) : *this; }

  /// The same shape without gaps, at `at`.
  [[nodiscard]] Box packed(std::uint64_t at = 0) const {
    return {at, width, rows, slices, width, width * rows};
  }

  /// The largest box whose stream starts at byte `position` of this one's and has at most `most`
  /// bytes. Boxes of one shape give pieces of one shape.
  [[nodiscard]] Box piece(std::uint64_t position, std::uint64_t most) const;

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

}  // namespace vcl
