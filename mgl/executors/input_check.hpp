// Checking mode: did a step change a buffer that it declared as input?
#pragma once

#include <mgl/error.hpp>

#include <cstddef>
#include <optional>
#include <span>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Sets the check's finding apart from an Error that a host task's function lets out.
struct InputWritten : Error {
  explicit InputWritten(const Error& error) : Error(error) {}
};

/// Whether operand `index` is a buffer whose bytes no operand of the step may write.
bool is_pure_input(const Step& step, std::size_t index);

/// The error to give if that operand's bytes differ `before` and `after` the step.
std::optional<Error> compare_input(const Step& step, std::size_t index,
                                   std::span<const std::byte> before,
                                   std::span<const std::byte> after);

}  // namespace MGL::detail
