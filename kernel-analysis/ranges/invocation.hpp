// A launch, as far as the bytes that it touches depend on it.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "dataflow/box.hpp"

namespace vcl::analysis {

using dataflow::Box;
using dataflow::Range;

/// Sizes are at least 1, also in the dimensions that it does not have.
struct Grid {
  [[nodiscard]] std::uint64_t groups(std::size_t dimension) const {
    return ((global[dimension] - 1) / local[dimension]) + 1;
  }
  [[nodiscard]] std::uint64_t group_count() const { return groups(0) * groups(1) * groups(2); }
  bool operator==(const Grid&) const = default;

  std::uint8_t dimensions = 1;
  std::array<std::uint64_t, 3> offset{};
  std::array<std::uint64_t, 3> global{1, 1, 1};
  std::array<std::uint64_t, 3> local{1, 1, 1};
};

/// A memory object: some of the bytes of a *buffer*, which other arguments may have too.
struct Object {
  bool operator==(const Object&) const = default;

  std::size_t buffer = 0;        ///< Any number that tells it from the launch's other buffers.
  Box box;                       ///< One run, or an image's pixels.
  std::uint64_t pixel_size = 0;  ///< 0 unless it is an image.
};

struct Argument {
  bool operator==(const Argument&) const = default;

  std::string value;
  std::optional<Object> object;
};

struct Invocation {
  bool operator==(const Invocation&) const = default;

  Grid grid;
  std::vector<Argument> arguments;  ///< One for each of the kernel's parameters.
};

/// The work-groups whose id in one dimension lies in a range, which is not empty.
struct Slab {
  static Slab all_of(const Grid& grid) { return {0, {0, grid.groups(0)}}; }

  std::uint8_t dimension = 0;
  Range groups;
};

}  // namespace vcl::analysis
