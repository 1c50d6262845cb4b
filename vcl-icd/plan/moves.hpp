#pragma once

#include <span>

#include "vcl-icd/plan/directory.hpp"

namespace vcl::plan {

/// One transfer, between two boxes of one shape.
struct Move {
  std::optional<Place> from;  ///< none if the source was never written
  Box source;
  Box target;
  friend bool operator==(const Move&, const Move&) = default;
};

/// Few moves that take each of `parts` of `source` to the same positions of `target`. Runs of one
/// size at even steps become a single move.
std::vector<Move> plan_moves(std::span<const Part> parts, const Box& source, const Box& target);

/// Cuts a long move into pieces that end one by one, so that the next node in a chain can start on
/// the first while the rest are on their way. Each link of a chain adds the time of one piece,
/// so those of a move that is known to `pass_on` a replica are finer.
std::vector<Move> pipeline(const Move& move, bool pass_on = false);

}  // namespace vcl::plan
