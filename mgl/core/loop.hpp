#pragma once

#include <mgl/repetition.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// A Repetition, in terms of the stages that it repeats.
struct Loop {
  /// A buffer argument: its stage, and its index among that stage's buffers.
  struct Place {
    std::size_t stage = 0;
    std::size_t use = 0;
  };
  struct Exit {
    /// Whether the loop ends, if the buffer has `bytes` there.
    [[nodiscard]] bool is_taken(std::string_view bytes) const;

    Place place;
    std::size_t offset = 0;  ///< From the start of that argument.
    Comparison comparison = COMPARE_EQUAL;
    ValueArgument value;
  };

  std::uint64_t iterations = 0;
  std::vector<std::pair<Place, Place>> swaps;
  std::optional<Exit> exit;
  /// Its parts exchange data in every iteration, so they run and fail together.
  bool is_linked = false;
};

/// The buffer argument at a place.
const Use& use_at(const Work& work, Loop::Place place);

/// The bytes of a stepped value in an iteration, counted from 0.
std::string value_in_iteration(const ValueArgument& value, std::uint64_t iteration);

}  // namespace MGL::detail
