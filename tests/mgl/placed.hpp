// One test in several places, for what must not depend on the number of devices.
#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "tests/mgl/support.hpp"

namespace MGL::test {

enum class Place : std::uint8_t { one_device, two_devices, three_nodes };

inline void PrintTo(Place place, std::ostream* stream) {
  *stream << std::array{"OneDevice", "TwoDevices", "ThreeNodes"}.at(
      static_cast<std::size_t>(place));
}

class Placed : public testing::TestWithParam<Place> {
 protected:
  void SetUp() override {
    using namespace vcl::test;
    if (!std::filesystem::exists(build_path("lib/vcl/vcl-analyser"))) GTEST_SKIP() << "no analyser";
    if (on_nodes()) {
      cluster_.emplace(ClusterSpec{std::vector(3, NodeSpec{.environment = quick_pocl}), LinkShape{},
                                   LinkShape{}});
      export_environment(cluster_->client_environment());
    } else {
      export_environment(merged(driver_environment({pocl()}, scratch_), quick_pocl));
      export_environment({{"POCL_DEVICES", devices() == 1 ? "pthread" : "pthread pthread"}});
    }
    Context::CreateContext("OpenCL");
  }
  void TearDown() override { Context::Destroy(); }

  static bool on_nodes() { return GetParam() == Place::three_nodes; }
  static std::size_t devices() { return static_cast<std::size_t>(GetParam()) + 1; }

  /// How much a count of the context's grows during `action`.
  static std::uint64_t growth(std::uint64_t Statistics::* count,
                              const std::function<void()>& action) {
    const std::uint64_t before = Context::GetStatistics().*count;
    action();
    return Context::GetStatistics().*count - before;
  }

  std::uint64_t client_bytes() {
    std::uint64_t bytes = 0;
    for (std::size_t node = 0; node < cluster_->size(); ++node)
      bytes += cluster_->node(node).client_link().traffic().bytes();
    return bytes;
  }

  vcl::test::Scratch scratch_;
  std::optional<vcl::test::Cluster> cluster_;
};

inline std::size_t parts_of(const Task& task) {
  task.Finish();
  std::set<int> parts;
  for (const Execution& execution : task.GetProfile().executions) parts.insert(execution.part);
  return parts.size();
}

}  // namespace MGL::test
