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

/// Calls `visit(side, its place from 0 to 2 along each axis)` for what `outer` has around `core`.
void for_each_side(const TileGrid::Area& core, const TileGrid::Area& outer, const auto& visit) {
  const auto thirds = [&](std::size_t axis) {
    return std::array{Range{outer[axis].begin, core[axis].begin}, core[axis],
                      Range{core[axis].end, outer[axis].end}};
  };
  for (std::size_t y = 0; y < 3; ++y) {
    for (std::size_t x = 0; x < 3; ++x) {
      const TileGrid::Area side{thirds(0)[x], thirds(1)[y]};
      if (side != core && !side[0].empty() && !side[1].empty()) visit(side, {x, y});
    }
  }
}

}  // namespace

void TileGrid::check(const Tiling& tiling, int dimensions) {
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
              most_bytes / tiling.element_size / std::max<std::size_t>(tiling.height, 1) /
                  std::max<std::size_t>(tiling.depth, 1),
          "a matrix that fits the address space");
  require(tiling.halo <= most_bytes / static_cast<std::size_t>(tiling.exchange_every),
          "a halo that fits the address space");
  require(dimensions == 3 || tiling.depth == 1, "a depth of 1, unless it is a VolumeScatter");
  require(dimensions < 3 || (!tiling.grid && tiling.row_alignment == 1),
          "no grid and no row_alignment for a volume");
  const std::array lengths{tiling.width, tiling.height, tiling.depth};
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (!tiling.periodic.at(axis)) continue;
    require(std::cmp_less(axis, dimensions),
            "to be periodic only along the dimensions that it has");
    require(tiling.exchange_every == 1, "an exchange_every of 1 to be periodic");
    require(std::max({tiling.halo, tiling.border, std::size_t{1}}) <= lengths.at(axis),
            "a ring that is no shorter than its halo");
  }
}

TileGrid::TileGrid(Tiling tiling, int dimensions, std::vector<std::size_t> ends)
    : tiling_(std::move(tiling)),
      dimensions_(dimensions),
      cell_(tiling_.element_size * (dimensions == 3 ? tiling_.pitch : 1)),
      pitch_(dimensions == 3 ? tiling_.height : tiling_.pitch),
      axes_{axis_for(0), axis_for(1)} {
  if (ends.empty()) {
    blocks_ = choose_blocks();
  } else {
    const std::size_t along = dimensions == 1 ? 0 : 1;
    blocks_[along] = ends.size();
    axes_[along].ends = std::move(ends);
  }
  for (std::size_t y = 0; y < blocks_[1]; ++y) {
    for (std::size_t x = 0; x < blocks_[0]; ++x) parts_.push_back(make_part({x, y}));
  }
}

TileGrid::Axis TileGrid::axis_for(std::size_t index) const {
  const std::size_t dimension = dimensions_ == 3 ? index + 1 : index;
  const std::size_t length = std::array{tiling_.width, tiling_.height, tiling_.depth}.at(dimension);
  const std::size_t multiple = tiling_.multiple.at(index);
  if (!tiling_.periodic.at(dimension)) {
    return {length, std::cmp_less(dimension, dimensions_) ? tiling_.border : 0, multiple};
  }
  const std::size_t frame = std::max(tiling_.halo, tiling_.border);
  return {length + (2 * frame), frame, multiple, true};
}

std::size_t TileGrid::Axis::wrapped(std::size_t cell) const {
  return is_ring ? (cell + inner().size() - border) % inner().size() : cell;
}

std::array<std::size_t, 2> TileGrid::units() const {
  if (dimensions_ == 1) return {axes_[0].most_parts(), 1};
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
  const Area reach = with_halo(part, 0, {{{0, axes_[0].length}, {0, axes_[1].length}}});
  Tile& tile = part.tile;
  Pair computed{};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const Axis& line = axes_[axis];
    const Range share = part.share[axis];
    const Range framed = widened(share, line.border, {0, line.length});
    const Range held{std::min(framed.begin, reach[axis].begin),
                     std::max(framed.end, reach[axis].end)};
    part.held[axis] = held;
    const std::size_t dimension = dimensions_ == 3 ? axis + 1 : axis;
    tile.origin.at(dimension) = line.wrapped(held.begin);
    tile.size.at(dimension) = held.size();
    tile.share_origin.at(dimension) = line.wrapped(share.begin);
    tile.share_size.at(dimension) = share.size();
    computed[axis] = share.empty() ? 0 : held.size() - (2 * std::min(line.border, tiling_.border));
  }
  const std::size_t width = part.held[0].size();
  const std::size_t row = width == axes_[0].length && !axes_[0].is_ring ? pitch_ : width;
  tile.pitch = part.pitch = divide_up(row, tiling_.row_alignment) * tiling_.row_alignment;
  if (dimensions_ == 3) {
    const Range along_x = Axis{tiling_.width, tiling_.periodic[0] ? 0 : tiling_.border, 1}.inner();
    tile.size[0] = tiling_.width;
    tile.share_origin[0] = along_x.begin;
    tile.share_size[0] = along_x.size();
    tile.pitch = tiling_.pitch;
    part.grid = Grid(along_x.size(), computed[0], computed[1]);
  } else if (tiling_.grid) {
    part.grid = tiling_.grid(computed[0], computed[1]);
  } else {
    part.grid = dimensions_ == 1 ? Grid(computed[0]) : Grid(computed[0], computed[1]);
  }
  part.boundaries = boundaries_of(part, place);
  add_wrapped_boundaries(part);
  return part;
}

TileGrid::Area TileGrid::unwrapped(const Part& part) const {
  Area area = part.held;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (axes_[axis].is_ring)
      area[axis] = widened(part.share[axis], axes_[axis].border, axes_[axis].inner());
  }
  return area;
}

void TileGrid::add_wrapped_boundaries(Part& part) const {
  const Area core = unwrapped(part);
  for_each_side(core, part.held, [&](const Area& side, const Pair& /*place*/) {
    part.boundaries.push_back({segment(part, side)});
  });
}

std::optional<Divisible::Stripe> TileGrid::stripe(const Part& part) const {
  if (tiling_.grid || axes_[0].is_ring || axes_[1].is_ring) return std::nullopt;
  const std::size_t axis = dimensions_ == 1 ? 0 : 1;
  const std::size_t unit = cell_ * (dimensions_ == 1 ? 1 : part.pitch);
  const auto [begin, end] = part.share[axis];
  return {{{begin - tiling_.border, end - tiling_.border},
           {part.held[axis].begin * unit, part.held[axis].end * unit}}};
}

std::vector<Boundary> TileGrid::boundaries_of(const Part& part, const Pair& place) const {
  std::vector<Boundary> boundaries;
  for_each_side(part.share, with_halo(part, 0, inner()), [&](const Area& side, const Pair& at) {
    const std::size_t neighbour = ((place[1] + at[1] - 1) * blocks_[0]) + place[0] + at[0] - 1;
    boundaries.push_back({segment(part, side), static_cast<int>(neighbour)});
  });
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
  const auto [x, y] = area;
  return {
      .global_offset = ((axes_[1].wrapped(y.begin) * pitch_) + axes_[0].wrapped(x.begin)) * cell_,
      .local_offset =
          (((y.begin - part.held[1].begin) * part.pitch) + x.begin - part.held[0].begin) * cell_,
      .size = x.size() * cell_,
      .rows = y.size(),
      .global_pitch = dimensions_ == 1 ? 0 : pitch_ * cell_,
      .local_pitch = dimensions_ == 1 ? 0 : part.pitch * cell_};
}

Overlap TileGrid::overlap(const Part& part, std::size_t steps) const {
  return {.needs = segment(part, with_halo(part, steps, part.held)),
          .computes = segment(part, with_halo(part, steps + 1, inner()))};
}

}  // namespace MGL::detail
