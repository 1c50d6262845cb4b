// The model of random commands, on clusters of many kinds. MODEL_SEEDS=N runs more of them.
#include "tests/icd/model.hpp"
#include "tests/icd/pointer_model.hpp"

namespace vcl::test {
namespace {

template <class Commands = Model>
void run_model(
    Rig& rig, std::size_t size, int steps, const std::function<void()>& between = [] {}) {
  for (int seed = 1; seed <= model_seeds(3); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Commands model(rig, size, seed);
    for (int step = 0; step < steps; ++step) {
      model.step();
      between();
    }
    model.check();
    if (testing::Test::HasFailure()) return;
  }
}

const ClusterSpec two_vendors{.nodes = {{}, staged, {.drivers = {oclgrind(), pocl()}}}};

TEST(RandomCommands, MatchAPlainModelOnThreeNodesWithTwoVendors) {
  Rig rig(two_vendors);
  run_model(rig, 8192, 400);
}

TEST(RandomCommands, MatchItWhenDevicesHoldOnlyHalfOfTheBuffers) {
  Rig rig(two_vendors, {{"VCL_DEVICE_MEMORY_LIMIT", "16K"}, {"VCL_TRANSPORT", "tcp"}});
  run_model(rig, 8192, 400);
}

TEST(RandomCommands, MatchItWhenDevicesHoldOnlyWindowsOfEachBuffer) {
  Rig rig({.nodes = {{}, gpu_node()}}, {{"VCL_DEVICE_MEMORY_LIMIT", "400K"}});
  run_model(rig, 512 << 10, 150);
}

TEST(RandomCommands, MatchItOnGpusWithEveryQuirk) {
  Rig rig({.nodes = {gpu_node({{"PACED_NS_PER_ITEM", "0,1000"}}), gpu_node(), {}}});
  run_model(rig, 8192, 400);
}

TEST(RandomCommands, MatchItWhenFourQueuesShareOneGpu) {
  Rig rig({.nodes = {gpu_node({{"PACED_NS_PER_ITEM", "20000"}})}});
  rig.all.push_back(rig.all[0]);  // for two more
  run_model(rig, 8192, 400);
}

TEST(RandomCommands, MatchItWithLongStreamsOnGpusThatHaveRoomForHalfOfTheBuffers) {
  const NodeSpec crowded = gpu_node({{"PACED_MEMORY", std::to_string(1024 * mebibyte)},
                                     {"PACED_MEMORY_TAKEN", std::to_string(1009 * mebibyte)}});
  Rig rig({.nodes = {crowded, crowded}}, {{"VCL_TRANSPORT", "tls"}});
  run_model(rig, 3 * mebibyte, 60);
}

TEST(RandomCommands, MatchItWithLongStreamsOverSharedMemory) {
  Rig rig({.nodes = {{}, staged, {}}}, {{"VCL_TRANSPORT", "shm"}});
  run_model(rig, 5 * mebibyte, 40);
}

TEST(RandomCommands, MatchItWhenTheClientRelays) {
  Rig rig(ClusterSpec{{{}, staged, {}}, LinkShape{}, LinkShape{}});
  rig.cluster.node(0).peer_link().refuse();
  rig.cluster.node(1).peer_link().refuse();
  run_model(rig, 3 * mebibyte, 40);
}

TEST(RandomCommands, MatchItOnPointersAmongTwoDevicesOfOneNodeAndAnotherNode) {
  Rig rig({.nodes = {{.environment = {{"POCL_DEVICES", "pthread pthread"}}}, {}}},
          {{"VCL_DEVICE_MEMORY_LIMIT", "200K"}});
  run_model<PointerModel>(rig, 100'000, 300);
}

TEST_F(MergedCommands, MatchAPlainModel) {
  Rig rig(plain(3), {{"VCL_MERGE", "always"}});
  run_model(rig, 8192, 400);
}

TEST_F(MergedCommands, MatchItOnGpusThatHoldOnlyWindows) {
  Rig rig(plain(3, gpu_node()), {{"VCL_MERGE", "auto"}, {"VCL_DEVICE_MEMORY_LIMIT", "1200K"}});
  run_model(rig, 512 << 10, 150);
}

struct CutLinks : testing::TestWithParam<std::tuple<std::string, std::size_t>> {};

TEST_P(CutLinks, LoseNothingAndRepeatNothing) {
  const auto [transport, size] = GetParam();
  Rig rig(ClusterSpec{{{}, staged, {}}, LinkShape{}, LinkShape{}}, {{"VCL_TRANSPORT", transport}});
  std::mt19937 random(1);
  run_model(rig, size, 60, [&, most = size] {
    Node& node = rig.cluster.node(random() % 3);
    Link& link = random() % 2 == 0 ? node.client_link() : node.peer_link();
    link.cut_after(random() % most, random() % 3 == 0 ? Direction::down : Direction::up);
  });
  std::uint64_t mended = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    mended += rig.cluster.node(i).client_link().traffic().connections - 2 +
              rig.cluster.node(i).peer_link().traffic().connections - 2;
  }
  RecordProperty("mended", static_cast<int>(mended));
  EXPECT_GE(mended, 10U);
  EXPECT_EQ(rig.faults(), "");
}

INSTANTIATE_TEST_SUITE_P(RandomCommands, CutLinks,
                         testing::Combine(testing::Values("tcp", "tls"),
                                          testing::Values(8192, 2 * mebibyte)),
                         [](const auto& test) {
                           return std::get<0>(test.param) + std::to_string(std::get<1>(test.param));
                         });

}  // namespace
}  // namespace vcl::test
