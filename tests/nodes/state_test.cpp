// What running programs learn of their nodes, and where new ones go.
#include <atomic>
#include <cmath>
#include <csignal>

#include "tests/nodes/support.hpp"

namespace vcl::test {
namespace {

cl_uint find_nodes() {
  cl_uint found = 99;
  ok(extension<clFindNodesVCL_fn>("clFindNodesVCL")(platform(), &found));
  return found;
}

/// Adds the device to the rig's context, and adds 1 to `counter` there.
cl_uint count_on_new_device(Rig& rig, cl_device_id device, cl_mem counter) {
  ok(extension<clAddContextDevicesVCL_fn>("clAddContextDevicesVCL")(rig.context, 1, &device));
  const Queue queue = make_queue(rig.context, device);
  const Program program = make_program(rig.context, "kernel void up(global uint* p) { ++*p; }");
  ok(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  const Kernel up = make_kernel(program, "up");
  set_args(up, counter);
  launch(queue, up, {1});
  return read<cl_uint>(queue, counter).front();
}

TEST(NodeState, IsPushedToARunningProgramAndCostsItNoRoundTrip) {
  const Sensors sensors;
  Rig rig({.nodes = {{.arguments = sensors.arguments({"--max-temperature", "80"})}, {}}});
  static std::atomic<int> calls = 0;
  ok(extension<clSetNodeCallbackVCL_fn>("clSetNodeCallbackVCL")(
      rig.context, [](cl_context, void* count) { ++*static_cast<std::atomic<int>*>(count); },
      &calls));
  cl_device_id device = rig.all[0];
  const cl_node_state_vcl first = state_of(device);
  EXPECT_EQ(std::tuple(first.flags, first.clients, first.users, first.temperature),
            std::tuple(0, 1, 1, 40));
  EXPECT_EQ(std::pair(first.memory_total, first.memory_available), std::pair(8UL << 30, 6UL << 30));
  EXPECT_TRUE(std::isnan(state_of(rig.all[1]).temperature));
  const cl_ulong round_trips = rig.traffic(0).round_trips;

  EXPECT_EQ(run(vcl_command(rig.cluster, {"drain", name_of(rig.cluster, 0)})).status, 0);
  ASSERT_TRUE(comes_to(device, CL_NODE_DRAINED_VCL));
  EXPECT_EQ(run(vcl_command(rig.cluster, {"resume", name_of(rig.cluster, 0)})).status, 0);
  ASSERT_TRUE(comes_to(device, 0));

  sensors.set_temperature(80);
  ASSERT_TRUE(comes_to(device, CL_NODE_OVERHEATED_VCL));
  sensors.set_temperature(76);
  ASSERT_TRUE(eventually([&] { return state_of(device).temperature == 76; }));
  EXPECT_EQ(state_of(device).flags, CL_NODE_OVERHEATED_VCL);
  sensors.set_temperature(75);
  ASSERT_TRUE(comes_to(device, 0));
  sensors.set_load(1.5);
  ASSERT_TRUE(comes_to(device, CL_NODE_OVERLOADED_VCL));

  EXPECT_TRUE(eventually([&] { return calls == 5; })) << calls;
  EXPECT_EQ(state_of(rig.all[1]).flags, 0U);
  EXPECT_EQ(rig.traffic(0).round_trips, round_trips);
}

TEST(NodeState, ADrainedNodeStillWorksAndAStoppingOneSaysSo) {
  Rig rig({.nodes = {{.arguments = {"--grace", "1000"}}}});
  run(vcl_command(rig.cluster, {"drain", "127.0.0.1"}));
  ::kill(rig.cluster.node(0).pid(), SIGTERM);
  ASSERT_TRUE(comes_to(rig.all[0], CL_NODE_DRAINED_VCL | CL_NODE_STOPPING_VCL));
  const Memory counter = rig.counter();
  rig.add(0, counter);
  EXPECT_EQ(rig.first_word(0, counter), 1U);
}

TEST(NodeState, ARestartedNodeIsFoundAndJoinsAContextWithItsBuffers) {
  Rig rig(plain(2));
  const Memory counter = rig.counter();
  rig.add(0, counter);
  EXPECT_EQ(find_nodes(), 0U);
  rig.cluster.node(1).kill();
  ASSERT_TRUE(comes_to(rig.all[1], CL_NODE_LOST_VCL));
  EXPECT_EQ(find_nodes(), 0U);

  rig.cluster.node(1).restart();
  EXPECT_EQ(find_nodes(), 1U);
  EXPECT_EQ(find_nodes(), 0U);
  const std::vector<cl_device_id> now = devices();
  ASSERT_THAT(now, testing::ElementsAre(rig.all[0], Not(rig.all[1])));
  EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, now[1], CL_DEVICE_NODE_INDEX_VCL), 1U);
  EXPECT_EQ(count_on_new_device(rig, now[1], counter), 2U);
  EXPECT_EQ(rig.first_word(0, counter), 2U);

  EXPECT_EQ(state_of(rig.all[1]).flags, CL_NODE_LOST_VCL);
  EXPECT_CL(error_of(clCreateContext, nullptr, 1, &rig.all[1], nullptr, nullptr),
            CL_DEVICE_NOT_AVAILABLE);
}

TEST(NodeState, APinnedContextLeavesAClosedNodeAndFindsItWhenItIsOpen) {
  ExportedCluster exported(plain(2), {});
  Cluster& cluster = exported.cluster;
  const std::vector<cl_device_id> all = devices();
  const auto leave = extension<clLeaveNodeVCL_fn>("clLeaveNodeVCL");
  EXPECT_CL(leave(make_context({all[0]}), all[0]), CL_INVALID_OPERATION);
  const Context context = make_pinned_context(all);
  const Memory buffer = make_buffer(context, std::vector<int>{41});

  Process emptying(vcl_command(cluster, {"drain", "--wait", name_of(cluster, 1)}));
  constexpr cl_node_flags_vcl closed = CL_NODE_DRAINED_VCL | CL_NODE_CLOSED_VCL;
  ASSERT_TRUE(comes_to(all[1], closed));
  {
    const Context other = make_pinned_context({all[1]});
    EXPECT_CL(leave(other, all[0]), CL_INVALID_DEVICE);
    EXPECT_CL(leave(context, all[1]), CL_INVALID_OPERATION);
  }
  ok(leave(context, all[1]));
  EXPECT_EQ(emptying.wait().status, 0);
  EXPECT_EQ(state_of(all[1]).flags, CL_NODE_LOST_VCL | closed);
  EXPECT_THAT(run(vcl_command(cluster, {"usage", "--by", "session"})).out, HasSubstr(" moved "));

  ASSERT_EQ(find_nodes(), 1U);
  cl_device_id returned = devices().back();
  EXPECT_EQ(state_of(returned).flags, closed);
  cluster.node(1).set_drained(false);
  find_nodes();
  EXPECT_EQ(state_of(returned).flags, 0U);
  ok(extension<clAddContextDevicesVCL_fn>("clAddContextDevicesVCL")(context, 1, &returned));
  EXPECT_EQ(read<int>(make_queue(context, returned), buffer).front(), 41);
}

TEST(NodeState, ANodeThatIsAddedToTheListIsFound) {
  const Scratch scratch;
  Cluster cluster(3);
  const std::string list = scratch.write("hosts", name_of(cluster, 1) + "\n");
  export_environment(
      cluster.client_environment({{"VCL_NODES", "@" + list}, {"VCL_MAX_DEVICES", "2"}}));
  const Context context = make_context(devices());
  const Memory buffer = make_buffer(context, std::vector<int>{41});

  scratch.write("hosts", "\xef\xbb\xbf" + name_of(cluster, 0) + "\r\n " + name_of(cluster, 1) +
                             "\r\n" + name_of(cluster, 2));
  EXPECT_EQ(find_nodes(), 1U);
  const std::vector<cl_device_id> now = devices();
  ASSERT_EQ(now.size(), 2U);
  EXPECT_EQ(info<std::string>(clGetDeviceInfo, now[1], CL_DEVICE_NODE_NAME_VCL),
            name_of(cluster, 0));
  EXPECT_NE(info<cl_uint>(clGetDeviceInfo, now[0], CL_DEVICE_NODE_INDEX_VCL),
            info<cl_uint>(clGetDeviceInfo, now[1], CL_DEVICE_NODE_INDEX_VCL));

  const auto add = extension<clAddContextDevicesVCL_fn>("clAddContextDevicesVCL");
  EXPECT_CL(add(context, 0, now.data()), CL_INVALID_VALUE);
  ok(add(context, 2, now.data()));
  EXPECT_EQ(info_list<cl_device_id>(clGetContextInfo, context.get(), CL_CONTEXT_DEVICES), now);
  EXPECT_EQ(read<int>(make_queue(context, now[1]), buffer).front(), 41);
}

struct Avoidance : testing::Test {
  std::string nodes(const std::string& job, const Environment& settings = {}) const {
    return run(client(cluster, job, merged({{"VCL_DEVICE_ORDER", "spread"}}, settings))).out;
  }
  void set_load(std::size_t node, double load) const {
    sensors[node].set_load(load);
    ASSERT_TRUE(eventually([&] { return node_status(cluster, node)["load"] == load; }));
  }

  const std::array<Sensors, 2> sensors;
  Cluster cluster{
      {.nodes = {{.arguments = sensors[0].arguments()}, {.arguments = sensors[1].arguments()}}}};
  const Environment whole_cluster{{"VCL_CONTEXT_SCOPE", "cluster"},
                                  {"VCL_DEVICE_ORDER", "configured"}};
};

TEST_F(Avoidance, NewProgramsAvoidANodeAboveNinetyPercentWhereThereIsAChoice) {
  set_load(0, 0.89);
  EXPECT_EQ(nodes("from-type", whole_cluster), "01\n");
  set_load(0, 0.91);
  Process busy(client(cluster, "stay", {{"VCL_DEVICE_INDEX", "1"}}));
  busy.wait_for_output("holding");
  EXPECT_EQ(nodes("list") + nodes("list") + nodes("from-type"), "10\n10\n1\n");
  EXPECT_EQ(nodes("from-type", whole_cluster), "1\n");

  set_load(1, 5);
  EXPECT_EQ(nodes("from-type", whole_cluster), "01\n");
  ASSERT_TRUE(cluster.node(0).becomes_empty());
  EXPECT_EQ(nodes("visit"), "0\n");
}

TEST_F(Avoidance, ADrainedNodeIsWorseThanALoadedOneAndBetterThanNone) {
  set_load(1, 5);
  run(vcl_command(cluster, {"drain", name_of(cluster, 0)}));
  EXPECT_EQ(nodes("list") + nodes("list") + nodes("from-type"), "10\n10\n1\n");
  run(vcl_command(cluster, {"drain", name_of(cluster, 1)}));
  EXPECT_EQ(nodes("from-type", whole_cluster), "01\n");
}

TEST_F(Avoidance, NodesOnOneMachineAreNeverToldApartByItsLoad) {
  sensors[1].replace("proc/sys/kernel/random/boot_id", "same");
  sensors[0].replace("proc/sys/kernel/random/boot_id", "same");
  for (std::size_t i = 0; i < 2; ++i) {
    cluster.node(i).kill();
    cluster.node(i).restart();
  }
  set_load(0, 0.95);
  EXPECT_EQ(nodes("from-type", whole_cluster), "01\n");
}

TEST(Sensors, ThatAreBrokenOrSlowAreLeftOut) {
  const Sensors sensors;
  sensors.replace("proc/loadavg", "nan");
  sensors.replace("proc/meminfo", "MemTotal: lots\n");
  sensors.replace("sys/class/hwmon/hwmon0/temp2_input", "127000\n");
  sensors.replace("sys/class/hwmon/hwmon0/temp3_input", "");
  sensors.replace("sys/class/hwmon/hwmon0/temp1_crit", "110000\n");
  sensors.replace("sys/class/hwmon/hwmon1/name", "drivetemp\n");
  sensors.replace("sys/class/hwmon/hwmon1/temp1_input", "99000\n");
  sensors.replace("sys/class/hwmon/hwmon2/temp12_input", "61500\n");
  const json node = node_status(Cluster({.nodes = {{.arguments = sensors.arguments()}}}));
  EXPECT_EQ(node["temperature"], 61.5);
  EXPECT_EQ(node["load"], 0);
  EXPECT_EQ(node["memory"]["total"], 0);
}

}  // namespace
}  // namespace vcl::test
