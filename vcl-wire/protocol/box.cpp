#include "vcl-wire/protocol/box.hpp"

#include <algorithm>

namespace vcl {

bool Box::fits(std::uint64_t limit) const {
  if (width == 0 || rows == 0 || slices == 0 || offset > limit) return false;
  const std::uint64_t room = limit - offset;
  std::uint64_t reach = width;
  const auto repeat = [&](std::uint64_t count, std::uint64_t pitch) {
    if (count == 1) return true;
    if (pitch < reach || count - 1 > (room - reach) / pitch) return false;
    reach += (count - 1) * pitch;
    return true;
  };
  return width <= room && repeat(rows, row_pitch) && repeat(slices, slice_pitch);
}

Box Box::piece(std::uint64_t position, std::uint64_t most) const {
  const std::uint64_t column = position % width;
  const std::uint64_t row = position / width % rows;
  const std::uint64_t slice = position / width / rows;

  Box result = moved(slice * slice_pitch + row * row_pitch + column);
  if (column != 0 || most < width) return linear(result.offset, std::min(width - column, most));
  if (row != 0 || most < width * rows) {
    result.rows = std::min(rows - row, most / width);
    result.slices = 1;
  } else {
    result.slices = std::min(slices - slice, most / (width * rows));
  }
  return result;
}

}  // namespace vcl
