// `vcld --launched`: a daemon that `vcl run` has started through ssh or srun, for one run.
#pragma once

#include <string>
#include <vector>

namespace vcl::daemon {

/// Reads the handover from standard input, applies its variables, and returns the command line
/// with which to serve. From then on a thread reports the address, and raises SIGTERM when the
/// launcher has gone. Call it before the settings are loaded and before there are other threads.
std::vector<std::string> accept_handover();

}  // namespace vcl::daemon
