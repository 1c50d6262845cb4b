#include "tests/mglc/support.hpp"

#include <algorithm>
#include <filesystem>

namespace vcl::test {
namespace {

const Environment quick_builds{{"POCL_WORK_GROUP_SPECIALIZATION", "0"}};

}  // namespace

Outcome Mglc::mglc(Words arguments, const Environment& environment) const {
  arguments.insert(arguments.begin(), build_path("bin/mglc"));
  const Environment plain{
      {"CXX", std::nullopt}, {"MGLC_CXX", std::nullopt}, {"TMPDIR", folder_.folder("tmp")}};
  return run(
      {.argv = arguments, .environment = merged(plain, environment), .folder = folder_.path()});
}

Outcome Mglc::run_natively(const Words& command) const {
  Environment environment = merged(driver_environment({pocl()}, folder_), quick_builds);
  environment["POCL_DEVICES"] = "pthread pthread";
  return run({.argv = command, .environment = environment, .folder = folder_.path()});
}

Outcome Mglc::run_on(const Cluster& cluster, const Words& command) {
  return run({.argv = command, .environment = cluster.client_environment()});
}

bool Mglc::exists(const std::string& name) const { return std::filesystem::exists(folder_ / name); }

ClusterSpec quick_nodes(std::size_t count) {
  return {.nodes = std::vector(count, NodeSpec{.environment = quick_builds})};
}

Words inputs_in(const std::string& folder) {
  Words names;
  for (const auto& entry :
       std::filesystem::directory_iterator(source_path("tests/mglc/" + folder))) {
    if (entry.path().extension() == ".cpp") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace vcl::test
