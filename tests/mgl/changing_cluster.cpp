#include "tests/mgl/changing_cluster.hpp"

#include <filesystem>
#include <iostream>
#include <sstream>

namespace MGL::test {

void ChangingCluster::start_nodes(std::size_t count, std::optional<std::size_t> listed,
                                  const char* ns_per_item) {
  using namespace vcl::test;
  ClusterSpec spec{.client_links = LinkShape{}, .peer_links = LinkShape{}};
  for (std::size_t node = 0; node < count; ++node) {
    spec.nodes.push_back(
        {.environment = quick_pocl,
         .arguments = sensors_.emplace_back().arguments({"--max-temperature", "90"})});
    if (ns_per_item == nullptr) continue;
    spec.nodes.back().drivers = {PACED_DRIVER};
    spec.nodes.back().environment["PACED_NS_PER_ITEM"] = ns_per_item;
  }
  cluster_.emplace(spec);
  cluster_->allow_in_log(
      "sendmsg: Broken pipe");  // from a spare worker, whose daemon was killed as it started
  list(listed.value_or(count));
  export_environment(cluster_->client_environment(
      {{"VCL_NODES", "@" + scratch_ / "nodes"}, {"VCL_NODE_TIMEOUT", "5s"}}));
}

std::string ChangingCluster::name_of(std::size_t node) {
  return to_string(cluster_->node(node).client_endpoint());
}

void ChangingCluster::list(std::size_t count) {
  std::string text;
  for (std::size_t node = 0; node < count; ++node) text += name_of(node) + "\n";
  std::filesystem::rename(scratch_.write("nodes.new", text), scratch_ / "nodes");
}

vcl::test::Command ChangingCluster::vcl_command(const std::string& command, std::size_t node,
                                                const std::vector<std::string>& more) {
  std::vector<std::string> words{vcl::test::build_path("bin/vcl"), command, name_of(node)};
  words.insert(words.end(), more.begin(), more.end());
  return {words};
}

void ChangingCluster::run_vcl(const std::string& command, std::size_t node,
                              const std::vector<std::string>& more) {
  const auto outcome = vcl::test::run(vcl_command(command, node, more));
  ASSERT_EQ(outcome.status, 0) << outcome;
}

bool ChangingCluster::comes_to_be(std::size_t device, DeviceState state) {
  return vcl::test::eventually([&] {
    const std::vector<DeviceInfo> devices = Context::GetDevices();
    return device < devices.size() && devices[device].state == state;
  });
}

void ChangingCluster::kill_and_recover(std::size_t node) {
  const std::uint64_t before = Context::GetStatistics().recoveries;
  cluster_->node(node).kill();
  ASSERT_TRUE(vcl::test::eventually([&] { return Context::GetStatistics().recoveries > before; }));
}

std::set<int> ChangingCluster::devices_of(const Task& task) {
  task.Finish();
  std::set<int> devices;
  for (const Execution& execution : task.GetProfile().executions) devices.insert(execution.device);
  return devices;
}

const std::vector<std::string>& Said::lines() {
  if (lines_) return *lines_;
  std::istringstream text(testing::internal::GetCapturedStderr());
  std::cerr << text.str();
  lines_.emplace();
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("mgl: ")) lines_->push_back(line.substr(5));
  }
  return *lines_;
}

}  // namespace MGL::test
