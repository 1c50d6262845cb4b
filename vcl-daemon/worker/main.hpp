#pragma once

#include <span>

#include "vcl-daemon/listener/confinement.hpp"
#include "vcl-wire/protocol/facts.hpp"

namespace vcl::daemon {

/// Serves one client, as WorkerProcess describes, and then ends the process.
[[noreturn]] void run_worker(const WorkerFolders& place, std::span<const DeviceIdentity> described);

/// For `vcld --list-devices`.
void print_devices();

/// Loads the drivers, reports, and ends the process.
[[noreturn]] void run_primer();

}  // namespace vcl::daemon
