// Daemons on other machines that last for one `vcl run`.
#pragma once

#include <chrono>
#include <list>
#include <string>
#include <vector>

#include "vcl-cli/launcher.hpp"

namespace vcl::cli {

/// A daemon loads its drivers before it serves, which takes GPUs a while.
inline constexpr std::chrono::seconds time_to_launch{120};

class RemoteCluster {
 public:
  explicit RemoteCluster(DaemonSetup setup) : setup_(std::move(setup)) {}

  /// Returns when the daemons have ended, or cannot be reached; those then end by themselves.
  ~RemoteCluster();

  DaemonSetup& setup() { return setup_; }

  Launcher& launch(Launcher::Kind kind, std::string label, std::vector<std::string> command,
                   const Variables& environment);

  /// Waits a moment for output, reads it, and sends heartbeats if they are due.
  void poll(std::chrono::milliseconds longest = std::chrono::milliseconds(20));

  /// Leaves `poll` to a child process, which goes on while Ctrl-Z has stopped this one.
  void poll_in_background();

 private:
  DaemonSetup setup_;
  std::list<Launcher> launchers_;
  std::chrono::steady_clock::time_point next_heartbeat_;
  std::optional<process::Child> background_;
};

/// The nodes that serve, and the names of those that do not. Their causes have been logged.
struct Launched {
  std::vector<Endpoint> nodes;
  std::vector<std::string> failed;
};

/// `hosts` are node lists, whose ports are those of sshd. `arguments` go to each ssh.
Launched launch_through_ssh(RemoteCluster& cluster, const std::vector<std::string>& hosts,
                            const std::vector<std::string>& arguments);

/// On each node of the allocation that this process is in. `arguments` go to srun.
Launched launch_through_slurm(RemoteCluster& cluster, const std::vector<std::string>& arguments,
                              Variables environment);

}  // namespace vcl::cli
