#pragma once

#include <cstdint>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Whether a part can run all stages of a task, any number of times, with no transfer between them.
struct Chaining {
  bool is_possible = true;
  std::uint64_t memory = 0;  ///< The most that a part then holds.
};

Chaining examine_chaining(const Work& work);

/// Whether two arguments of one buffer are the same memory on a device, in every part.
bool same_layouts(const Use& a, const Use& b, std::size_t parts);

}  // namespace MGL::detail
