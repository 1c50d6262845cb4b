#pragma once

#include <boost/thread/synchronized_value.hpp>
#include <mgl/handlers.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "mgl/core/cut.hpp"
#include "mgl/core/partition.hpp"
#include "mgl/core/tile_grid.hpp"

namespace MGL::detail {

/// One time step of a TileGrid, as a handler.
class TileHandler final : public ScatterHandler {
 public:
  TileHandler(const TileGrid& grid, std::size_t step)
      : ScatterHandler(static_cast<int>(grid.parts().size())), grid_(grid), step_(step) {}

  [[nodiscard]] std::size_t GetSubTaskSize(int part) const override {
    return grid_.size_of(grid_.part(part));
  }
  [[nodiscard]] Grid GetSubTaskGlobalDim(int part) const override { return grid_.part(part).grid; }
  [[nodiscard]] Segment GetReadSegment(int part) const override {
    return grid_.segment(grid_.part(part), grid_.unwrapped(grid_.part(part)));
  }
  [[nodiscard]] Segment GetWriteSegment(int part) const override {
    return grid_.segment(grid_.part(part), grid_.part(part).share);
  }
  [[nodiscard]] int GetNumBoundaries(int part) const override {
    return static_cast<int>(grid_.part(part).boundaries.size());
  }
  [[nodiscard]] Boundary GetBoundary(int part, int index) const override;
  [[nodiscard]] std::optional<Overlap> GetOverlap(int part) const override {
    if (grid_.tiling().exchange_every == 1) return std::nullopt;
    return grid_.overlap(grid_.part(part), step_);
  }

 private:
  const TileGrid& grid_;
  std::size_t step_;
};

/// What the copies of a built-in handler share. Thread-safe.
class Tiles {
 public:
  enum class Field : std::uint8_t {
    origin = 0,
    size = 3,
    pitch = 6
  };  ///< The first two by dimension.

  /// `tiling` must have passed TileGrid::check(). It is first cut into `parts` even parts.
  Tiles(Tiling tiling, int dimensions, int parts);

  /// Returns the first cut, and forbids repartitioning from now on.
  [[nodiscard]] const TileGrid& pin() const;
  [[nodiscard]] int exchange_every() const { return grid_.tiling().exchange_every; }

  /// The partition of a buffer's slice that starts at `offset`. A loop gets the same one each time.
  [[nodiscard]] std::shared_ptr<const Partition> partition(std::size_t step,
                                                           std::size_t offset) const;
  [[nodiscard]] const ValueArgument& values(Field field, std::size_t dimension = 0) const {
    return values_.at(static_cast<std::size_t>(field) + dimension);
  }

 private:
  TileGrid grid_;
  std::shared_ptr<const Divisible> divisible_;  // null if the first cut is the only one
  std::array<ValueArgument, 7> values_;
  using Known = std::map<std::pair<std::size_t, std::size_t>, std::shared_ptr<const Partition>>;
  mutable boost::synchronized_value<Known, std::mutex> known_;  // by time step and offset
};

}  // namespace MGL::detail
