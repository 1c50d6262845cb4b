#include "dataflow/address_hazards.hpp"

#include <algorithm>
#include <functional>

namespace dataflow {
namespace {

/// Scattered runs pair up into short boxes of every pitch, and each access visits all grids. So a
/// box of few rows is taken for so many runs.
std::uint64_t pitch_of(const Box& box) {
  constexpr std::uint64_t few_rows = 64;
  return box.contiguous() || box.rows * box.slices <= few_rows ? flat : box.flattened().row_pitch;
}

/// Calls `visit(part)` for what is recorded of `box`, in the grid of its pitch.
void for_each_recorded(const Box& box, const auto& visit) {
  if (box.contiguous() || pitch_of(box) != flat) return visit(box);
  box.for_each_row([&](std::uint64_t at) { visit(Box::linear(at, box.width)); });
}

/// It costs a step for each row of the one that has fewer.
bool share_a_byte(const Box& a, const Box& b) {
  if (a.rows * a.slices > b.rows * b.slices) return share_a_byte(b, a);
  bool shares = false;
  a.for_each_row([&](std::uint64_t at) {
    shares = shares || b.bytes_below(at + a.width) > b.bytes_below(at);
  });
  return shares;
}

}  // namespace

Dependencies AddressHazards::read(const Box& box, const CompletionRef& reader) {
  Dependencies earlier = find(box, false, reader.get());
  Grid& grid = enter(box, reader);
  for_each_recorded(box, [&](const Box& part) { grid.add_reader(part, reader); });
  return earlier;
}

Dependencies AddressHazards::write(const Box& box, const CompletionRef& writer) {
  Dependencies earlier = find(box, true, writer.get());
  Grid& grid = enter(box, writer);
  for_each_recorded(box, [&](const Box& part) { grid.add_writer(part, writer); });
  return earlier;
}

Dependencies AddressHazards::find(const Box& box, bool with_readers, const Completion* self) const {
  Dependencies found;
  for (const auto& [pitch, grid] : grids_) {
    const bool is_aligned = pitch == pitch_of(box) || pitch_of(box) == flat;
    const auto visit = [&](const Box& cell, const Grid::Users& users) {
      const auto follow = [&](const CompletionRef& user) {
        if (!user || !user->pending() || user.get() == self) return;
        if (is_aligned || share_a_byte(cell, box)) found.follow(user);
      };
      follow(users.writer);
      if (with_readers) std::ranges::for_each(users.readers, follow);
    };
    grid.cells_.for_each(is_aligned ? box : Box::of(box.hull()), visit);
  }
  return found;
}

AddressHazards::Grid& AddressHazards::enter(const Box& box, const CompletionRef& operation) {
  trim();
  Grid& grid = grids_[pitch_of(box)];
  std::vector<CompletionRef>& operations = grid.operations;
  if (operations.size() == operations.capacity()) {
    std::erase_if(operations, std::not_fn(&Completion::pending));
    operations.reserve(2 * operations.size());
  }
  operations.push_back(operation);
  return grid;
}

void AddressHazards::trim() {
  for (auto grid = grids_.begin(); grid != grids_.end();) {
    std::vector<CompletionRef>& operations = grid->second.operations;
    while (!operations.empty() && !operations.back()->pending()) operations.pop_back();
    // A program that uses the same few addresses again and again then allocates nothing.
    constexpr std::size_t few_cells = 16;
    const bool is_kept =
        !operations.empty() || (grid->first == flat && grid->second.cells() <= few_cells);
    grid = is_kept ? std::next(grid) : grids_.erase(grid);
  }
}

}  // namespace dataflow
