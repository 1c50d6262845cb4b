// What the subcommands do. Each returns the exit status, or throws an error that is fit to show.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace vcl::cli {

/// As with env and timeout, 125 is the tool's own failure, and 126 and 127 are the shell's.
inline constexpr int status_run_failed = 125;
inline constexpr int status_not_executable = 126;
inline constexpr int status_not_found = 127;

/// With none of `local_nodes`, `ssh_hosts` and `slurm`, the command uses the configured nodes.
struct RunOptions {
  unsigned local_nodes = 0;
  std::vector<std::string> ssh_hosts;
  bool slurm = false;
  bool merge = false;
  bool survive = false;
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

/// With none of the last three, it makes `file` itself.
struct KeygenRequest {
  std::string file;  ///< empty: the key_file setting
  std::optional<std::string> add;
  std::optional<std::string> withdraw;
  bool list = false;
};

int keygen_command(const KeygenRequest& request);

int show_config(bool describe);

// ---- For running nodes. `nodes` are as typed; none means all that are configured. ----

/// Once `app` has parsed one of them, `chosen` runs it.
void add_node_commands(CLI::App& app, std::function<int()>& chosen);

int show_status(const std::vector<std::string>& nodes, bool json);

/// `count` 0 goes on until it is told to stop.
int show_top(const std::vector<std::string>& nodes, double seconds, unsigned count);

int set_drained(const std::vector<std::string>& nodes, bool drained);

/// Drains the nodes, has them refuse new programs, and waits until they have none.
int empty_nodes(const std::vector<std::string>& nodes, std::optional<double> seconds);

struct ClientChoice {
  std::string node;
  std::uint64_t client = 0;  ///< as in `vcl status`
};

/// Returns when the program has left, or has said why it stays. `to` may be empty.
int move_program(const ClientChoice& program, const std::string& to);

int kill_program(const ClientChoice& program, const std::string& reason);

/// With client 0, it breaks all that are held on the node.
int break_leases(const ClientChoice& program, const std::string& reason);

struct UsageRequest {
  std::string by = "key";
  std::int64_t since = 0;  ///< a WallTime
  bool json = false;
  bool csv = false;
};

int show_usage(const std::vector<std::string>& nodes, const UsageRequest& request);

int run_doctor(const std::vector<std::string>& nodes, double patience_seconds);

}  // namespace vcl::cli
