// How a program ends.
#pragma once

#include <functional>

namespace app {

/// The status of a program that could not do its work at all.
constexpr int cannot_run = 2;

/// Thrown when the program is to end: help was printed, or what was wrong.
struct Exit {
  int status;
};

/// Runs `body`, and turns what it throws into a message and an exit status.
int guarded(const char* program, const std::function<int()>& body) noexcept;

/// Throws if this machine has less memory than that.
void require_host_memory(double bytes);

}  // namespace app
