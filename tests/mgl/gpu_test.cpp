// MGL on a discrete GPU's driver, natively and through VCL.
#include <deque>
#include "tests/mgl/support.hpp"

#include "tests/support/cluster.hpp"

namespace MGL::test {
namespace {

class OnAGpu : public testing::TestWithParam<bool> {
 protected:
  void start(const vcl::test::Environment& more, const Options& options = {}) {
    using namespace vcl::test;  // NOLINT(google-build-using-namespace)
    const NodeSpec node =
        gpu_node(merged(merged(quick_pocl, more), {{"PACED_CONTROL", control_.path()}}));
    if (GetParam()) cluster_.emplace(ClusterSpec{.nodes = {node}});
    export_environment(cluster_
                           ? cluster_->client_environment()
                           : merged(driver_environment(node.drivers, control_), node.environment));
    MGL::Context::CreateContext(options);
  }

  /// Runs a kernel of 2 s, and then one for which its 8 MiB must leave the device.
  void expect_the_program_to_go_on_while_room_is_made(const vcl::test::Environment& more,
                                                      const Options& options) {
    start(vcl::test::merged(more, {{"PACED_NS_PER_ITEM", "1000000"}}), options);
    const Array<unsigned> first(2 << 20);
    const Array<unsigned> second(2 << 20);
    const Kernel add = kernel("add");
    MGL::Run(add, 1, inout(first), 1).Finish();
    const Task slow = MGL::Run(add, 2000, inout(first), 2);
    MGL::Run(add, 1, inout(second), 5);
    RunOnHost([] {}).Finish();
    EXPECT_EQ(slow.GetState(), STATE_RUNNING);
    EXPECT_EQ(first.Read(0), 3U);
    EXPECT_EQ(second.Read(0), 5U);
  }
  void TearDown() override { Context::Destroy(); }

  vcl::test::Scratch control_;
  std::optional<vcl::test::Cluster> cluster_;
};

INSTANTIATE_TEST_SUITE_P(, OnAGpu, testing::Bool(),
                         [](const auto& test) { return test.param ? "ThroughVcl" : "Natively"; });

TEST_P(OnAGpu, IdleBuffersMakeRoomWhenTheDriverRefuses) {
  start({{"PACED_MEMORY", std::to_string(256 << 20)},
         {"PACED_MEMORY_TAKEN", std::to_string(200 << 20)}});
  std::deque<Array<unsigned>> arrays;
  for (unsigned i = 0; i < 14; ++i) arrays.emplace_back(std::vector(2 << 20, i));
  for (int round = 0; round < 3; ++round) {
    for (const auto& array : arrays) MGL::Run(kernel("add"), 1, inout(array), 1);
  }
  for (unsigned i = 0; i < arrays.size(); ++i) {
    EXPECT_EQ(arrays[i].Read(0), i + 3);
    EXPECT_EQ(arrays[i].Read(arrays[i].size() - 1), i);
  }
}

TEST_P(OnAGpu, AnEvictionHoldsUpNeitherTheProgramNorItsHostTasks) {
  expect_the_program_to_go_on_while_room_is_made({}, {.device_memory = 12 << 20});
}

TEST_P(OnAGpu, ARefusedAllocationHoldsUpNeitherTheProgramNorItsHostTasks) {
  expect_the_program_to_go_on_while_room_is_made(
      {{"PACED_MEMORY", std::to_string(256 << 20)},
       {"PACED_MEMORY_TAKEN", std::to_string(236 << 20)}},
      {});
}

TEST_P(OnAGpu, AKernelThatFailsDoesNotSpoilItsQueue) {
  start({});
  const Array<unsigned> spoiled(4);
  control_.write("fail-kernel", "");
  expect_error([&] { MGL::Run(kernel("add"), 4, inout(spoiled), 1).Finish(); }, ERROR_DEVICE,
               {"failed"});
  const Array<unsigned> fresh(4);
  MGL::Run(kernel("add"), 4, inout(fresh), 5);
  EXPECT_EQ(fresh.Read(3), 5U);
}

}  // namespace
}  // namespace MGL::test
