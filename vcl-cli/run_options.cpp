#include <CLI/CLI.hpp>

#include "vcl-cli/commands.hpp"
#include "vcl-wire/config/node_list.hpp"

namespace vcl::cli {
namespace {

constexpr unsigned most_local_nodes = 256;

constexpr const char* run_help = R"(In full: vcl run [OPTIONS] -- COMMAND [ARGUMENTS...]

Without --local, --ssh or --slurm, the command uses the configured nodes. With one of them it gets
daemons of its own under a fresh key, which end when it does.

The exit status is the command's. It is 125 if vcl itself fails, 126 if the command cannot be
run, and 127 if it is not found.

Examples:
  vcl run --local 2 -- python3 arrays.py
  vcl run --ssh 'gpu[01-04]' --merge -- ./solver
  vcl run --ssh @hostfile --env LD_LIBRARY_PATH -- ./solver
  salloc -N 4 --gres=gpu:2 vcl run --slurm -- ./solver
  VCL_NODES=gpu1,gpu2:7500 vcl run -- clpeak)";

/// One value each time that it is given, so that the command is never taken for another.
CLI::Option* add_repeated(CLI::App& app, const char* name, const char* type, const char* help,
                          const std::function<void(const std::string&)>& take) {
  return app.add_option_function<std::string>(name, take, help)
      ->type_name(type)
      ->trigger_on_parse();
}

}  // namespace

void add_run_options(CLI::App& run, RunOptions& options) {
  const auto pass = [&options](const char* flag) {
    return [&options, flag](const std::string& value) {
      if (flag != nullptr) options.launcher_arguments.emplace_back(flag);
      options.launcher_arguments.push_back(value);
    };
  };
  CLI::Option* local =
      run.add_option("--local", options.local_nodes, "Start N nodes on this machine")
          ->type_name("N")
          ->check(CLI::Range(1U, most_local_nodes).description(""));
  CLI::Option* ssh =
      add_repeated(run, "--ssh", "HOSTS",
                   "Start a node through ssh on each [USER@]HOST[:SSH_PORT], range or @FILE",
                   [&options](const std::string& hosts) { options.ssh_hosts.push_back(hosts); })
          ->excludes(local);
  CLI::Option* slurm =
      run.add_flag("--slurm", options.slurm, "Start a node through srun on each host of this job")
          ->excludes(local, ssh);

  run.add_flag("--merge", options.merge,
               "Show all devices as one, which shares the program's kernels among them");
  run.add_flag("--survive", options.survive,
               "Go on elsewhere if a node is lost, from a checkpoint");
  run.add_flag("--profile", options.profile,
               "End with the devices' use, the links' bytes and the longest waits");

  add_repeated(run, "--ssh-config", "FILE", "Give ssh this configuration file", pass("-F"))
      ->needs(ssh);
  add_repeated(run, "--ssh-option", "NAME=VALUE", "Give ssh this option, as its -o does",
               pass("-o"))
      ->needs(ssh);
  add_repeated(run, "--srun-option", "ARGUMENT", "Give srun this further argument", pass(nullptr))
      ->needs(slurm);
  add_repeated(run, "--env", "NAME[=VALUE]", "Set a variable for the daemons, by default as here",
               [&options](const std::string& variable) { options.variables.push_back(variable); });
  run.add_option("--vcld", options.vcld,
                 "The daemon's path on the hosts; by default as here, or else on their PATH")
      ->type_name("FILE");
  run.add_option("--port", options.port, "The port that those daemons take; by default any")
      ->type_name("PORT")
      ->check(CLI::Range(1, UINT16_MAX).description(""));
  run.add_option("--min-nodes", options.least_nodes,
                 "Go on if N of them start; by default all must")
      ->type_name("N")
      ->check(CLI::Range(std::size_t{1}, most_hosts).description(""));
  run.prefix_command()->footer(run_help);
}

}  // namespace vcl::cli
