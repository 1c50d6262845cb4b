// Checking mode: did a stage change a buffer that it declared as input?
#pragma once

#include <mgl/error.hpp>

#include <cstddef>
#include <optional>
#include <span>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Distinguishes a failed check from an Error that a host task's function throws.
struct InputWritten : Error {
  explicit InputWritten(const Error& error) : Error(error) {}
};

/// Whether operand `index` is a buffer whose bytes no operand of the stage may write.
bool is_pure_input(const Stage& stage, std::size_t index);

/// The error to report if that operand's bytes differ `before` and `after` the stage.
std::optional<Error> compare_input(const Stage& stage, std::size_t index,
                                   std::span<const std::byte> before,
                                   std::span<const std::byte> after);

}  // namespace MGL::detail
