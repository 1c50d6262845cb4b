#include <fmt/core.h>

#include <filesystem>

#include "vcl-cli/child.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-cli/local_cluster.hpp"

namespace vcl::cli {
namespace {

/// The first of `places` that exists. They are relative to this program's folder, so that a build
/// tree and a moved install both work.
std::string find_beside_us(std::initializer_list<const char*> places) {
  const auto folder = std::filesystem::canonical("/proc/self/exe").parent_path();
  for (const char* place : places) {
    if (exists(folder / place)) return (folder / place).lexically_normal();
  }
  throw std::runtime_error(fmt::format("{} is missing: build or install all of VCL",
                                       (folder / *places.begin()).lexically_normal().string()));
}

int run_on_local_nodes(unsigned count, const std::vector<std::string>& command,
                       Variables environment, const LoadedSettings& settings) {
  LocalCluster cluster;
  environment["VCL_NODES"] =
      to_string(cluster.start(find_beside_us({"vcld"}), count, daemon_environment(settings)));
  environment["VCL_KEY_FILE"] = cluster.key_file();
  environment["VCL_DEVICE_NODES"] = "";  // it could only name nodes of some other cluster
  return run_in_foreground(command, environment);
}

}  // namespace

int run_command(unsigned local_nodes, const std::vector<std::string>& command) {
  // Problems in the settings are not logged here, since the ICD will log them in the command.
  const LoadedSettings settings = load_settings(SettingSources::of_this_process());
  const Variables environment = command_environment(
      find_beside_us({VCL_INSTALLED_LIBRARY_FOLDER "/libvcl.so", "../lib/libvcl.so"}));
  if (local_nodes > 0) end_like(run_on_local_nodes(local_nodes, command, environment, settings));

  if (settings.values.nodes.empty()) {
    for (const std::string& problem : settings.problems) log::warn("{}", problem);
    throw std::runtime_error(
        "no nodes are configured: set VCL_NODES=HOST[:PORT],... or try 'vcl run --local 2'");
  }
  become(command, environment);
}

}  // namespace vcl::cli
