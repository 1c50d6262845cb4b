// What `vcl doctor` does through the OpenCL loader, as any program would. Each is the work of a
// Probe, and its comment names what it reports.
#pragma once

#include <cstddef>

namespace vcl::cli {

inline constexpr const char* loader_name = "libOpenCL.so.1";

/// "loader": its file, or "no-loader": why not. Then, if `ask`: "version" and "devices" (their
/// number), if the loader has the VCL platform.
void exercise_loader(bool ask);

/// For each device N: "N", which is "ok", "leased" or what went wrong.
void exercise_devices();

/// Each node is tried against at most this many of the nodes that follow it.
inline constexpr std::size_t most_paths_of_a_node = 16;

/// "relayed", for each direction that did not work: two nodes' names and the cause. Then "paths":
/// how many were tried.
void exercise_paths();

}  // namespace vcl::cli
