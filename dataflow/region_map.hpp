#pragma once

#include <optional>

#include "dataflow/range_map.hpp"
#include "dataflow/rectangle.hpp"

namespace dataflow {

/// A value for every byte of some memory, stored as *cells*: bands of rows, each cut into columns.
/// It takes on the pitch of the boxes that it is given, so a column costs as little as a run. While
/// all bytes have one value it is only that value, and allocates nothing.
template <class T>
class RegionMap {
 public:
  explicit RegionMap(std::uint64_t size = Range::unbounded) : size_(size) {}

  [[nodiscard]] Box whole() const { return Box::linear(0, size_); }
  [[nodiscard]] std::uint64_t pitch() const { return pitch_; }
  /// The value of all bytes, or null if it has several cells.
  [[nodiscard]] const T* uniform() const { return bands_ ? nullptr : &uniform_; }

  /// Calls `test(box, value)` for each cell's share of `box`, until one fails. Cells come from left
  /// to right, then downwards.
  template <class Test>
  [[nodiscard]] bool all_of(const Box& box, const Test& test) const {
    if (!bands_) return box.width == 0 || test(box, uniform_);
    return all_rectangles(box, pitch_, [&](const Rectangle& wanted) {
      return bands_->all_of(wanted.rows, [&](Range rows, const Band& band) {
        return band.all_of(wanted.columns, [&](Range columns, const T& value) {
          return test(Rectangle{rows, columns}.box(pitch_), value);
        });
      });
    });
  }

  template <class Visit>
  void for_each(const Box& box, const Visit& visit) const {
    std::ignore =
        all_of(box, [&](const Box& at, const T& value) { return visit(at, value), true; });
  }

  /// Calls `change(value)` for each cell within `box`.
  template <class Change>
  void update(const Box& box, const Change& change) {
    if (!bands_ && covers_all(box)) return change(uniform_);
    change_bands(box, [&](Band& band, Range columns) {
      band.update(columns, [&](T& value) {
        change(value);
        ++changes_;
      });
    });
  }

  /// The same for a change that does not depend on the old value, so that cells can be joined.
  template <class Change>
  void overwrite(const Box& box, const Change& change) {
    if (covers_all(box)) {
      become_uniform();
      return change(uniform_);
    }
    change_bands(box, [&](Band& band, Range columns) { change(band.join(columns)); });
  }

  /// Takes on the pitch of `box`, unless that costs more than going through its rows one by one.
  /// Returns whether the box is now few rectangles.
  bool align(const Box& box) {
    const Box shape = box.flattened();
    if (shape.rows == 1 || shape.row_pitch == pitch_ || !bands_) return true;
    std::uint64_t cost = 0;
    const std::uint64_t budget = (2 * shape.rows * shape.slices) + least_changes;
    const bool cheap = all_of(whole(), [&](const Box& cell, const T&) {
      cost += cell.contiguous() ? 1 : cell.rows;
      return cost <= budget;
    });
    if (cheap) regrid(shape.row_pitch);
    return cheap;
  }

  /// Calls `tidy(value)` for every cell, and joins those that are then equal.
  template <class Tidy>
  void compact(const Tidy& tidy) {
    changes_ = cells_left_ = 0;
    if (!bands_) return tidy(uniform_);
    bands_->compact([&](Band& band) { band.compact(tidy); });
    const T* first = nullptr;
    const bool same = all_of(whole(), [&](const Box&, const T& value) {
      return first == nullptr ? (first = &value, true) : *first == value;
    });
    if (!same) {
      cells_left_ = cells();
    } else if (first != nullptr) {
      uniform_ = *first;
      become_uniform();
    }
  }

  /// Compacts once it has had more changes than it had cells, which costs O(1) for each change.
  template <class Tidy>
  void compact_if_due(const Tidy& tidy) {
    if (changes_ > cells_left_ + least_changes) compact(tidy);
  }

  [[nodiscard]] std::size_t cells() const {
    if (!bands_) return 1;
    std::size_t count = 0;
    bands_->for_each({0, Range::unbounded}, [&](Range, const Band& band) { count += band.runs(); });
    return count;
  }

 private:
  using Band = RangeMap<T>;
  static constexpr std::size_t least_changes = 64;

  [[nodiscard]] bool covers_all(const Box& box) const {
    return box.offset == 0 && box.size() == size_;
  }

  void become_uniform() {
    bands_.reset();
    pitch_ = flat;
  }

  void regrid(std::uint64_t pitch) {
    RangeMap<Band> bands;
    for_each(whole(), [&](const Box& cell, const T& value) {
      for_each_rectangle(cell, pitch, [&](const Rectangle& part) {
        bands.update(part.rows, [&](Band& band) { band.join(part.columns) = value; });
      });
    });
    bands_ = std::move(bands);
    uniform_ = {};
    pitch_ = pitch;
  }

  template <class Change>
  void change_bands(const Box& box, const Change& change) {
    if (box.width == 0) return;
    if (bands_) {
      align(box);
    } else {
      regrid(box.contiguous() ? flat : box.flattened().row_pitch);
    }
    for_each_rectangle(box, pitch_, [&](const Rectangle& part) {
      bands_->update(part.rows, [&](Band& band) {
        change(band, part.columns);
        ++changes_;
      });
    });
  }

  std::uint64_t size_;
  std::uint64_t pitch_ = flat;
  T uniform_{};
  std::optional<RangeMap<Band>> bands_;
  std::size_t changes_ = 0;     // since the last compaction
  std::size_t cells_left_ = 0;  // by that
};

}  // namespace dataflow
