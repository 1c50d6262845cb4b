#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.hpp"
#include "vcl-cli/environment.hpp"
#include "vcl-wire/config/endpoint.hpp"
#include "vcl-wire/config/handover.hpp"

namespace vcl::cli {

/// What every daemon of a run is told.
struct DaemonSetup {
  std::string vcld;      ///< the program, as the nodes know it
  std::string fallback;  ///< what a node runs if it has nothing at that path
  Handover handover;
};

/// One ssh or srun, and what the daemons behind it have said. They read their setup from its
/// standard input, and end when that is closed, so they cannot outlive this process.
class Launcher {
 public:
  /// Only `asking_ssh` has the terminal, for a password.
  enum class Kind : std::uint8_t { ssh, asking_ssh, srun };

  struct Report {
    std::string name;                 ///< Slurm's for the node; empty under ssh
    std::optional<Endpoint> address;  ///< none if the daemon has ended
  };

  /// `command` lacks only what to run on the nodes. `label` starts each line that is passed on.
  Launcher(Kind kind, std::string label, std::vector<std::string> command,
           const Variables& environment, const DaemonSetup& setup);
  ~Launcher() { terminate(); }

  /// To poll for `read`; negative once its output has ended.
  int descriptor() const { return silent_ ? -1 : socket_.get(); }

  /// Takes what has been written, without blocking.
  void read();
  const std::vector<Report>& reports() const { return reports_; }

  /// Whether a line that is held has these words.
  bool has_said(std::string_view words) const;

  /// Lines are held at first, since a login's banner is of interest only if the start fails.
  /// This logs the daemons' own, or all, and from now on each as it comes.
  void release_lines(bool all);

  void send_heartbeat() const;

  /// Tells the daemons to end.
  void stop_daemons() const;

  /// The exit status, as a shell gives it, once the process has ended.
  std::optional<int> status();

  /// Asks it to end, so that ssh can restore the terminal, and kills it if it does not.
  void terminate();

 private:
  void take_line(std::string_view line);
  void pass_on(std::string_view line) const;

  std::string label_;
  Descriptor socket_;
  std::optional<process::Child> child_;
  bool silent_ = false;
  bool holding_ = true;
  std::string partial_;
  std::vector<std::string> held_;
  std::vector<Report> reports_;
};

}  // namespace vcl::cli
