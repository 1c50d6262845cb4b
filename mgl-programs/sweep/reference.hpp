#pragma once

#include "mgl-programs/common/command_line.hpp"

namespace app {

/// Sweeps a kernel of our own, compares every row with the host's, and returns the exit status.
int check_sweep(const char* program, const CommonFlags& common);

}  // namespace app
