// Checking mode: did a stage change a buffer that it declared as input?
#pragma once

#include <mgl/error.hpp>

#include <functional>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Distinguishes a failed check from an Error that a host task's function throws.
struct InputWritten : Error {
  using Error::Error;
};

using Bytes = std::vector<std::byte>;

/// Calls `run`. If that has changed an input of `stage`, undoes the change and throws InputWritten.
/// `read` and `write` reach the memory of the operand with the given index.
void run_checked(const Stage& stage, const std::function<void()>& run,
                 const std::function<Bytes(std::size_t)>& read,
                 const std::function<void(std::size_t, const Bytes&)>& write);

}  // namespace MGL::detail
