// Which devices a program finds, and in what order, while they come and go.
#include <filesystem>
#include <list>
#include <set>

#include "tests/parity/support.hpp"

namespace vcl::test {
namespace {

std::string name_of(cl_device_id device) {
  return info<std::string>(clGetDeviceInfo, device, CL_DEVICE_NAME);
}

std::string listed_by(const Cluster& cluster) { return run(client(cluster, "names")).out; }

TEST(Order, FollowsTheNodeListInEveryProcessButForANodeThatIsLeaving) {
  Cluster cluster(3);
  Process busy(client(cluster, "stay"));
  busy.wait_for_output("holding");
  for (int turn = 0; turn < 4; ++turn) {
    EXPECT_EQ(run(client(cluster, "list", default_order)).out, "012\n");
  }
  const std::string first = to_string(cluster.node(0).endpoint());
  ASSERT_EQ(run({{build_path("bin/vcl"), "drain", first}, cluster.client_environment()}).status, 0);
  EXPECT_EQ(run(client(cluster, "list", default_order)).out, "120\n");
}

TEST(Order, StillSpreadsProgramsThatLeaveTheChoiceToThePlatform) {
  for (const char* job : {"default", "from-type"}) {
    const Cluster cluster(4);
    std::list<Process> copies;
    for (int i = 0; i < 4; ++i) copies.emplace_back(client(cluster, job, default_order));
    std::set<std::string> taken;
    for (Process& copy : copies) taken.insert(copy.wait().out);
    EXPECT_GE(taken.size(), job == std::string("default") ? 4U : 2U) << job;
  }
}

struct ChangingNode : testing::Test {
  void start(const Environment& more = {}) {
    cluster.emplace(ClusterSpec{
        .nodes = {gpu_node(
            merged({{"PACED_NS_PER_ITEM", "1,2"}, {"PACED_CONTROL", control.path()}}, more))}});
    export_environment(cluster->client_environment());
  }

  [[nodiscard]] bool comes_to_list(const std::string& names) const {
    return eventually([&] { return listed_by(*cluster) == names; }, 30s);
  }

  /// How long a kernel takes for each work-item, which tells the devices apart.
  static cl_ulong pace_of(cl_device_id device) {
    const Context context = make_context({device});
    const Queue queue = make_queue(context, device, CL_QUEUE_PROFILING_ENABLE);
    const Event event =
        launch(queue, make_kernel(build_program(context, "kernel void k(void) {}"), "k"), {1000});
    ok(clWaitForEvents(1, event.list()));
    return (info<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END) -
            info<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START)) /
           1000;
  }

  static cl_int error_of_context_on(cl_device_id device) {
    return error_of(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  }

  Scratch control;
  std::optional<Cluster> cluster;
};

TEST_F(ChangingNode, ADeviceThatHasGoneIsRefusedAndItsNeighbourStaysItself) {
  start();
  cluster->allow_in_log("device 0 (paced GPU (1 ns)) has gone");
  const auto both = devices();
  control.write("absent-0", "");
  ASSERT_TRUE(comes_to_list("paced GPU (2 ns)\n"));
  EXPECT_CL(error_of_context_on(both.at(0)), CL_DEVICE_NOT_AVAILABLE);
  EXPECT_EQ(pace_of(both.at(1)), 2U);

  std::filesystem::remove(control / "absent-0");
  EXPECT_TRUE(comes_to_list("paced GPU (1 ns)\npaced GPU (2 ns)\n"));
}

TEST_F(ChangingNode, ARestartedDaemonThatNumbersOtherwiseStillRunsOnTheRightDevice) {
  start();
  export_environment({{"VCL_TRANSPORT", "shm"}});
  const auto both = devices();
  control.write("absent-0", "");
  cluster->node(0).kill();
  cluster->node(0).restart();
  EXPECT_EQ(pace_of(both.at(1)), 2U);
  EXPECT_CL(error_of_context_on(both.at(0)), CL_DEVICE_NOT_AVAILABLE);
}

TEST_F(ChangingNode, DevicesThatComeAfterTheDaemonAreServed) {
  control.write("absent-0", "");
  control.write("absent-1", "");
  start();
  cluster->allow_in_log("device");
  EXPECT_THAT(listed_by(*cluster), HasSubstr("CL_DEVICE_NOT_FOUND"));
  std::filesystem::remove(control / "absent-1");
  ASSERT_TRUE(comes_to_list("paced GPU (2 ns)\n"));
  EXPECT_EQ(pace_of(devices().at(0)), 2U);
}

TEST_F(ChangingNode, ADriverThatNeedsItsSetUidHelperGetsIt) {
  control.write("unprobed", "");
  start();
  EXPECT_EQ(devices().size(), 2U);
}

TEST_F(ChangingNode, ADeviceThatRefusesAContextCostsOnlyItself) {
  control.write("refuse-0", "");
  start();
  EXPECT_CL(error_of_context_on(devices().at(0)), CL_DEVICE_NOT_AVAILABLE);
  EXPECT_EQ(pace_of(devices().at(1)), 2U);
  const Context typed =
      own(clCreateContextFromType(nullptr, CL_DEVICE_TYPE_GPU, nullptr, nullptr, Checked()));
  EXPECT_THAT(info_list<cl_device_id>(clGetContextInfo, typed.get(), CL_CONTEXT_DEVICES),
              ElementsAre(devices().at(1)));

  std::filesystem::remove(control / "refuse-0");
  EXPECT_EQ(pace_of(devices().at(0)), 1U);
}

TEST_F(ChangingNode, AnExclusiveDeviceIsHeldOnlyWhileAContextIs) {
  start();
  Context held = make_context({devices().at(0)});
  const Outcome refused = run(client(*cluster, "visit"));
  EXPECT_THAT(refused.out, HasSubstr("CL_DEVICE_NOT_AVAILABLE"));
  EXPECT_THAT(refused.err, HasSubstr("refuses a context"));
  held = Context();
  EXPECT_TRUE(eventually([&] { return run(client(*cluster, "visit")).status == 0; }, 30s));
}

TEST_F(ChangingNode, ASlurmJobGetsEveryTileOfItsCard) {
  start({{"PACED_GPU", "intel"}, {"PACED_NS_PER_ITEM", "1,2,3,4"}, {"VCL_JOB_GPUS", "1"}});
  ASSERT_EQ(devices().size(), 2U);
  EXPECT_EQ(name_of(devices()[0]), "paced GPU (3 ns)");
  EXPECT_EQ(name_of(devices()[1]), "paced GPU (4 ns)");
}

TEST(ANodeOf32Devices, ServesOneProgramAfterAnother) {
  std::string devices;
  for (int i = 0; i < 32; ++i) devices += "basic ";
  const Cluster cluster(plain(1, {.environment = {{"POCL_DEVICES", devices}}}));
  for (int program = 0; program < 3; ++program) {
    EXPECT_EQ(run(client(cluster, "visit"), 30s).out, "0\n");
  }
}

TEST(ARestartedDaemon, IsReachedOverSharedMemoryByARunningProgram) {
  Cluster cluster(1);
  export_environment(cluster.client_environment({{"VCL_TRANSPORT", "shm"}}));
  {
    const Bench before;
    cluster.node(0).kill();
    cluster.node(0).restart();
    ASSERT_TRUE(eventually([&] {
      return info<cl_bool>(clGetDeviceInfo, before.all[0], CL_DEVICE_AVAILABLE) == CL_FALSE;
    }));
  }
  Bench after;
  const Memory counter = after.counter();
  after.add(0, counter);
  EXPECT_EQ(after.first_word(0, counter), 1U);
}

}  // namespace
}  // namespace vcl::test
