#include "mgl/plan/directory.hpp"

#include <algorithm>
#include <utility>

namespace MGL::detail {
namespace {

bool holds(const Holding& holding, const Holder& holder) {
  return std::ranges::find(holding.holders, holder) != holding.holders.end();
}

// Gaps come band by band. Each is joined to the one right above it, if they are alike.
void join_downwards(std::vector<Directory::Gap>& gaps) {
  std::size_t kept = 0;
  for (const Directory::Gap& gap : gaps) {
    const auto end = gaps.begin() + static_cast<std::ptrdiff_t>(kept);
    const bool first_band = gap.box.rows.begin == gaps.front().box.rows.begin;
    const auto above = std::find_if(first_band ? end : gaps.begin(), end, [&](const auto& other) {
      return other.box.rows.end == gap.box.rows.begin && other.box.columns == gap.box.columns &&
             other.source == gap.source && other.spare == gap.spare;
    });
    if (above != end) {
      above->box.rows.end = gap.box.rows.end;
    } else {
      gaps[kept++] = gap;
    }
  }
  gaps.resize(kept);
}

}  // namespace

Directory::Directory(std::size_t size, bool blank)
    : size_(size), cells_(blank ? Holding{.blank = true} : Holding{.holders = {Holder{}}}) {}

void Directory::set_pitch(std::size_t pitch) {
  RegionMap<Holding> cells;
  const auto carry = [&](std::size_t first, std::size_t bytes, const Holding& holding) {
    for (const Piece& piece : pieces_of(run_of({first, first + bytes}, 0), pitch)) {
      cells.assign(piece.box, holding);
    }
  };
  for_each(run_of({0, size_}, 0), [&](const Box& box, const Holding& holding) {
    if (box.columns.size() == pitch_) {
      carry(box.first_byte(pitch_), box.bytes(), holding);
      return;
    }
    for (std::size_t row = 0; row < box.rows.size(); ++row) {
      carry(box.first_byte(pitch_) + (row * pitch_), box.columns.size(), holding);
    }
  });
  cells_ = std::move(cells);
  pitch_ = pitch;
}

std::vector<Directory::Gap> Directory::gaps(const Box& box, const Holder& target,
                                            const ChooseSource& choose, bool& lost) const {
  std::vector<Gap> gaps;
  cells_.for_each(box, [&](const Box& cell, const Holding& holding) {
    if (holding.blank || holds(holding, target)) return;
    if (holding.is_lost()) {
      lost = true;
      return;
    }
    Gap gap{cell};
    if (holding.holders.empty() || (holding.spare && target.allocation == nullptr)) {
      gap.spare = holding.spare;
    } else {
      gap.source = choose({holding.holders.data(), holding.holders.size()}, cell.bytes());
    }
    Gap* left = gaps.empty() ? nullptr : &gaps.back();
    if (left != nullptr && left->source == gap.source && left->spare == gap.spare &&
        left->box.rows == cell.rows && left->box.columns.end == cell.columns.begin) {
      left->box.columns.end = cell.columns.end;
    } else {
      gaps.push_back(std::move(gap));
    }
  });
  join_downwards(gaps);
  return gaps;
}

void Directory::add(const Box& box, const Holder& holder) {
  cells_.update(box, [&](Holding& holding) {
    if (!holds(holding, holder)) holding.holders.push_back(holder);
    if (holder.allocation == nullptr) holding.spare.reset();
  });
}

void Directory::claim(const Box& box, const Holder& holder) {
  cells_.assign(box, {.holders = {holder}});
}

void Directory::remove(const Box& box, const Allocation* allocation) {
  cells_.update(box, [&](Holding& holding) {
    auto& holders = holding.holders;
    holders.erase(std::ranges::remove(holders, allocation, &Holder::allocation).begin(),
                  holders.end());
  });
}

}  // namespace MGL::detail
