#include "vcl-icd/plan/moves.hpp"

#include <algorithm>
#include <map>

namespace vcl::plan {
namespace {

/// Whether `range` could be made the next row of `box`.
bool extend(Box& box, Range range) {
  const std::uint64_t step = range.begin - (box.offset + (box.rows - 1) * box.row_pitch);
  if (range.size() != box.width || (box.rows > 1 && step != box.row_pitch)) return false;
  box.row_pitch = step;
  box.slice_pitch = step * ++box.rows;
  return true;
}

}  // namespace

std::vector<Move> plan_moves(std::span<const Part> parts, const Box& source, const Box& target) {
  if (parts.size() == 1 && parts.front().positions.size() == source.size()) {
    return {{parts.front().place, source, target}};
  }

  std::vector<Move> moves;
  if (!source.contiguous() || !target.contiguous()) {
    for (const Part& part : parts) {
      source.for_each_piece(
          part.positions.begin, part.positions.size(),
          [&](const Box& piece, std::uint64_t position) {
            moves.push_back({part.place, piece, target.piece(position, piece.size())});
          });
    }
    return moves;
  }

  std::map<std::optional<Place>, std::size_t> latest;
  for (const auto& [positions, place] : parts) {
    const auto found = latest.find(place);
    if (found != latest.end() && extend(moves[found->second].source, positions)) continue;
    latest[place] = moves.size();
    moves.push_back({place, Box::linear(positions.begin, positions.size()), {}});
  }
  for (Move& move : moves) {
    move.target = move.source.moved(target.offset);
    move.source = move.source.moved(source.offset);
  }
  return moves;
}

std::vector<Move> pipeline(const Move& move, bool pass_on) {
  // A chain of n nodes takes (pieces + n - 1) / pieces times as long as one node.
  constexpr std::uint64_t most_pieces = 48;
  // Both are whole pixels. The larger is long enough to be sent in place.
  const std::uint64_t granule = std::uint64_t{pass_on ? 192U : 1152U} << 10;
  const std::uint64_t size = move.source.size();
  if (size < 2 * granule || !move.source.contiguous() || !move.target.contiguous()) return {move};

  const std::uint64_t step = (size / most_pieces / granule + 1) * granule;
  std::vector<Move> pieces;
  for (std::uint64_t position = 0; position < size; position += step) {
    const std::uint64_t length = std::min(step, size - position);
    pieces.push_back({move.from, Box::linear(move.source.offset + position, length),
                      Box::linear(move.target.offset + position, length)});
  }
  return pieces;
}

}  // namespace vcl::plan
