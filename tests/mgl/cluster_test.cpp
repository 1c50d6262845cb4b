// MGL on VCL, through real daemons.
#include <CL/cl_vcl.h>

#include <iostream>
#include <set>

#include "tests/mgl/support.hpp"
#include "tests/support/opencl.hpp"

namespace MGL::test {
namespace {

using vcl::test::LinkShape;
using vcl::test::NodeSpec;

class OnCluster : public testing::Test {
 protected:
  static constexpr std::size_t cell = sizeof(unsigned);

  void TearDown() override { Context::Destroy(); }

  static NodeSpec paced(const vcl::test::Environment& settings) {
    return {{PACED_DRIVER}, vcl::test::merged(quick_pocl, settings)};
  }

  void start(std::size_t count, const NodeSpec& node = {.environment = quick_pocl}) {
    start(std::vector(count, node));
  }
  void start(const std::vector<NodeSpec>& nodes) {
    cluster_.emplace(vcl::test::ClusterSpec{nodes, LinkShape{}, LinkShape{}});
    vcl::test::export_environment(cluster_->client_environment(client_settings_));
    Context::CreateContext("OpenCL");
  }

  /// In both directions, on all links of one kind.
  std::uint64_t bytes_on(vcl::test::Link& (vcl::test::Node::*link)()) {
    std::uint64_t bytes = 0;
    for (std::size_t node = 0; node < cluster_->size(); ++node) {
      bytes += (cluster_->node(node).*link)().traffic().bytes();
    }
    return bytes;
  }
  std::uint64_t client_bytes() { return bytes_on(&vcl::test::Node::client_link); }
  std::uint64_t peer_bytes() { return bytes_on(&vcl::test::Node::peer_link); }

  /// Runs 100 steps of a stencil on 4 nodes, whose halos make `halo_cells` in `messages` a step.
  void expect_only_halos_to_travel(const TiledScatter& tiles, std::size_t width, std::size_t height,
                                   std::size_t halo_cells, std::size_t messages);

  vcl::test::Environment client_settings_;
  std::optional<vcl::test::Cluster> cluster_;
};

TEST_F(OnCluster, RandomGraphsEqualTheSerialResultOnThreeNodes) {
  start(3);
  for (unsigned seed = 41; seed <= 52; ++seed) expect_serial_graph(seed, 100, seed % 3 != 0);
  EXPECT_THAT(Context::GetStatistics().peak_memory, testing::Each(testing::Gt(0U)));
  // On each node as it is, and perhaps as rewritten for slices that share memory.
  EXPECT_THAT(Context::GetStatistics().builds, testing::AnyOf(3U, 6U));
}

TEST_F(OnCluster, EachDependentReadCountsAsARoundTrip) {
  start(1);
  cluster_->node(0).client_link().reshape({.delay = std::chrono::milliseconds(5)});
  const auto round_trips = [] {
    return vcl::test::info<cl_node_traffic_vcl>(clGetDeviceInfo, vcl::test::devices().at(0),
                                                CL_DEVICE_NODE_TRAFFIC_VCL)
        .round_trips;
  };
  std::vector<unsigned> values(4);
  Array array(values);
  cl_ulong before = 0;
  for (unsigned step = 0; step <= 50; ++step) {
    MGL::Run(kernel("add"), values.size(), inout(array), 1U);
    array.Sync();
    ASSERT_EQ(values[0], step + 1);
    if (step == 0) before = round_trips();
  }
  EXPECT_GE(round_trips() - before, 45U);  // an answer may come before MGL has begun to wait
  EXPECT_LE(round_trips() - before, 100U);
}

TEST_F(OnCluster, RandomGraphsEqualTheSerialResultOnTwoVendorsAtOnce) {
  start({{.environment = quick_pocl}, {.drivers = {vcl::test::oclgrind()}}});
  Context::CreateContext({.placement = PLACE_ROUND_ROBIN});  // or the slower would be left idle
  const std::vector<DeviceInfo> devices = Context::GetDevices();
  ASSERT_NE(devices.at(0).vendor, devices.at(1).vendor);
  for (unsigned seed = 61; seed <= 66; ++seed) expect_serial_graph(seed, 100, seed % 3 != 0);
  EXPECT_GT(Context::GetStatistics().copies_between_devices, 100U);

  const Kernel choosy("#if __OPENCL_VERSION__ > 120\n#error too new\n#endif\nkernel void k() {}",
                      "k");
  const Task task = MGL::Run({.set = 0}, choosy, 1);
  task.Finish();
  EXPECT_EQ(task.GetProfile().executions.at(0).device, 1) << "the only one that builds it";
}

void OnCluster::expect_only_halos_to_travel(const TiledScatter& tiles, std::size_t width,
                                            std::size_t height, std::size_t halo_cells,
                                            std::size_t messages) {
  constexpr std::size_t steps = 100;
  std::vector<unsigned> expected = count_to(width * height);
  std::vector<unsigned> spare = expected;
  Array<unsigned> source(std::as_const(expected));
  Array<unsigned> target(std::as_const(expected));
  const auto step = [&] {
    const ScatterTask task =
        Scatter(kernel("smooth"), in(source, tiles), out(target, tiles), tiles.Pitch(), 1);
    task.Exchange();
    std::swap(source, target);
    return task;
  };
  step();  // which scatters
  Context::Finish();
  const Statistics before = Context::GetStatistics();
  const std::uint64_t client_before = client_bytes();
  const std::uint64_t peers_before = peer_bytes();

  // A client that waited for any answer would hang here.
  for (std::size_t node = 0; node < 4; ++node) cluster_->node(node).client_link().go_silent();
  for (std::size_t count = 0; count < steps; ++count) step();
  for (std::size_t node = 0; node < 4; ++node) cluster_->node(node).client_link().restore();
  Context::Finish();

  const Statistics after = Context::GetStatistics();
  const std::uint64_t halos = steps * halo_cells * cell;
  const std::uint64_t on_peer_links = peer_bytes() - peers_before;
  const std::uint64_t on_client_links = client_bytes() - client_before;
  std::cout << "halos " << halos << ", between nodes " << on_peer_links << ", client "
            << on_client_links << '\n';
  EXPECT_EQ(after.bytes_between_devices - before.bytes_between_devices, halos);
  EXPECT_EQ(after.copies_between_devices - before.copies_between_devices, steps * messages);
  EXPECT_GE(on_peer_links, halos);
  EXPECT_LE(on_peer_links, halos + (halos / 10) + (steps * messages * 1024));
  EXPECT_EQ(after.bytes_to_devices, before.bytes_to_devices);
  EXPECT_EQ(after.bytes_to_host, 0U);
  EXPECT_LT(on_client_links, steps * (4 + messages) * 512)
      << "commands and their ends, and no data";

  for (std::size_t count = 0; count <= steps; ++count) {
    smooth_on_host(expected, spare, width, 1);
    std::swap(expected, spare);
  }
  EXPECT_TRUE(source.Read() == expected);
}

TEST_F(OnCluster, InStripesOnlyHalosTravelAndTheClientNeverWaits) {
  start(4);
  expect_only_halos_to_travel(StripeScatter(1026, 18, cell, 4, 1, 1), 1026, 18, 6 * 1024, 6);
}

TEST_F(OnCluster, InBlocksOnlyHalosTravelAndTheClientNeverWaits) {
  start(4);
  expect_only_halos_to_travel(ImageScatter(258, 258, cell, 4, 1, 1), 258, 258, 4 * (128 + 128 + 1),
                              12);
}

TEST_F(OnCluster, AMatrixThatNoOneDeviceCanHoldStaysOnThreeOfThem) {
  start(3, paced({{"PACED_NS_PER_ITEM", "0"}, {"PACED_MEMORY", "100000"}}));
  expect_serial_stencil({.width = 160, .height = 160, .element_size = cell, .halo = 1, .border = 1},
                        false, 5);
  EXPECT_EQ(Context::GetStatistics().bytes_to_host, 158 * 158 * cell);
}

TEST_F(OnCluster, IndependentTasksRunAtOnceAndTheirLargeInputLeavesTheClientOnce) {
  start(3, paced({{"PACED_NS_PER_ITEM", "1000000000"}}));
  const Array table(count_to(1 << 20));
  const Array results(std::vector{10U, 20U, 30U});
  MGL::Run(kernel("look_up"), 0, in(results), 1, inout(Array<unsigned>(1))).Finish();  // builds
  const std::uint64_t before = client_bytes();
  std::vector<Task> tasks;
  for (const std::size_t index : {0, 1, 2}) {
    tasks.push_back(MGL::Run(kernel("look_up"), 1, in(table), 7, inout(results.Slice(index, 1))));
  }
  EXPECT_THAT(results.Read(), ElementsAre(3, 6, 2));
  EXPECT_LT(client_bytes() - before, table.GetSize() * 11 / 10);

  std::set<int> devices;
  const Execution first = tasks[0].GetProfile().executions.at(0);
  for (const Task& task : tasks) {
    const Execution execution = task.GetProfile().executions.at(0);
    devices.insert(execution.device);
    EXPECT_LT(execution.start, first.end);
    EXPECT_NEAR(task.GetRuntime(), 1, 0.01);
  }
  EXPECT_EQ(devices.size(), 3U);
}

TEST_F(OnCluster, WithoutRecoveryALostNodeFailsItsTasksAndTheirReadersAndNothingElse) {
  client_settings_ = {{"VCL_NODE_TIMEOUT", "3s"}, {"MGL_RECOVERY", "off"}};
  start(2, paced({{"PACED_NS_PER_ITEM", "1000000"}}));
  Array<unsigned> stranded(1);
  stranded.SetName("stranded");
  const Array<unsigned> doomed(100'000);
  const Array spared(std::vector{1U});
  MGL::Run({.set = 1}, kernel("fill"), 1, out(stranded), 1).Finish();
  const Task endless =
      MGL::Run({.name = "endless", .set = 1}, kernel("fill"), 100'000, out(doomed), 1);
  const Task reader = RunOnHost([](auto) { ADD_FAILURE(); }, in(doomed));
  cluster_->node(1).kill();

  expect_error([&] { endless.Finish(); }, ERROR_DEVICE,
               {"task 'endless'", Context::GetDevices().at(1).node});
  expect_error([&] { reader.Finish(); }, ERROR_DEPENDENCY, {"task 'endless'"});
  expect_error([&] { static_cast<void>(stranded.Read()); }, ERROR_DEVICE,
               {"buffer 'stranded' was lost"});
  for (const std::size_t set : {0, 1, 2, 3}) {
    MGL::Run({.set = set}, kernel("add"), 1, inout(spared), 1);
  }
  EXPECT_EQ(spared.Read(0), 5U);
}

}  // namespace
}  // namespace MGL::test
