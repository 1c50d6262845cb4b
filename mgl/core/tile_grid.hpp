#pragma once

#include <mgl/handlers.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "mgl/core/cut.hpp"
#include "mgl/core/storage.hpp"

namespace MGL::detail {

constexpr std::size_t divide_up(std::size_t a, std::size_t b) {
  return (a / b) + (a % b != 0 ? 1 : 0);
}

/// The geometry of the built-in handlers: a matrix cut into blocks. Stripes are one column of
/// blocks, and the runs of a vector are one row. A volume is a matrix whose *cells* are its rows.
/// A ring is a line with a frame, which stands for the cells at the other end.
class TileGrid {
 public:
  using Area = std::array<Range, 2>;  ///< In cells along the two axes, frames included.

  struct Part {
    Tile tile;
    Area share;
    Area held;
    std::size_t pitch = 0;  ///< Cells in a row of its tile.
    Grid grid;
    std::vector<Boundary> boundaries;
  };

  /// Throws ERROR_SCATTER if `tiling` makes no sense.
  static void check(const Tiling& tiling, int dimensions);

  /// `tiling` must have passed check(), and name its number of parts. With `ends` they are stripes
  /// or runs that end at those units().
  TileGrid(Tiling tiling, int dimensions, std::vector<std::size_t> ends = {});

  /// Into how many pieces it can be cut at most: as stripes or runs, and across them.
  [[nodiscard]] std::array<std::size_t, 2> units() const;

  [[nodiscard]] const Tiling& tiling() const { return tiling_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  /// Throws ERROR_RANGE.
  [[nodiscard]] const Part& part(int index) const;

  /// `area` must not cross an end of a ring.
  [[nodiscard]] Segment segment(const Part& part, const Area& area) const;
  [[nodiscard]] std::size_t size_of(const Part& part) const {
    return part.pitch * part.held[1].size() * cell_;
  }
  /// What it holds, but for what comes from the other end of a ring.
  [[nodiscard]] Area unwrapped(const Part& part) const;
  [[nodiscard]] std::optional<Divisible::Stripe> stripe(const Part& part) const;
  /// For the time step that comes `steps` after an exchange.
  [[nodiscard]] Overlap overlap(const Part& part, std::size_t steps) const;

 private:
  using Pair = std::array<std::size_t, 2>;

  struct Axis {
    /// What is not border.
    [[nodiscard]] Range inner() const;
    [[nodiscard]] std::size_t most_parts() const;
    [[nodiscard]] Range share(std::size_t index, std::size_t parts) const;

    /// The cell of the data that one of the axis stands for.
    [[nodiscard]] std::size_t wrapped(std::size_t cell) const;

    std::size_t length;
    std::size_t border;  ///< The width of its frame.
    std::size_t multiple;
    bool is_ring = false;
    std::vector<std::size_t> ends;  ///< Of its shares, in multiples, unless they are even.
  };

  [[nodiscard]] Axis axis_for(std::size_t index) const;
  [[nodiscard]] Pair choose_blocks() const;
  void add_wrapped_boundaries(Part& part) const;
  [[nodiscard]] Part make_part(const Pair& place) const;
  [[nodiscard]] std::vector<Boundary> boundaries_of(const Part& part, const Pair& place) const;
  /// The part's share, and the halo that it needs `steps` after an exchange, within `limits`.
  [[nodiscard]] Area with_halo(const Part& part, std::size_t steps, const Area& limits) const;
  [[nodiscard]] Area inner() const { return {axes_[0].inner(), axes_[1].inner()}; }

  Tiling tiling_;
  int dimensions_;
  std::size_t cell_;   // in bytes
  std::size_t pitch_;  // in cells
  std::array<Axis, 2> axes_;
  Pair blocks_{1, 1};
  std::vector<Part> parts_;
};

}  // namespace MGL::detail
