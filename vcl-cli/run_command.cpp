#include <fmt/core.h>

#include <algorithm>

#include "common/process/foreground.hpp"
#include "common/text.hpp"
#include "kernel-analysis/summary/client.hpp"
#include "vcl-cli/child.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-cli/local_cluster.hpp"
#include "vcl-cli/own_files.hpp"
#include "vcl-cli/remote_cluster.hpp"
#include "vcl-wire/config/settings_list.hpp"

namespace vcl::cli {
namespace {

struct Run {
  const RunOptions& options;
  const std::vector<std::string>& command;
  LoadedSettings settings;
  Variables environment;  ///< the command's
};

/// Those of --env.
Variables chosen_variables(const RunOptions& options) {
  const Variables ours = our_environment();
  Variables variables;
  for (const std::string& given : options.variables) {
    const std::string name = given.substr(0, given.find('='));
    if (name.empty() || (name == given && !ours.contains(name))) {
      throw std::runtime_error("--env: there is no variable " + text::quote(name));
    }
    variables[name] = name == given ? ours.at(name) : given.substr(name.size() + 1);
  }
  return variables;
}

/// It leaves `always`, if the settings ask for that.
void merge_devices(Run& run) {
  const auto libraries = std::filesystem::path(own_library()).parent_path();
  if (!std::filesystem::exists(libraries / analysis::analyser_beside_libraries)) {
    throw std::runtime_error(std::string("--merge: ") + analysis::no_analyser);
  }
  if (run.settings.values.merge == Merging::off) run.environment["VCL_MERGE"] = "auto";
}

/// Returns the command's wait status.
int run_on(const std::vector<Endpoint>& nodes, const std::string& key_file, Run& run) {
  run.environment["VCL_NODES"] = to_string(nodes);
  run.environment["VCL_KEY_FILE"] = key_file;
  run.environment["VCL_DEVICE_NODES"] = "";  // it could only name nodes of some other cluster
  return process::run_in_foreground({}, [&] { return become(run.command, run.environment); });
}

int run_on_local_nodes(Run& run) {
  Variables environment = chosen_variables(run.options);
  environment.merge(daemon_environment(run.settings));
  const std::string key_file = key_file_in_memory(random_key());
  LocalCluster cluster;
  return run_on(cluster.start(own_daemon(), run.options.local_nodes, key_file, environment),
                key_file, run);
}

DaemonSetup setup_for(const Run& run) {
  const std::string& named = run.options.vcld;
  DaemonSetup setup{named.empty() ? beside_us("vcld") : named, named.empty() ? "vcld" : named};
  if (setup.vcld.find('\n') != std::string::npos) {
    throw std::runtime_error("the path of vcld has a line break in it");
  }
  Handover& handover = setup.handover;
  handover.key = random_key();
  handover.port = run.options.port;
  // Longer than a worker waits for its client, so that this never cuts a job short.
  handover.missed_heartbeats = static_cast<std::uint32_t>(
      std::max<std::int64_t>(5, 3 * run.settings.values.node_timeout / heartbeat_interval));
  handover.variables = chosen_variables(run.options);
  for (const Setting& setting : setting_list()) {  // for the rest, each host has its own files
    if (setting.name == "log" || setting.name == "node_timeout") {
      handover.variables.emplace(setting.variable(), setting.show(run.settings.values));
    }
  }
  return setup;
}

void check_enough(const Launched& launched, std::size_t least) {
  const std::size_t count = launched.nodes.size();
  const std::string missing = "no daemon started on " + text::join(launched.failed, ", ");
  if (least == 0 && !launched.failed.empty()) {
    throw std::runtime_error(
        count == 0 ? missing
                   : fmt::format("{}; --min-nodes {} would use the rest", missing, count));
  }
  if (count < least) {
    throw std::runtime_error(fmt::format("{}--min-nodes asks for {}, and there are {}",
                                         launched.failed.empty() ? "" : missing + "; ", least,
                                         count));
  }
  if (!launched.failed.empty()) log::warn("{}; going on with the rest", missing);
}

int run_on_remote_nodes(Run& run) {
  const RunOptions& options = run.options;
  RemoteCluster cluster(setup_for(run));
  const Launched launched =
      options.slurm ? launch_through_slurm(cluster, options.launcher_arguments,
                                           daemon_environment(run.settings))
                    : launch_through_ssh(cluster, options.ssh_hosts, options.launcher_arguments);
  check_enough(launched, options.least_nodes);
  cluster.poll_in_background();
  return run_on(launched.nodes, key_file_in_memory(cluster.setup().handover.key), run);
}

}  // namespace

int run_command(const RunOptions& options, const std::vector<std::string>& command) {
  // Problems in the settings are not logged here, since the ICD will log them in the command.
  Run run{options, command, load_settings(SettingSources::of_this_process()),
          command_environment(own_library())};
  if (options.merge) merge_devices(run);
  if (options.survive) run.environment["VCL_SURVIVE"] = "true";
  if (options.profile) run.environment["VCL_PROFILE"] = "true";
  if (options.slurm || !options.ssh_hosts.empty()) process::end_like(run_on_remote_nodes(run));
  if (!options.vcld.empty() || options.port != 0 || options.least_nodes != 0) {
    throw std::runtime_error("--vcld, --port and --min-nodes need --ssh or --slurm");
  }
  if (options.local_nodes > 0) process::end_like(run_on_local_nodes(run));
  if (!options.variables.empty()) throw std::runtime_error("--env needs --local, --ssh or --slurm");

  if (!run.settings.values.has_nodes()) {
    for (const std::string& problem : run.settings.problems) log::warn("{}", problem);
    throw std::runtime_error(no_nodes_configured);
  }
  become(command, run.environment);
}

}  // namespace vcl::cli
