#include "mgl/core/tiles.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

#include <vector>

namespace MGL::detail {
namespace {

constexpr std::size_t most_known_partitions = 256;

std::vector<std::size_t> field_of(const TileGrid& grid, std::size_t field) {
  std::vector<std::size_t> values;
  values.reserve(grid.parts().size());
  for (const TileGrid::Part& part : grid.parts()) {
    const auto& [origin, size, share_origin, share_size, pitch] = part.tile;
    values.push_back(
        std::array{origin[0], origin[1], origin[2], size[0], size[1], size[2], pitch}.at(field));
  }
  return values;
}

Tiling with_parts(Tiling tiling, std::size_t parts) {
  tiling.parts = static_cast<int>(parts);
  return tiling;
}

class DivisibleTiling final : public Divisible {
 public:
  DivisibleTiling(const Shape& given, Tiling tiling, int dimensions)
      : Divisible(given), tiling_(std::move(tiling)), dimensions_(dimensions) {}

  [[nodiscard]] std::shared_ptr<const Partition> partition(
      const Cut& cut, const Partition& original) const override {
    const TileGrid grid = grid_for(cut);
    return std::make_shared<Partition>(TileHandler(grid, original.step), original.offset);
  }

  [[nodiscard]] std::vector<std::size_t> values(const Cut& cut, int field) const override {
    return field_of(grid_for(cut), static_cast<std::size_t>(field));
  }

  [[nodiscard]] std::optional<Stripe> stripe(const Cut& cut, std::size_t part) const override {
    const TileGrid grid = grid_for(cut);
    return grid.stripe(grid.parts().at(part));
  }

 private:
  [[nodiscard]] TileGrid grid_for(const Cut& cut) const {
    return {with_parts(tiling_, cut.parts), dimensions_, cut.ends};
  }

  Tiling tiling_;
  int dimensions_;
};

Sizing sizing_of(const Tiling& tiling) {
  if (tiling.sizing != SIZE_AUTOMATICALLY) return tiling.sizing;
  return tiling.parts != 0 || tiling.columns > 1 || tiling.grid ? SIZE_EVENLY : SIZE_FREELY;
}

}  // namespace

Boundary TileHandler::GetBoundary(int part, int index) const {
  if (index < 0 || index >= GetNumBoundaries(part)) {
    throw Error(ERROR_RANGE, fmt::format("sub-task {} has no boundary {}", part, index));
  }
  return grid_.part(part).boundaries[static_cast<std::size_t>(index)];
}

Tiles::Tiles(Tiling tiling, int dimensions, int parts)
    : grid_(with_parts(tiling, static_cast<std::size_t>(parts)), dimensions) {
  if (const Sizing sizing = sizing_of(tiling); sizing != SIZE_EVENLY) {
    const auto [along, across] = grid_.units();
    const Divisible::Shape shape{along, across, static_cast<std::size_t>(tiling.parts),
                                 sizing == SIZE_FREELY};
    divisible_ = std::make_shared<DivisibleTiling>(shape, std::move(tiling), dimensions);
  }
  for (std::size_t field = 0; field < values_.size(); ++field) {
    values_[field] = {
        Type::Of<std::size_t>(), BytesOf<std::size_t>(field_of(grid_, field)), true,
        divisible_ ? std::make_shared<Derivation>(Derivation{divisible_, static_cast<int>(field)})
                   : nullptr};
  }
}

const TileGrid& Tiles::pin() const {
  if (divisible_) divisible_->pinned = true;
  return grid_;
}

std::shared_ptr<const Partition> Tiles::partition(std::size_t step, std::size_t offset) const {
  auto all = known_.synchronize();
  if (all->size() >= most_known_partitions) all->clear();
  auto& known = (*all)[{step, offset}];
  if (!known) {
    auto made = std::make_shared<Partition>(TileHandler(grid_, step), offset);
    made->step = step;
    made->set_source(divisible_);
    made->element_size = grid_.tiling().element_size;
    known = std::move(made);
  }
  return known;
}

}  // namespace MGL::detail
