#pragma once

#include <mgl/repetition.hpp>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// A Repetition without the handles, which would keep its buffers from ending.
struct Repeats {
  struct Until {
    MemoryArgument element;
    Comparison comparison;
    ValueArgument value;
  };

  explicit Repeats(const Repetition& repetition);

  std::optional<std::uint64_t> turns;
  std::vector<std::pair<MemoryArgument, MemoryArgument>> swaps;
  std::optional<Until> until;
};

/// Sets `work.loop`, and widens the accesses to what the loop does. `work` must have passed
/// check(). Throws Error for a loop that makes no sense, or that the steps do not allow.
void add_loop(const Repeats& repeats, Work& work);

}  // namespace MGL::detail
