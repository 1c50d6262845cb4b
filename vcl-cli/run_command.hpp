// `vcl run`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace vcl::cli {

/// With none of `local_nodes`, `ssh_hosts` and `slurm`, the command uses the configured nodes.
struct RunOptions {
  unsigned local_nodes = 0;
  std::vector<std::string> ssh_hosts;
  bool slurm = false;
  bool profile = false;

  std::vector<std::string> launcher_arguments;  ///< for ssh or srun
  std::vector<std::string> variables;           ///< NAME or NAME=VALUE, for the daemons
  std::string vcld;
  std::uint16_t port = 0;
  unsigned least_nodes = 0;  ///< 0: all
};

/// Gives `run` its flags and its help. `options` must outlive it.
void add_run_options(CLI::App& run, RunOptions& options);

/// Does not return, but throws an error that is fit to show.
int run_command(const RunOptions& options, const std::vector<std::string>& command);

}  // namespace vcl::cli
