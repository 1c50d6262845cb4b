// How `vcl` runs commands, and reports those that cannot be run.
#pragma once

#include "vcl-cli/environment.hpp"

namespace vcl::cli {

/// Becomes `command`. If it cannot, it says why and exits as a shell would.
[[noreturn]] int become(const std::vector<std::string>& command, const Variables& environment);

/// What a command that should be quick prints. If it fails or hangs, this throws its output.
std::string output_of(const std::vector<std::string>& command);

}  // namespace vcl::cli
