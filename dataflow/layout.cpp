#include "dataflow/layout.hpp"

namespace dataflow {
namespace {

std::uint64_t common_size(Range a, Range b) {
  return a.overlaps(b) ? std::min(a.end, b.end) - std::max(a.begin, b.begin) : 0;
}

}  // namespace

Box View::locate(Box box) const {
  if (global_pitch == 0) return box.moved(shift);
  const std::uint64_t row = box.offset / global_pitch;
  const std::uint64_t offset = (row * local_pitch) + (box.offset % global_pitch) + shift;
  const bool in_one_row = (box.end() - 1) / global_pitch == row;
  return Box::strided(offset, box.width, box.rows, in_one_row ? box.row_pitch : local_pitch);
}

Segment Segment::normalized() const {
  if (size == 0 || rows == 0) return {};
  Segment normal = *this;
  if (global_pitch == 0) normal.global_pitch = size;
  if (local_pitch == 0) normal.local_pitch = size;
  const bool is_run = normal.global_pitch == size && normal.local_pitch == size;
  return is_run ? Segment{global_offset, local_offset, size * rows} : normal;
}

boost::container::static_vector<Piece, 2> Segment::pieces() const {
  boost::container::static_vector<Piece, 2> all;
  if (global_pitch == local_pitch) {
    if (size != 0) all.push_back({global(), {.shift = local_offset - global_offset}});
    return all;
  }
  // Columns that run over the grid's right edge are a row further down, and need another shift.
  for (std::uint64_t done = 0; done < size; done += all.back().box.width) {
    const std::uint64_t row = (global_offset + done) / global_pitch;
    const std::uint64_t column = (global_offset + done) % global_pitch;
    const std::uint64_t width = std::min(size - done, global_pitch - column);
    all.push_back(
        {Box::strided(global_offset + done, width, rows, global_pitch),
         {global_pitch, local_pitch, local_offset + done - (row * local_pitch) - column}});
  }
  return all;
}

bool Segment::contains(const Segment& inner) const {
  const std::uint64_t own_pitch = std::max(global_pitch, inner.global_pitch);
  const std::uint64_t pitch = own_pitch != 0 ? own_pitch : flat;
  std::uint64_t held = 0;
  for (const Piece& whole : pieces()) {
    for (const Piece& part : inner.pieces()) {
      if (whole.view != part.view) continue;
      for_each_rectangle(whole.box, pitch, [&](const Rectangle& a) {
        for_each_rectangle(part.box, pitch, [&](const Rectangle& b) {
          held += common_size(a.rows, b.rows) * common_size(a.columns, b.columns);
        });
      });
    }
  }
  return held == inner.size * inner.rows;
}

}  // namespace dataflow
