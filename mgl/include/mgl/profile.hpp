#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace MGL {

/// Where and when one kernel, one part of a scattered kernel, or one host function ran.
struct Execution {
  static constexpr int host = -1;

  int device = host;  ///< An index into Context::GetDevices(), or host.
  int part = 0;
  /// Seconds since the context was made. `end - start` is exact. Each device has a clock of its
  /// own, so times on two devices compare only to within the delay of the link.
  double start = 0;
  double end = 0;
};

/// The record of one task.
struct TaskProfile {
  std::uint64_t id = 0;  ///< Rises in the order of enqueueing.
  std::string name{};
  std::vector<Execution> executions{};  ///< Empty until the task has finished.
  std::string error{};                  ///< Empty unless the task failed.
  /// The tasks that it had to follow. Recorded only under Options::profile.
  std::vector<std::uint64_t> dependencies{};
};

/// What a context has asked of its devices since it was made.
struct Statistics {
  std::uint64_t launches = 0;
  std::uint64_t builds = 0;  ///< One for each program on each device.
  std::uint64_t bytes_to_devices = 0;
  std::uint64_t bytes_to_host = 0;
  std::uint64_t bytes_between_devices = 0;
  std::uint64_t copies_between_devices = 0;
  std::vector<std::uint64_t> peak_memory{};  ///< The most bytes held at once, by device.
  std::uint64_t checkpoints = 0;
  std::uint64_t checkpoint_bytes = 0;  ///< Fetched for them, and not among `bytes_to_host`.
  std::uint64_t recoveries = 0;        ///< Each may be from the loss of several nodes.
  std::uint64_t tasks_rerun = 0;
  std::uint64_t sequences = 0;  ///< Times that several launches went to a node as one command.
  std::uint64_t bytes_within_devices = 0;  ///< Between two copies of a buffer on one device.
};

}  // namespace MGL
