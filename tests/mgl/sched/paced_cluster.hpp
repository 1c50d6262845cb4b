#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "tests/mgl/support.hpp"

namespace MGL::test {

/// Real daemons with a paced device each, whose reported run times are exact on any machine.
class OnPacedNodes : public testing::Test {
 protected:
  void TearDown() override { Context::Destroy(); }

  static vcl::test::NodeSpec paced_node(int ns_per_item, const vcl::test::Environment& more = {}) {
    using vcl::test::merged;
    return {{PACED_DRIVER},
            merged(merged(quick_pocl, {{"PACED_NS_PER_ITEM", std::to_string(ns_per_item)}}), more)};
  }

  void start(const std::vector<vcl::test::NodeSpec>& nodes, const Options& options = {}) {
    cluster_.emplace(vcl::test::ClusterSpec{nodes});
    vcl::test::export_environment(cluster_->client_environment());
    Context::CreateContext(options);
  }

  static int device_of(const Task& task) {
    task.Finish();
    return task.GetProfile().executions.at(0).device;
  }

  /// The tasks' names, in the order in which they started.
  static std::vector<std::string> order_of(std::vector<Task> tasks) {
    Context::Finish();
    std::ranges::sort(tasks, {},
                      [](const Task& task) { return task.GetProfile().executions.at(0).start; });
    std::vector<std::string> names(tasks.size());
    std::ranges::transform(tasks, names.begin(), &Task::GetName);
    return names;
  }

  static Task fill(TaskOptions options, std::size_t items) {
    return MGL::Run(std::move(options), kernel("fill"), items, overwrite(Array<unsigned>(items)),
                    1);
  }

  std::optional<vcl::test::Cluster> cluster_;
};

}  // namespace MGL::test
