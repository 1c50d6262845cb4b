#include <fmt/core.h>
#include <mgl/context.hpp>
#include <mgl/handlers.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <thread>
#include <typeinfo>
#include <utility>

#include "mgl/core/tiles.hpp"
#include "mgl/graph/inspect.hpp"
#include "mgl/graph/task_record.hpp"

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
  const std::size_t bytes = tiling.pitch * tiling.height * tiling.depth * tiling.element_size;
  const std::size_t rounds =
      divide_up(divide_up(bytes, std::max<std::uint64_t>(room, 1)), devices.size());
  return static_cast<int>(std::clamp<std::size_t>(std::max<std::size_t>(rounds, 1) * devices.size(),
                                                  least_parts(), most_parts));
}

std::size_t axis_of(int dimension) {
  if (dimension < 0 || dimension > 2) {
    throw Error(ERROR_RANGE, fmt::format("a tile has dimensions 0 to 2, not {}", dimension));
  }
  return static_cast<std::size_t>(dimension);
}

TypedArgument<std::size_t> per_tile(const Tiles& tiles, Tiles::Field field, int dimension = 0) {
  return TypedArgument<std::size_t>(Argument::Content(tiles.values(field, axis_of(dimension))));
}

}  // namespace

TiledScatter::TiledScatter(Tiling tiling, Cut cut) {
  if (tiling.pitch == 0) tiling.pitch = tiling.width;
  if (cut == Cut::stripes || (cut == Cut::slabs && tiling.columns == 0)) tiling.columns = 1;
  int dimensions = cut == Cut::runs ? 1 : 2;
  if (cut == Cut::slabs) dimensions = 3;
  TileGrid::check(tiling, dimensions);
  if (cut == Cut::runs && tiling.height != 1) {
    throw Error(ERROR_SCATTER,
                fmt::format("a LinearScatter has a height of 1, not {}", tiling.height));
  }
  const int parts = tiling.parts != 0 ? tiling.parts : default_parts(tiling);
  tiles_ = std::make_shared<const Tiles>(std::move(tiling), dimensions, parts);
}

const Tile& TiledScatter::GetTile(int sub_task) const { return tiles_->pin().part(sub_task).tile; }

TypedArgument<std::size_t> TiledScatter::Origin(int dimension) const {
  return per_tile(*tiles_, Tiles::Field::origin, dimension);
}

TypedArgument<std::size_t> TiledScatter::Size(int dimension) const {
  return per_tile(*tiles_, Tiles::Field::size, dimension);
}

TypedArgument<std::size_t> TiledScatter::Pitch() const {
  return per_tile(*tiles_, Tiles::Field::pitch);
}

TypedArgument<std::size_t> TiledScatter::Index() const {
  std::vector<std::size_t> numbers(tiles_->pin().parts().size());
  std::iota(numbers.begin(), numbers.end(), 0);
  return PerPart(numbers);
}

TiledScatter TiledScatter::AtStep(std::size_t step) const {
  TiledScatter handler = *this;
  handler.step_ = step % static_cast<std::size_t>(tiles_->exchange_every());
  return handler;
}

int TiledScatter::GetNumSubTasks() const { return static_cast<int>(tiles_->pin().parts().size()); }

std::size_t TiledScatter::GetSubTaskSize(int sub_task) const {
  return TileHandler(tiles_->pin(), step_).GetSubTaskSize(sub_task);
}

Grid TiledScatter::GetSubTaskGlobalDim(int sub_task) const {
  return TileHandler(tiles_->pin(), step_).GetSubTaskGlobalDim(sub_task);
}

Segment TiledScatter::GetReadSegment(int sub_task) const {
  return TileHandler(tiles_->pin(), step_).GetReadSegment(sub_task);
}

Segment TiledScatter::GetWriteSegment(int sub_task) const {
  return TileHandler(tiles_->pin(), step_).GetWriteSegment(sub_task);
}

int TiledScatter::GetNumBoundaries(int sub_task) const {
  return TileHandler(tiles_->pin(), step_).GetNumBoundaries(sub_task);
}

Boundary TiledScatter::GetBoundary(int sub_task, int index) const {
  return TileHandler(tiles_->pin(), step_).GetBoundary(sub_task, index);
}

std::optional<Overlap> TiledScatter::GetOverlap(int sub_task) const {
  return TileHandler(tiles_->pin(), step_).GetOverlap(sub_task);
}

// A program's subclass of a built-in handler may override its methods, so they are called.
std::shared_ptr<const Partition> Internals::partition(const ScatterHandler& handler,
                                                      std::size_t offset) {
  const std::type_info& type = typeid(handler);
  if (type != typeid(TiledScatter) && type != typeid(LinearScatter) &&
      type != typeid(StripeScatter) && type != typeid(ImageScatter) &&
      type != typeid(VolumeScatter)) {
    auto partition = std::make_shared<Partition>(handler, offset);
    if (const auto* own = dynamic_cast<const DivisibleHandler*>(&handler))
      partition->set_source(own->source());
    return partition;
  }
  const auto& tiled = static_cast<const TiledScatter&>(handler);
  return tiled.tiles_->partition(tiled.step_, offset);
}

}  // namespace MGL
