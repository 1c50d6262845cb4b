#pragma once

#include <mgl/repetition.hpp>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// A Repetition without the buffer handles, which would keep the buffers alive.
struct Repeats {
  struct Until {
    MemoryArgument element;
    Comparison comparison;
    ValueArgument value;
  };

  explicit Repeats(const Repetition& repetition);

  std::optional<std::uint64_t> iterations;
  std::vector<std::pair<MemoryArgument, MemoryArgument>> swaps;
  std::optional<Until> until;
};

/// Sets `work.loop`, and widens the accesses to what the loop does. `work` must have passed
/// its checks. Throws Error for an invalid loop, or one that the stages do not allow.
void add_loop(const Repeats& repeats, Work& work);

}  // namespace MGL::detail
