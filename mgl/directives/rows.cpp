#include "mgl/directives/rows.hpp"

#include <algorithm>
#include <climits>

namespace MGL::directives {
namespace {

std::size_t last_dimension(const Grid& grid) {
  return static_cast<std::size_t>(grid.dimensions - 1);
}

std::size_t rows_in_group(const Grid& grid) {
  return grid.local_dimensions == 0 ? 1
                                    : static_cast<std::size_t>(grid.local[last_dimension(grid)]);
}

}  // namespace

class Rows::Source final : public MGL::detail::Divisible {
 public:
  Source(const Grid& grid, const Rows::Shape& rows)
      : Divisible({.units = count(grid) / rows_in_group(grid)}), grid_(grid), rows_(rows) {}

  [[nodiscard]] std::shared_ptr<const MGL::detail::Partition> partition(
      const MGL::detail::Cut& cut, const MGL::detail::Partition& original) const override {
    return std::make_shared<MGL::detail::Partition>(Rows(grid_, cut, rows_, false),
                                                    original.offset);
  }

  [[nodiscard]] std::vector<std::size_t> values(const MGL::detail::Cut& cut,
                                                int field) const override {
    return Rows(grid_, cut, rows_, false).skips(static_cast<std::size_t>(field));
  }

 private:
  Grid grid_;
  Rows::Shape rows_;
};

Rows::Rows(const Grid& grid, const MGL::detail::Cut& cut, const Shape& shape, bool by_speed)
    : DivisibleHandler(static_cast<int>(cut.parts)),
      grid_(grid),
      shape_(shape),
      ends_(cut.ends),
      source_(by_speed ? std::make_shared<Source>(grid, shape) : nullptr) {}

std::vector<std::size_t> Rows::skips(std::size_t element_size) const {
  std::vector<std::size_t> values(static_cast<std::size_t>(GetNumSubTasks()));
  for (std::size_t part = 0; part < values.size(); ++part) {
    values[part] = GetReadSegment(static_cast<int>(part)).global_offset / element_size;
  }
  return values;
}

Argument Rows::skipped(std::size_t element_size) const {
  using MGL::detail::Derivation;
  return Argument(Argument::Content(MGL::detail::ValueArgument{
      MGL::detail::Type::Of<std::size_t>(), MGL::detail::BytesOf<std::size_t>(skips(element_size)),
      true,
      source_ ? std::make_shared<Derivation>(Derivation{source_, static_cast<int>(element_size)})
              : nullptr}));
}

std::size_t Rows::count(const Grid& grid) {
  return static_cast<std::size_t>(grid.global[last_dimension(grid)]);
}

int Rows::possible_parts(const Grid& grid, std::size_t wanted) {
  const std::size_t groups = count(grid) / rows_in_group(grid);
  return static_cast<int>(std::clamp<std::size_t>(std::min(wanted, groups), 1, INT_MAX));
}

Rows::Range Rows::indices(int part) const {
  const std::size_t group = rows_in_group(grid_);
  const std::size_t groups = count(grid_) / group;
  const auto parts = static_cast<std::size_t>(GetNumSubTasks());
  const auto start = [&](std::size_t index) {
    if (!ends_.empty() && index != 0) return group * ends_[index - 1];
    return group * ((index * (groups / parts)) + std::min(index, groups % parts));
  };
  return {start(static_cast<std::size_t>(part)), start(static_cast<std::size_t>(part) + 1)};
}

Rows::Range Rows::own(int part) const {
  const auto [begin, end] = indices(part);
  return {begin + shape_.border, end + shape_.border};
}

Rows::Range Rows::held(int part) const {
  const auto [begin, end] = own(part);
  const std::size_t rows = count(grid_) + (2 * shape_.border);
  return {begin - std::min(begin, shape_.halo), end + std::min(rows - end, shape_.halo)};
}

std::size_t Rows::GetSubTaskSize(int part) const { return held(part).size() * shape_.row_size; }

Grid Rows::GetSubTaskGlobalDim(int part) const {
  Grid grid = grid_;
  grid.offset[last_dimension(grid)] = static_cast<std::int64_t>(indices(part).begin);
  grid.global[last_dimension(grid)] = static_cast<std::int64_t>(indices(part).size());
  return grid;
}

Segment Rows::GetReadSegment(int part) const {
  return {held(part).begin * shape_.row_size, 0, GetSubTaskSize(part)};
}

Segment Rows::GetWriteSegment(int part) const {
  const auto rows = own(part);
  return {rows.begin * shape_.row_size, (rows.begin - held(part).begin) * shape_.row_size,
          rows.size() * shape_.row_size};
}

}  // namespace MGL::directives
