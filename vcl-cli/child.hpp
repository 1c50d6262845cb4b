// Starting and minding child processes. `vcl` has one thread, which all of this relies on.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "vcl-cli/environment.hpp"

namespace vcl::cli {

/// Returns the result of a system call, or throws "cannot `what`" if that says it failed.
int require(int result, const char* what);

/// Moves a descriptor off the standard streams' numbers, which are free if our caller closed those,
/// and keeps it from the programs that we execute.
int above_standard_streams(int fd);

/// Becomes `command`. If it cannot, it says why and exits as a shell would.
[[noreturn]] void become(std::vector<std::string> command, const Variables& environment);

/// Forks, and in the child calls `prepare` and becomes `command`. The kernel sends the child
/// `parting_signal` when this process ends, however it ends.
pid_t spawn(const std::vector<std::string>& command, const Variables& environment,
            int parting_signal, const std::function<void()>& prepare);

/// What a command that should be quick prints. If it fails or hangs, this throws its words.
std::string output_of(const std::vector<std::string>& command);

/// Runs `command` in our process group and on our terminal, passing on the signals that are sent
/// to us. Returns its wait status, with those signals still blocked.
int run_in_foreground(const std::vector<std::string>& command, const Variables& environment);

/// Ends this process the way that a child with this wait status ended.
[[noreturn]] void end_like(int wait_status);

}  // namespace vcl::cli
