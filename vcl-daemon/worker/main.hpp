#pragma once

namespace vcl::daemon {

/// Serves one client, as WorkerProcess describes, and then ends the process. `folder` is a path
/// that it may create.
[[noreturn]] void run_worker(const char* folder);

}  // namespace vcl::daemon
