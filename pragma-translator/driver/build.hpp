#pragma once

#include "pragma-translator/driver/command_line.hpp"

namespace mglc {

/// Does what the command line asks, and returns the exit status. After a failure the outputs are
/// gone. Throws std::runtime_error for what is wrong outside the sources.
int build(CommandLine line);

}  // namespace mglc
