// A child that stands in for this process, as the command of `env` or `timeout` does. For programs
// with one thread.
#pragma once

#include "common/process/child.hpp"

namespace vcl::process {

/// Runs a child in our process group and on our terminal, and passes on the signals that are sent
/// to us. Returns its wait status, with those signals still blocked.
int run_in_foreground(Setup setup, const std::function<int()>& body);

/// Ends this process the way that a child with this wait status ended.
[[noreturn]] void end_like(int wait_status);

}  // namespace vcl::process
