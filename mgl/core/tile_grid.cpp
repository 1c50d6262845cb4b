#include "mgl/core/tile_grid.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

#include <algorithm>
#include <utility>

#include "mgl/core/partition.hpp"

namespace MGL::detail {
namespace {

Range widened(Range interval, std::size_t by, Range limits) {
  return {interval.begin - std::min(by, interval.begin - limits.begin),
          interval.end + std::min(by, limits.end - interval.end)};
}

}  // namespace

void TileGrid::check(const Tiling& tiling) {
  const auto require = [](bool holds, std::string_view what) {
    if (!holds) throw Error(ERROR_SCATTER, fmt::format("a scatter handler needs {}", what));
  };
  require(tiling.element_size != 0, "the size of an element");
  require(tiling.parts >= 0 && tiling.parts <= most_parts,
          fmt::format("from 0 to {} parts, not {}", most_parts, tiling.parts));
  require(tiling.sizing >= SIZE_AUTOMATICALLY && tiling.sizing <= SIZE_FREELY, "a known sizing");
  require(tiling.columns >= 0, "a number of columns that is not negative");
  require(tiling.exchange_every >= 1, "an exchange_every of at least 1");
  require(tiling.row_alignment != 0 && tiling.multiple[0] != 0 && tiling.multiple[1] != 0,
          "a row_alignment and multiples of at least 1");
  require(tiling.pitch >= tiling.width, "a pitch that is no less than the width");
  require(std::max(tiling.pitch, tiling.row_alignment) <=
              most_bytes / tiling.element_size / std::max<std::size_t>(tiling.height, 1),
          "a matrix that fits the address space");
  require(tiling.halo <= most_bytes / static_cast<std::size_t>(tiling.exchange_every),
          "a halo that fits the address space");
}

TileGrid::TileGrid(Tiling tiling, bool linear, std::vector<std::size_t> ends)
    : tiling_(std::move(tiling)),
      linear_(linear),
      axes_{{{tiling_.width, tiling_.border, tiling_.multiple[0]},
             {tiling_.height, linear ? 0 : tiling_.border, tiling_.multiple[1]}}} {
  if (ends.empty()) {
    blocks_ = choose_blocks();
  } else {
    const std::size_t along = linear ? 0 : 1;
    blocks_[along] = ends.size();
    axes_[along].ends = std::move(ends);
  }
  for (std::size_t y = 0; y < blocks_[1]; ++y) {
    for (std::size_t x = 0; x < blocks_[0]; ++x) parts_.push_back(make_part({x, y}));
  }
}

std::array<std::size_t, 2> TileGrid::units() const {
  if (linear_) return {axes_[0].most_parts(), 1};
  return {axes_[1].most_parts(), tiling_.columns == 1 ? 1 : axes_[0].most_parts()};
}

Range TileGrid::Axis::inner() const {
  return border < divide_up(length, 2) ? Range{border, length - border} : Range{};
}

std::size_t TileGrid::Axis::most_parts() const {
  return std::max<std::size_t>(divide_up(inner().size(), multiple), 1);
}

Range TileGrid::Axis::share(std::size_t index, std::size_t parts) const {
  const std::size_t units = most_parts();
  const auto start = [&](std::size_t part) {
    const std::size_t even = (part * (units / parts)) + std::min(part, units % parts);
    const std::size_t unit = ends.empty() || part == 0 ? even : ends[part - 1];
    return part == parts ? inner().end : inner().begin + (unit * multiple);
  };
  return {start(index), start(index + 1)};
}

// As many blocks as the matrix can fill, up to the number asked for, with the shortest cuts.
TileGrid::Pair TileGrid::choose_blocks() const {
  const auto parts = static_cast<std::size_t>(tiling_.parts);
  const auto columns = static_cast<std::size_t>(tiling_.columns);
  const auto rank = [&](const Pair& blocks) {
    const std::size_t cuts = (blocks[0] * axes_[1].length) + (blocks[1] * axes_[0].length);
    return std::pair(parts - (blocks[0] * blocks[1]), cuts);
  };
  const std::size_t widest =
      std::min({parts, axes_[0].most_parts(), columns != 0 ? columns : parts});
  Pair best{};
  for (std::size_t across = columns != 0 ? widest : 1; across <= widest; ++across) {
    const Pair blocks{across, std::min(parts / across, axes_[1].most_parts())};
    if (rank(blocks) < rank(best)) best = blocks;
  }
  return best;
}

TileGrid::Part TileGrid::make_part(const Pair& place) const {
  Part part{.share = {axes_[0].share(place[0], blocks_[0]), axes_[1].share(place[1], blocks_[1])}};
  const Area reach = with_halo(part, 0, {{{0, tiling_.width}, {0, tiling_.height}}});
  Tile& tile = part.tile;
  Pair computed{};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const auto& [length, border, multiple, ends] = axes_[axis];
    const Range share = part.share[axis];
    const Range framed = widened(share, border, {0, length});
    const Range held{std::min(framed.begin, reach[axis].begin),
                     std::max(framed.end, reach[axis].end)};
    part.held[axis] = held;
    tile.origin[axis] = held.begin;
    tile.size[axis] = held.size();
    tile.share_origin[axis] = share.begin;
    tile.share_size[axis] = share.size();
    computed[axis] = share.empty() ? 0 : held.size() - (2 * border);
  }
  const std::size_t row = tile.size[0] == tiling_.width ? tiling_.pitch : tile.size[0];
  tile.pitch = divide_up(row, tiling_.row_alignment) * tiling_.row_alignment;
  if (tiling_.grid) {
    part.grid = tiling_.grid(computed[0], computed[1]);
  } else {
    part.grid = linear_ ? Grid(computed[0]) : Grid(computed[0], computed[1]);
  }
  part.boundaries = boundaries_of(part, place);
  return part;
}

std::vector<Boundary> TileGrid::boundaries_of(const Part& part, const Pair& place) const {
  const Area halo = with_halo(part, 0, inner());
  const auto thirds = [&](std::size_t axis) {
    const Range share = part.share[axis];
    return std::array{Range{halo[axis].begin, share.begin}, share,
                      Range{share.end, halo[axis].end}};
  };
  std::vector<Boundary> boundaries;
  for (std::size_t y = 0; y < 3; ++y) {
    for (std::size_t x = 0; x < 3; ++x) {
      const Area side{thirds(0)[x], thirds(1)[y]};
      if (side == part.share || side[0].empty() || side[1].empty()) continue;
      const std::size_t neighbour = ((place[1] + y - 1) * blocks_[0]) + place[0] + x - 1;
      boundaries.push_back({segment(part, side), static_cast<int>(neighbour)});
    }
  }
  return boundaries;
}

TileGrid::Area TileGrid::with_halo(const Part& part, std::size_t steps, const Area& limits) const {
  const std::size_t depth =
      tiling_.halo * (static_cast<std::size_t>(tiling_.exchange_every) - steps);
  return {widened(part.share[0], depth, limits[0]), widened(part.share[1], depth, limits[1])};
}

const TileGrid::Part& TileGrid::part(int index) const {
  if (index < 0 || std::cmp_greater_equal(index, parts_.size())) {
    throw Error(ERROR_RANGE, fmt::format("there is no sub-task {} among {}", index, parts_.size()));
  }
  return parts_[static_cast<std::size_t>(index)];
}

Segment TileGrid::segment(const Part& part, const Area& area) const {
  const std::size_t element = tiling_.element_size;
  const auto [x, y] = area;
  const Tile& tile = part.tile;
  return {.global_offset = ((y.begin * tiling_.pitch) + x.begin) * element,
          .local_offset =
              (((y.begin - tile.origin[1]) * tile.pitch) + x.begin - tile.origin[0]) * element,
          .size = x.size() * element,
          .rows = y.size(),
          .global_pitch = linear_ ? 0 : tiling_.pitch * element,
          .local_pitch = linear_ ? 0 : tile.pitch * element};
}

Overlap TileGrid::overlap(const Part& part, std::size_t steps) const {
  return {.needs = segment(part, with_halo(part, steps, part.held)),
          .computes = segment(part, with_halo(part, steps + 1, inner()))};
}

}  // namespace MGL::detail
