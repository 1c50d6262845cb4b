#include "mgl/core/region.hpp"

#include <algorithm>

namespace MGL::detail {
namespace {

using Pieces = boost::container::static_vector<Piece, 3>;

// A run is the end of one row, some whole rows, and the start of another.
Pieces pieces_of_run(const Segment& run, std::size_t pitch) {
  const View view{.shift = run.local_offset - run.global_offset};
  const std::size_t end = run.global_offset + run.size;
  Pieces pieces;
  for (std::size_t at = run.global_offset; at < end;) {
    const std::size_t row = at / pitch;
    const std::size_t column = at % pitch;
    const std::size_t rows = column == 0 ? std::max<std::size_t>((end - at) / pitch, 1) : 1;
    const std::size_t width = std::min(end - at, pitch - column);
    pieces.push_back({{{row, row + rows}, {column, column + width}}, view});
    at += rows * width;
  }
  return pieces;
}

// In a slice that starts within a row, a rectangle may run over the right edge and go on at the
// left, one row down.
Pieces pieces_of_rectangle(const Segment& rectangle, std::size_t pitch) {
  Pieces pieces;
  for (std::size_t done = 0; done < rectangle.size;) {
    const std::size_t row = (rectangle.global_offset + done) / pitch;
    const std::size_t column = (rectangle.global_offset + done) % pitch;
    const std::size_t width = std::min(rectangle.size - done, pitch - column);
    const Box box{{row, row + rectangle.rows}, {column, column + width}};
    pieces.push_back(
        {box,
         {.pitch = rectangle.local_pitch == pitch ? 0 : rectangle.local_pitch,
          .shift = rectangle.local_offset + done - box.first_byte(rectangle.local_pitch)}});
    done += width;
  }
  return pieces;
}

}  // namespace

Segment normalized(Segment segment) {
  if (segment.size == 0 || segment.rows == 0) return {};
  if (segment.global_pitch == 0) segment.global_pitch = segment.size;
  if (segment.local_pitch == 0) segment.local_pitch = segment.size;
  if (segment.global_pitch != segment.size || segment.local_pitch != segment.size) return segment;
  return {segment.global_offset, segment.local_offset, segment.size * segment.rows};
}

Interval global_span(const Segment& segment) {
  return {segment.global_offset,
          segment.global_offset + ((segment.rows - 1) * segment.global_pitch) + segment.size};
}

Interval local_span(const Segment& segment) {
  return {segment.local_offset,
          segment.local_offset + ((segment.rows - 1) * segment.local_pitch) + segment.size};
}

Pieces pieces_of(const Segment& segment, std::size_t pitch) {
  return segment.global_pitch == 0 ? pieces_of_run(segment, pitch)
                                   : pieces_of_rectangle(segment, pitch);
}

}  // namespace MGL::detail
