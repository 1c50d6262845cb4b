#include <fmt/core.h>
#include <mgl/context.hpp>
#include <mgl/handlers.hpp>

#include <algorithm>
#include <limits>
#include <thread>
#include <utility>

#include "mgl/core/partition.hpp"
#include "mgl/core/tile_grid.hpp"

namespace MGL {

using namespace detail;

namespace {

int default_parts(const Tiling& tiling) {
  const std::vector<DeviceInfo> devices = Context::GetDevices();
  if (devices.empty()) return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
  for (const DeviceInfo& device : devices) {
    // A source and a target must fit with their halos, and leave room for smaller buffers.
    room = std::min({room, device.max_allocation / 8 * 7, device.memory / 5 * 2});
  }
  const std::size_t bytes = tiling.pitch * tiling.height * tiling.element_size;
  const std::size_t rounds =
      divide_up(divide_up(bytes, std::max<std::uint64_t>(room, 1)), devices.size());
  return static_cast<int>(
      std::min<std::size_t>(std::max<std::size_t>(rounds, 1) * devices.size(), most_parts));
}

std::size_t axis_of(int dimension) {
  if (dimension != 0 && dimension != 1) {
    throw Error(ERROR_RANGE, fmt::format("a tile has dimensions 0 and 1, not {}", dimension));
  }
  return static_cast<std::size_t>(dimension);
}

template <class Get>
TypedArgument<std::size_t> per_tile(const TileGrid& tiles, const Get& get) {
  std::vector<std::size_t> values;
  values.reserve(tiles.parts().size());
  for (const TileGrid::Part& part : tiles.parts()) values.push_back(get(part.tile));
  return PerPart(values);
}

}  // namespace

TiledScatter::TiledScatter(Tiling tiling, Cut cut) {
  if (tiling.pitch == 0) tiling.pitch = tiling.width;
  if (cut == Cut::stripes) tiling.columns = 1;
  TileGrid::check(tiling);
  if (cut == Cut::runs && tiling.height != 1) {
    throw Error(ERROR_SCATTER,
                fmt::format("a LinearScatter has a height of 1, not {}", tiling.height));
  }
  if (tiling.parts == 0) tiling.parts = default_parts(tiling);
  tiles_ = std::make_shared<const TileGrid>(std::move(tiling), cut == Cut::runs);
}

const Tile& TiledScatter::GetTile(int sub_task) const { return tiles_->part(sub_task).tile; }

TypedArgument<std::size_t> TiledScatter::Origin(int dimension) const {
  return per_tile(*tiles_,
                  [axis = axis_of(dimension)](const Tile& tile) { return tile.origin[axis]; });
}

TypedArgument<std::size_t> TiledScatter::Size(int dimension) const {
  return per_tile(*tiles_,
                  [axis = axis_of(dimension)](const Tile& tile) { return tile.size[axis]; });
}

TypedArgument<std::size_t> TiledScatter::Pitch() const {
  return per_tile(*tiles_, [](const Tile& tile) { return tile.pitch; });
}

TypedArgument<std::size_t> TiledScatter::Index() const {
  std::size_t next = 0;
  return per_tile(*tiles_, [&](const Tile&) { return next++; });
}

TiledScatter TiledScatter::AtStep(std::size_t step) const {
  TiledScatter handler = *this;
  handler.step_ = step % static_cast<std::size_t>(tiles_->tiling().exchange_every);
  return handler;
}

int TiledScatter::GetNumSubTasks() const { return static_cast<int>(tiles_->parts().size()); }

std::size_t TiledScatter::GetSubTaskSize(int sub_task) const {
  const Tile& tile = GetTile(sub_task);
  return tile.pitch * tile.size[1] * tiles_->tiling().element_size;
}

Grid TiledScatter::GetSubTaskGlobalDim(int sub_task) const { return tiles_->part(sub_task).grid; }

Segment TiledScatter::GetReadSegment(int sub_task) const {
  const TileGrid::Part& part = tiles_->part(sub_task);
  return tiles_->segment(part, part.held);
}

Segment TiledScatter::GetWriteSegment(int sub_task) const {
  const TileGrid::Part& part = tiles_->part(sub_task);
  return tiles_->segment(part, part.share);
}

int TiledScatter::GetNumBoundaries(int sub_task) const {
  return static_cast<int>(tiles_->part(sub_task).boundaries.size());
}

Boundary TiledScatter::GetBoundary(int sub_task, int index) const {
  if (index < 0 || index >= GetNumBoundaries(sub_task)) {
    throw Error(ERROR_RANGE, fmt::format("sub-task {} has no boundary {}", sub_task, index));
  }
  return tiles_->part(sub_task).boundaries[static_cast<std::size_t>(index)];
}

std::optional<Overlap> TiledScatter::GetOverlap(int sub_task) const {
  if (tiles_->tiling().exchange_every == 1) return std::nullopt;
  return tiles_->overlap(tiles_->part(sub_task), step_);
}

}  // namespace MGL
