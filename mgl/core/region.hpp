// Sets of bytes as rectangles. A buffer is seen as rows of `pitch` bytes, so that a block of a
// matrix costs the same to track however many rows it has.
#pragma once

#include <mgl/scatter_handler.hpp>

#include <boost/container/static_vector.hpp>
#include <cstddef>
#include <utility>

#include "mgl/core/interval_map.hpp"

namespace MGL::detail {

/// The pitch of a buffer that is one long row.
inline constexpr std::size_t flat = Interval::unbounded;

struct Box {
  /// The box that takes in every other.
  static constexpr Box all() { return {{0, Interval::unbounded}, {0, Interval::unbounded}}; }

  [[nodiscard]] std::size_t bytes() const { return rows.size() * columns.size(); }
  [[nodiscard]] std::size_t first_byte(std::size_t pitch) const {
    return (rows.begin * pitch) + columns.begin;
  }
  [[nodiscard]] bool overlaps(const Box& other) const {
    return rows.overlaps(other.rows) && columns.overlaps(other.columns);
  }
  [[nodiscard]] bool contains(const Box& other) const {
    return rows.contains(other.rows) && columns.contains(other.columns);
  }
  bool operator==(const Box&) const = default;

  Interval rows;
  Interval columns;
};

/// Where the bytes of a buffer lie in some copy of them: at `row * pitch + column + shift`, modulo
/// 2^64. A `pitch` of zero stands for the buffer's own, whatever that is or becomes.
struct View {
  [[nodiscard]] std::size_t pitch_given(std::size_t buffer_pitch) const {
    return pitch != 0 ? pitch : buffer_pitch;
  }
  [[nodiscard]] std::size_t locate(const Box& box, std::size_t buffer_pitch) const {
    return box.first_byte(pitch_given(buffer_pitch)) + shift;
  }
  bool operator==(const View&) const = default;

  std::size_t pitch = 0;
  std::size_t shift = 0;
};

struct Piece {
  Box box;
  View view;
};

/// A run of bytes that lies at `local_offset` in its copy, as a segment in normal form.
constexpr Segment run_of(Interval bytes, std::size_t local_offset) {
  return {
      .global_offset = bytes.begin, .local_offset = local_offset, .size = bytes.end - bytes.begin};
}

/// The normal form, in which equal segments compare equal: either one run with no pitches, or a
/// rectangle with both.
Segment normalized(Segment segment);

/// From the first byte of a normal segment to its last, in the whole buffer and in the copy.
Interval global_span(const Segment& segment);
Interval local_span(const Segment& segment);

/// A normal segment as boxes. `pitch` must be the segment's, if it has one.
boost::container::static_vector<Piece, 3> pieces_of(const Segment& segment, std::size_t pitch);

/// A value for every byte of a buffer, stored as bands of rows that are cut into columns.
template <class T>
class RegionMap {
 public:
  explicit RegionMap(T everywhere = {}) : bands_(Band(std::move(everywhere))) {}

  /// Calls `visit(box, value)` for each cell's share of `box`, from left to right, then downwards.
  template <class Visit>
  void for_each(const Box& box, const Visit& visit) const {
    bands_.for_each(box.rows, [&](Interval rows, const Band& band) {
      band.for_each(box.columns,
                    [&](Interval columns, const T& value) { visit(Box{rows, columns}, value); });
    });
  }

  /// Calls `change(value)` for each cell within `box`.
  template <class Change>
  void update(const Box& box, const Change& change) {
    change_bands(box, [&](Band& band) { band.update(box.columns, change); });
  }

  void assign(const Box& box, const T& value) {
    change_bands(box, [&](Band& band) { band.join(box.columns) = value; });
  }

 private:
  using Band = IntervalMap<T>;

  template <class Change>
  void change_bands(const Box& box, const Change& change) {
    bands_.update(box.rows, change);
    if (--changes_until_compaction_ == 0) compact();
  }

  // Waits for more changes than there are cells before the next time, so it costs O(1) a change.
  void compact() {
    changes_until_compaction_ = least_changes;
    bands_.compact([&](Band& band) {
      band.compact([](const T&) {});
      changes_until_compaction_ += band.runs();
    });
  }

  static constexpr std::size_t least_changes = 256;

  IntervalMap<Band> bands_;
  std::size_t changes_until_compaction_ = least_changes;
};

}  // namespace MGL::detail
