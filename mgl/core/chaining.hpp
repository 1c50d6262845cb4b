#pragma once

#include <cstdint>
#include <string>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Whether a part can run all the steps of a task, any number of times, with no transfer between.
struct Joining {
  std::string obstacle;      ///< Empty if it can.
  std::uint64_t memory = 0;  ///< The most that a part then holds.
};

Joining examine_joining(const Work& work);

/// Whether two arguments of one buffer are the same memory on a device, in every part.
bool same_layouts(const Use& a, const Use& b, std::size_t parts);

}  // namespace MGL::detail
