// The ports' results and traffic on real daemons.
#include <map>
#include <nlohmann/json.hpp>

#include "tests/shoc/ports.hpp"

namespace vcl::test {
namespace {

class PortsOnNodes : public Ports, public testing::WithParamInterface<int> {
 protected:
  PortsOnNodes() { use(cluster_); }

  Cluster cluster_{static_cast<std::size_t>(GetParam())};
};

TEST_P(PortsOnNodes, FftAgreesWithTheFourierSums) {
  expect_right_fft(1);
  expect_right_fft(13);
  const Outcome outcome = fft({"--passes=1", "--iterations=11", "--precision=single"});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_P(PortsOnNodes, StencilAgreesWithTheWeightedSums) {
  expect_right_stencil({3, 3, 2});
  expect_right_stencil({37, 53, 7, {"--split=stripes"}});
  expect_right_stencil({37, 53, 6, {"--split=blocks"}});
  expect_right_stencil({19, 23, 11, {"--split=blocks", "--halo=4"}});
}

INSTANTIATE_TEST_SUITE_P(, PortsOnNodes, testing::Values(1, 2, 3, 8),
                         testing::PrintToStringParamName());

TEST_F(Ports, BothAreRightOnTwoGpusUnderTls) {
  const Cluster cluster({.nodes = {gpu_node(), gpu_node()}});
  environment_ = cluster.client_environment({{"VCL_TRANSPORT", "tls"}});
  expect_right_fft(13);
  expect_right_stencil({402, 258, 5});
  expect_right_stencil({37, 53, 6, {"--split=blocks"}});
}

TEST_F(Ports, AMatrixThatNoOneDeviceCanHoldGivesTheRightResult) {
  // 402 by 258 floats are 414,864 bytes, and a step needs two such.
  const NodeSpec small{.drivers = {PACED_DRIVER},
                       .environment = {{"PACED_NS_PER_ITEM", "0"}, {"PACED_MEMORY", "400000"}}};
  const Cluster cluster(ClusterSpec{.nodes = {small, small, small}});
  use(cluster);
  expect_right_stencil({402, 258, 5});
  expect_right_stencil({402, 258, 4, {"--split=blocks"}});
}

TEST_F(Ports, MoreStepsSendNoMatrixDataOverTheClientsLinks) {
  Cluster cluster(ClusterSpec{.nodes = {{}, {}}, .client_links = LinkShape{}});
  use(cluster);
  const auto bytes_for = [&](const char* steps) {
    const auto so_far = [&] {
      return cluster.node(0).client_link().traffic().bytes() +
             cluster.node(1).client_link().traffic().bytes();
    };
    const std::uint64_t before = so_far();
    const Outcome outcome =
        stencil({"--rows=10", "--cols=8194", "-n1", "--precision=single", steps});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return so_far() - before;
  };
  const std::uint64_t for_few = bytes_for("--iterations=2");
  // One boundary is 32 KiB.
  EXPECT_LT(bytes_for("--iterations=52"), for_few + 50 * 4096);
}

TEST_F(Ports, TheTraceHasTheTasksNamesAndWhatEachFollows) {
  const Cluster cluster(1);
  use(cluster);
  environment_["VCL_TRACE"] = scratch_ / "trace.json";
  const Outcome outcome =
      stencil({"--rows=8", "--cols=8", "--iterations=3", "-n1", "-w0", "--precision=single"});
  ASSERT_EQ(outcome.status, 0) << outcome;

  const auto trace = nlohmann::json::parse(read_file(scratch_ / "trace.json"));
  std::map<int, std::vector<int>> steps;
  for (const auto& event : trace.at("traceEvents")) {
    if (event.value("cat", "") != "kernel" || event.at("args").value("task", "") != "stencil")
      continue;
    const auto& task = event.at("args");
    steps[task.at("task_id").get<int>()] = task.at("after").get<std::vector<int>>();
  }
  ASSERT_EQ(steps.size(), 3U);
  EXPECT_THAT(steps.rbegin()->second, testing::Contains(std::next(steps.rbegin())->first));
}

TEST_F(Ports, FftGivesEveryNodeTheSignalAndSendsItOnce) {
  Cluster cluster(ClusterSpec{.nodes = {{}, {}, {}}, .client_links = LinkShape{}});
  use(cluster);
  const Outcome outcome = fft({"--MB=8", "-n1", "-w0", "--iterations=3", "--precision=single"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  std::uint64_t sent = 0;
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    const Traffic traffic = cluster.node(i).client_link().traffic();
    sent += traffic.bytes_up;
    EXPECT_GT(traffic.bytes_down, 7U << 20U) << "node " << i << " returned no copy to check";
  }
  EXPECT_LT(sent, 9U << 20U);
}

}  // namespace
}  // namespace vcl::test
