// `vcl run --slurm`.
#include <algorithm>
#include <array>
#include <set>

#include "common/text.hpp"
#include "vcl-cli/child.hpp"
#include "vcl-cli/remote_cluster.hpp"
#include "vcl-wire/config/host_range.hpp"
#include "vcl-wire/config/node_list.hpp"

namespace vcl::cli {
namespace {

/// sbatch and srun pass on how the job's own tasks are laid out, bound and connected, in variables
/// that start so. The daemons are one to a node, and have all that the job has there.
constexpr std::array task_variables{"SLURM_NTASKS",   "SLURM_NPROCS",       "SLURM_CPUS_PER_",
                                    "SRUN_CPUS_PER_", "SLURM_GPUS",         "SLURM_GRES",
                                    "SLURM_TRES_",    "SLURM_GPU_BIND",     "SLURM_CPU_BIND",
                                    "SLURM_MEM_BIND", "SLURM_DISTRIBUTION", "SLURM_HOSTFILE",
                                    "SLURM_LABELIO",  "SLURM_STD",          "SLURM_UNBUFFEREDIO",
                                    "SLURM_EXACT",    "SLURM_EXCLUSIVE",    "SLURM_STEP_GPUS"};

std::vector<Host> allocated_hosts(const Variables& environment) {
  const auto found = environment.find("SLURM_JOB_NODELIST");
  if (found == environment.end() || !environment.contains("SLURM_JOB_ID")) {
    throw std::runtime_error(
        "--slurm needs an allocation: run it under sbatch, or as in 'salloc -N 2 vcl run --slurm'");
  }
  HostList list = read_host_list({&found->second, 1}, "/");
  if (!list.problems.empty()) throw std::runtime_error("SLURM_JOB_NODELIST: " + list.problems[0]);
  if (list.hosts.empty()) throw std::runtime_error("SLURM_JOB_NODELIST names no node");
  return std::move(list.hosts);
}

/// Where Slurm does not hand GPUs out, a job has all those of its nodes.
bool slurm_allots_gpus() {
  const std::string listing = output_of({"scontrol", "show", "config"});
  return std::ranges::any_of(text::split(listing, "\n"), [](std::string_view line) {
    return line.starts_with("GresTypes") && std::ranges::count(text::split(line, " =,"), "gpu") > 0;
  });
}

/// The NAME=VALUE words of a line from scontrol. The first of a name wins, for free text comes
/// last.
std::map<std::string_view, std::string> slurm_fields(std::string_view line) {
  std::map<std::string_view, std::string> fields;
  for (const std::string_view word : text::split(line, " ")) {
    fields.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  return fields;
}

/// Counts those in a list such as "gpu:a100:2(IDX:0,2),gpu(CNT:1),nic:1(IDX:0)".
std::size_t gpus_in(std::string_view resources) {
  std::size_t count = 0;
  for (std::string_view resource : text::split(resources, ")")) {
    const std::size_t open = resource.find('(');
    if (open == std::string_view::npos) continue;
    const std::string_view kind = resource.substr(resource.rfind(',', open) + 1);
    const std::string_view which = resource.substr(open + 1);
    if (!kind.starts_with("gpu:") && !kind.starts_with("gpu(")) continue;
    if (which.starts_with("CNT:")) count += text::to_unsigned(which.substr(4)).value_or(0);
    if (which.starts_with("IDX:") && which != "IDX:" && which != "IDX:N/A") {
      count += expand_ranges(fmt::format("[{}]", which.substr(4)), most_hosts).size();
    }
  }
  return count;
}

/// How many the job has on each of its nodes.
std::map<std::string, std::size_t> gpus_of(const std::string& job) {
  const std::string listing = output_of({"scontrol", "--details", "show", "job", job});
  std::map<std::string, std::size_t> gpus;
  // The number of an array's last task is also the array's, so other tasks may be listed too.
  bool ours = false;
  for (const std::string_view line : text::split(listing, "\n")) {
    auto fields = slurm_fields(line);
    if (line.starts_with("JobId=")) ours = fields["JobId"] == job;
    if (!ours || !line.starts_with("Nodes=")) continue;
    for (const Host& host : read_host_list({&fields["Nodes"], 1}, "/").hosts) {
      gpus[host.name] = gpus_in(fields["GRES"]);
    }
  }
  return gpus;
}

struct JobStep {
  std::vector<std::string> nodes;
  std::string gpus;  ///< the argument that asks for them, if there is one
  Launcher* launcher = nullptr;
};

/// A step that does not ask for the job's GPUs gets only what one of the job's tasks would. If the
/// job has more on some nodes than on others, Slurm gives them all only to a step of one node.
std::vector<JobStep> plan_steps(const std::vector<Host>& hosts,
                                std::map<std::string, std::size_t> gpus) {
  const std::size_t first = gpus[hosts.front().name];
  const bool even =
      std::ranges::all_of(hosts, [&](const Host& host) { return gpus[host.name] == first; });
  std::vector<JobStep> steps;
  if (even) steps.push_back({{}, first == 0 ? "" : fmt::format("--gres=gpu:{}", first)});
  for (const Host& host : hosts) {
    const std::size_t own = gpus[host.name];
    if (!even) steps.push_back({{}, own == 0 ? "--gres=none" : fmt::format("--gpus={}", own)});
    steps.back().nodes.push_back(host.name);
  }
  return steps;
}

/// Slurm's name for a node need not be known to the name service.
std::map<std::string, std::string> slurm_addresses(const std::string& nodes) {
  const std::string listing = output_of({"scontrol", "--oneliner", "show", "node", nodes});
  std::map<std::string, std::string> addresses;
  for (const std::string_view line : text::split(listing, "\n")) {
    auto fields = slurm_fields(line);
    if (fields.contains("NodeAddr")) addresses[fields["NodeName"]] = fields["NodeAddr"];
  }
  return addresses;
}

std::vector<std::string> srun_command(const std::vector<std::string>& nodes) {
  const std::string count = std::to_string(nodes.size());
  return {"srun", "--job-name=vcld", "--nodelist=" + text::join(nodes, ","), "--nodes=" + count,
          "--ntasks=" + count, "--ntasks-per-node=1",
          // They share the job's cores and GPUs with its other steps.
          "--overlap", "--whole", "--cpu-bind=none", "--gpu-bind=none", "--mpi=none",
          // The loss of one is no reason to end the others.
          "--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--input=all", "--export=ALL",
          "--chdir=/"};
}

/// Waits until each of the step's `count` nodes has reported, or the step has ended.
void await_step(RemoteCluster& cluster, Launcher& step, std::size_t count,
                std::chrono::steady_clock::time_point deadline) {
  const auto heard = [&] {
    std::set<std::string> names;
    for (const Launcher::Report& report : step.reports()) names.insert(report.name);
    return names.size();
  };
  while (heard() < count && !step.status()) {
    if (std::chrono::steady_clock::now() > deadline) {
      log::line(fmt::format("slurm: not all daemons served within {} s", time_to_launch.count()));
      return;
    }
    cluster.poll();
  }
}

}  // namespace

Launched launch_through_slurm(RemoteCluster& cluster, const std::vector<std::string>& arguments,
                              Variables environment) {
  const std::vector<Host> hosts = allocated_hosts(environment);
  auto addresses = slurm_addresses(environment["SLURM_JOB_NODELIST"]);
  cluster.setup().handover.gpus_from_slurm = slurm_allots_gpus();
  std::erase_if(environment, [](const auto& variable) {
    return std::ranges::any_of(
        task_variables, [&](const char* start) { return variable.first.starts_with(start); });
  });

  std::vector<JobStep> steps = plan_steps(hosts, gpus_of(environment["SLURM_JOB_ID"]));
  for (JobStep& step : steps) {
    std::vector<std::string> command = srun_command(step.nodes);
    if (!step.gpus.empty()) command.push_back(step.gpus);
    command.insert(command.end(), arguments.begin(), arguments.end());
    step.launcher = &cluster.launch(Launcher::Kind::srun, "slurm", command, environment);
  }

  std::map<std::string, std::optional<Endpoint>> heard;
  const auto deadline = std::chrono::steady_clock::now() + time_to_launch;
  for (const JobStep& step : steps) {
    await_step(cluster, *step.launcher, step.nodes.size(), deadline);
    for (const auto& [name, address] : step.launcher->reports()) heard[name] = address;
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
  for (const JobStep& step : steps) step.launcher->release_lines(!launched.failed.empty());
  return launched;
}

}  // namespace vcl::cli
