// `vcl run --slurm`.
#include <algorithm>
#include <array>

#include "vcl-cli/child.hpp"
#include "vcl-cli/remote_cluster.hpp"
#include "vcl-wire/config/node_list.hpp"
#include "vcl-wire/config/text.hpp"

namespace vcl::cli {
namespace {

/// sbatch and srun pass on how the job's own tasks are laid out, bound and connected, in variables
/// that start so. The daemons are one to a node, and have all that the job has there.
constexpr std::array task_variables{"SLURM_NTASKS",       "SLURM_NPROCS",       "SLURM_CPUS_PER_",
                                    "SRUN_CPUS_PER_",     "SLURM_GPUS_PER_",    "SLURM_TRES_",
                                    "SLURM_GPU_BIND",     "SLURM_CPU_BIND",     "SLURM_MEM_BIND",
                                    "SLURM_DISTRIBUTION", "SLURM_HOSTFILE",     "SLURM_LABELIO",
                                    "SLURM_STD",          "SLURM_UNBUFFEREDIO", "SLURM_EXACT",
                                    "SLURM_EXCLUSIVE",    "SLURM_STEP_GPUS"};

std::vector<Host> allocated_hosts(const Variables& environment) {
  const auto found = environment.find("SLURM_JOB_NODELIST");
  if (found == environment.end() || !environment.contains("SLURM_JOB_ID")) {
    throw std::runtime_error(
        "--slurm needs an allocation: run it under sbatch, or as in 'salloc -N 2 vcl run --slurm'");
  }
  HostList list = read_host_list({&found->second, 1}, "/");
  if (!list.problems.empty()) throw std::runtime_error("SLURM_JOB_NODELIST: " + list.problems[0]);
  return std::move(list.hosts);
}

/// Where Slurm does not hand GPUs out, a job has all those of its nodes.
bool slurm_allots_gpus() {
  const std::string listing = output_of({"scontrol", "show", "config"});
  return std::ranges::any_of(text::split(listing, "\n"), [](std::string_view line) {
    return line.starts_with("GresTypes") && std::ranges::count(text::split(line, " =,"), "gpu") > 0;
  });
}

/// Slurm's name for a node need not be known to the name service.
std::map<std::string, std::string> slurm_addresses(const std::string& nodes) {
  const std::string listing = output_of({"scontrol", "--oneliner", "show", "node", nodes});
  std::map<std::string, std::string> addresses;
  for (const std::string_view line : text::split(listing, "\n")) {
    std::map<std::string_view, std::string> fields;  // the first wins, for free text comes last
    for (const std::string_view word : text::split(line, " ")) {
      fields.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
    }
    if (fields.contains("NodeAddr")) addresses[fields["NodeName"]] = fields["NodeAddr"];
  }
  return addresses;
}

std::vector<std::string> srun_command(std::size_t nodes, const std::vector<std::string>& more) {
  std::vector<std::string> command{
      "srun", "--job-name=vcld", fmt::format("--nodes={}", nodes),
      fmt::format("--ntasks={}", nodes), "--ntasks-per-node=1",
      // They share the job's cores and GPUs with its other steps.
      "--overlap", "--whole", "--cpu-bind=none", "--gpu-bind=none", "--mpi=none",
      // The loss of one is no reason to end the others.
      "--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--input=all", "--export=ALL", "--chdir=/"};
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

}  // namespace

Launched launch_through_slurm(RemoteCluster& cluster, const std::vector<std::string>& arguments,
                              Variables environment) {
  const std::vector<Host> hosts = allocated_hosts(environment);
  auto addresses = slurm_addresses(environment["SLURM_JOB_NODELIST"]);
  cluster.orders().handover.gpus_from_slurm = slurm_allots_gpus();
  std::erase_if(environment, [](const auto& variable) {
    return std::ranges::any_of(
        task_variables, [&](const char* start) { return variable.first.starts_with(start); });
  });

  Launcher& srun = cluster.launch(Launcher::Kind::srun, "slurm",
                                  srun_command(hosts.size(), arguments), environment);
  std::map<std::string, std::optional<Endpoint>> heard;
  const auto deadline = std::chrono::steady_clock::now() + time_to_launch;
  while (heard.size() < hosts.size() && !srun.status() &&
         std::chrono::steady_clock::now() < deadline) {
    cluster.attend();
    for (const auto& [name, address] : srun.reports()) heard[name] = address;
  }

  Launched launched;
  for (const Host& host : hosts) {
    if (const std::optional<Endpoint> bound = heard[host.name]) {
      const std::string& address = addresses.try_emplace(host.name, host.name).first->second;
      launched.nodes.push_back({address, bound->port});
    } else {
      launched.failed.push_back(host.name);
    }
  }
  srun.release_lines(!launched.failed.empty());
  if (std::chrono::steady_clock::now() >= deadline) {
    log::line(fmt::format("slurm: not all daemons served within {} s", time_to_launch.count()));
  }
  return launched;
}

}  // namespace vcl::cli
