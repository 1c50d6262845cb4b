#include "mgl/core/work.hpp"

namespace MGL::detail {

Grid Stage::grid_of(std::size_t part) const {
  for (const Operand& operand : operands) {
    const auto* use = std::get_if<Use>(&operand);
    if (use == nullptr || !use->partition) continue;
    Grid given = use->partition->share(part).grid;
    if (given.dimensions == 0) continue;
    if (grid.local_dimensions != 0) {
      given.local_dimensions = grid.local_dimensions;
      given.local = grid.local;
    }
    return given;
  }
  return grid;
}

}  // namespace MGL::detail
