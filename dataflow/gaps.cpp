#include "dataflow/gaps.hpp"

#include <algorithm>
#include <tuple>

namespace dataflow {
namespace {

bool have_one_source(const Gap& a, const Gap& b) {
  return a.allocation == b.allocation && a.view == b.view;
}

bool join_sideways(Box& left, const Box& right) {
  if (left.contiguous() && right.contiguous() && left.end() == right.offset) {
    left = Box::linear(left.offset, left.size() + right.size());
    return true;
  }
  const bool adjacent = left.rows > 1 && left.rows == right.rows &&
                        left.row_pitch == right.row_pitch &&
                        left.offset + left.width == right.offset;
  if (adjacent) left.width += right.width;
  return adjacent;
}

// Both have one width. Rows need not be a pitch apart, so long as the step stays the same; but long
// runs stay apart, since only those can be sent in place.
bool join_downwards(Box& upper, const Box& lower, std::uint64_t pitch) {
  constexpr std::uint64_t long_run = std::uint64_t{64} << 10;
  if (lower.offset < upper.end()) return false;
  const std::uint64_t step = lower.offset - (upper.end() - upper.width);
  const auto agrees = [&](const Box& box) { return box.rows == 1 || box.row_pitch == step; };
  if (!agrees(upper) || !agrees(lower) || (step != pitch && upper.width >= long_run)) return false;
  upper = Box::strided(upper.offset, upper.width, upper.rows + lower.rows, step);
  return true;
}

}  // namespace

void GapList::add(const Gap& gap) {
  if (gaps_.empty() || !have_one_source(gaps_.back(), gap) ||
      !join_sideways(gaps_.back().box, gap.box)) {
    gaps_.push_back(gap);
  }
}

std::vector<Gap> GapList::finish(const Box& whole, std::uint64_t pitch) && {
  std::uint64_t bytes = 0;
  for (const Gap& gap : gaps_) bytes += have_one_source(gap, gaps_.front()) ? gap.box.size() : 0;
  if (bytes != 0 && bytes == whole.size()) {
    gaps_.resize(1);
    gaps_.front().box = whole;
  }
  if (gaps_.size() < 2) return std::move(gaps_);

  std::vector<Gap> joined;
  std::map<std::tuple<const Allocation*, View, std::uint64_t, std::uint64_t>, std::size_t> above;
  for (const Gap& gap : gaps_) {
    const std::uint64_t column = pitch != flat ? gap.box.offset % pitch : 0;
    const auto [entry, is_first] =
        above.try_emplace({gap.allocation, gap.view, column, gap.box.width});
    if (!is_first && join_downwards(joined[entry->second].box, gap.box, pitch)) continue;
    entry->second = joined.size();
    joined.push_back(gap);
  }
  return joined;
}

void for_each_counterpart(const Box& part, const Box& whole, const Box& other,
                          const std::function<void(const Box&, const Box&)>& visit) {
  if (part == whole) return visit(whole, other);
  if (whole.contiguous() && other.contiguous()) {
    return visit(part, part.moved(other.offset - whole.offset));
  }
  if (part.rows > 1 && part.contiguous() && part.row_pitch != whole.row_pitch) {
    return for_each_counterpart(part.simplified(), whole, other, visit);
  }
  for (std::uint64_t row = 0; row < part.rows;) {
    const std::uint64_t offset = part.offset + (row * part.row_pitch);
    const std::uint64_t position = whole.bytes_below(offset);
    if (part.row_pitch != whole.row_pitch || (position % whole.width) + part.width > whole.width) {
      whole.for_each_piece(position, part.width, [&](const Box& piece, std::uint64_t at) {
        visit(piece, other.piece(at, piece.size()));
      });
      ++row;
      continue;
    }
    const std::uint64_t left_in_slice = whole.rows - (position / whole.width % whole.rows);
    const std::uint64_t rows = std::min(part.rows - row, left_in_slice);
    visit(Box::strided(offset, part.width, rows, part.row_pitch),
          Box::strided(other.piece(position, 1).offset, part.width, rows, other.row_pitch));
    row += rows;
  }
}

}  // namespace dataflow
