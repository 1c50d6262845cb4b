// Which bytes of a buffer a device holds, and where. A partition gives each of its parts a Layout.
#pragma once

#include <boost/container/static_vector.hpp>
#include <vector>

#include "dataflow/rectangle.hpp"

namespace dataflow {

/// Where the bytes of a buffer lie in some copy of them. The byte in a given row and column of the
/// buffer's grid is at `row * local_pitch + column + shift`, modulo 2^64. With no pitches, every
/// byte is only moved by `shift`.
struct View {
  /// `box` must be a rectangle of the grid, or lie in one of its rows.
  [[nodiscard]] Box locate(Box box) const;
  auto operator<=>(const View&) const = default;

  std::uint64_t global_pitch = 0;
  std::uint64_t local_pitch = 0;
  std::uint64_t shift = 0;
};

/// Some bytes of a buffer, and their place in a copy.
struct Piece {
  Box box;
  View view;
};

/// `rows` runs of `size` bytes, in the whole buffer and in a copy. In *normal form* it is either
/// one run with no pitches or a rectangle with both, so that equal segments compare equal.
struct Segment {
  /// The run `bytes`, at the start of its copy.
  static constexpr Segment of(Range bytes) { return {bytes.begin, 0, bytes.size()}; }

  /// A pitch of 0 stands for `size`. The other functions need this form.
  [[nodiscard]] Segment normalized() const;
  [[nodiscard]] Box global() const { return Box::strided(global_offset, size, rows, global_pitch); }
  [[nodiscard]] Box local() const { return Box::strided(local_offset, size, rows, local_pitch); }
  [[nodiscard]] boost::container::static_vector<Piece, 2> pieces() const;
  /// Whether it has all the bytes of `inner`, in the same places. Their pitches must not differ.
  [[nodiscard]] bool contains(const Segment& inner) const;
  auto operator<=>(const Segment&) const = default;

  std::uint64_t global_offset = 0;
  std::uint64_t local_offset = 0;
  std::uint64_t size = 0;
  std::uint64_t rows = 1;
  std::uint64_t global_pitch = 0;
  std::uint64_t local_pitch = 0;
};

/// The bytes of a buffer that one allocation holds. Commands that name equal layouts share it.
struct Layout {
  /// The layout of a whole buffer, or of one range of it.
  static Layout of(Range bytes) { return {bytes.size(), Segment::of(bytes), Segment::of(bytes)}; }

  template <class Visit>
  void for_each_read(const Visit& visit) const {
    visit(read);
    for (const Segment& boundary : boundaries) visit(boundary);
  }

  template <class Visit>
  void for_each_segment(const Visit& visit) const {
    for_each_read(visit);
    if (write != read) visit(write);
  }

  /// Whether it reads anything but what it writes.
  [[nodiscard]] bool has_halo() const { return read != write || !boundaries.empty(); }

  auto operator<=>(const Layout&) const = default;

  std::uint64_t size = 0;
  Segment read;
  Segment write;
  std::vector<Segment> boundaries;  ///< Only those that `read` leaves out.
};

}  // namespace dataflow
