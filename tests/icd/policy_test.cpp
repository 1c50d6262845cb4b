#include <list>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

TEST(Policy, SettingsChooseDevices) {
  const NodeSpec two{.environment = {{"POCL_DEVICES", "pthread pthread"}}};
  Cluster cluster({.nodes = {two, {.drivers = {oclgrind()}}, {}}});
  const auto nodes = [&](const Environment& settings) {
    return run(client(cluster, "list", settings)).out;
  };
  EXPECT_EQ(nodes({}), "0012\n");
  EXPECT_EQ(nodes({{"VCL_DEVICE_NODES", to_string(cluster.node(2).endpoint())}}), "2\n");
  EXPECT_EQ(nodes({{"VCL_DEVICE_TYPE", "gpu"}}), "1\n");
  EXPECT_EQ(nodes({{"VCL_DEVICE_VENDOR", "oclg"}}), "1\n");
  EXPECT_EQ(nodes({{"VCL_DEVICE_NAME", "PTHREAD"}}), "002\n");
  EXPECT_EQ(nodes({{"VCL_DEVICE_INDEX", "1,3"}}), "02\n");
  EXPECT_EQ(nodes({{"VCL_MAX_DEVICES", "3"}}), "001\n");
  EXPECT_THAT(run(client(cluster, "list", {{"VCL_DEVICE_NAME", "none"}})).err,
              HasSubstr("hide all"));
}

TEST(Policy, AContextFromATypeTakesTheLeastBusyNodeOrTheCluster) {
  const Cluster cluster(plain(2, {.environment = {{"POCL_DEVICES", "pthread pthread"}}}));
  EXPECT_EQ(run(client(cluster, "from-type", {{"VCL_CONTEXT_SCOPE", "cluster"}})).out, "0011\n");
  Process busy(client(cluster, "stay"));
  busy.wait_for_output("holding");
  EXPECT_TRUE(eventually([&] { return run(client(cluster, "from-type")).out == "11\n"; }));
}

TEST(Policy, EightCopiesThatTakeTheFirstDeviceSpreadOverEightNodesIfAskedTo) {
  const Cluster cluster(8);
  std::list<Process> copies;
  for (int i = 0; i < 8; ++i) {
    copies.emplace_back(client(cluster, "stay", {{"VCL_DEVICE_ORDER", "spread"}}));
  }
  std::set<std::string> taken;
  for (Process& copy : copies) {
    copy.wait_for_output("holding");
    taken.insert(copy.out());
  }
  EXPECT_EQ(taken.size(), 8U);
}

TEST(Policy, WithNoNodeConfiguredThereIsNoPlatform) {
  const Cluster cluster(0);
  const Outcome outcome = run(client(cluster, "list"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("no nodes are configured"));
}

TEST(Policy, ADeviceTellsItsNodeAndThatNodesLoad) {
  Rig rig(plain(2));
  Process other(client(rig.cluster, "stay"));
  other.wait_for_output("holding");
  EXPECT_EQ(info<std::string>(clGetDeviceInfo, rig.all[1], CL_DEVICE_NODE_NAME_VCL),
            to_string(rig.cluster.node(1).endpoint()));
  EXPECT_EQ(info<cl_node_load_vcl>(clGetDeviceInfo, rig.all[0], CL_DEVICE_NODE_LOAD_VCL).clients,
            2U);
  EXPECT_EQ(info<cl_node_load_vcl>(clGetDeviceInfo, rig.all[1], CL_DEVICE_NODE_LOAD_VCL).clients,
            1U);
}

}  // namespace
}  // namespace vcl::test
