#include <unistd.h>

#include <csignal>

#include "tests/icd/rig.hpp"
#include "tests/support/footprint.hpp"

namespace vcl::test {
namespace {

void expect_as_before(pid_t pid, const Footprint& before, long slack, const char* who) {
  const Footprint now(pid);
  testing::Test::RecordProperty(
      who, std::to_string(before.kibibytes) + " to " + std::to_string(now.kibibytes) + " KiB");
  EXPECT_EQ(now.descriptors, before.descriptors) << who;
  if (memory_is_telling) {
    EXPECT_LE(now.kibibytes, before.kibibytes + slack) << who;
  }
}

void expect_flat(Rig& rig, int warm_up, int rounds, long slack,
                 const std::function<void()>& round) {
  const pid_t worker = std::ranges::min(rig.cluster.node(0).workers());
  const auto repeat = [&](int count) {
    for (int i = 0; i < count; ++i) round();
    rig.finish();
  };
  repeat(warm_up);
  const Footprint client_before(::getpid());
  const Footprint worker_before(worker);
  repeat(rounds);
  expect_as_before(::getpid(), client_before, slack, "client");
  expect_as_before(worker, worker_before, slack, "worker");
}

TEST(Lifetime, TenThousandCreateAndReleaseCyclesLeaveNothing) {
  Rig rig(plain(1), {{"VCL_TRANSPORT", "tcp"}});
  const Program program = build_program(rig.context, "kernel void k(global int* p) { ++*p; }");
  expect_flat(rig, 1000, 10'000, 1024, [&] {
    const Context context = make_context(rig.all);
    const Queue queue = make_queue(rig.context, rig.all[0]);
    const Memory buffer = rig.counter();
    const Kernel kernel = make_kernel(program, "k");
    set_args(kernel, buffer);
    ok(clWaitForEvents(1, launch(queue, kernel, {1}).list()));
  });
}

TEST(Lifetime, AMillionLaunchesWithNoFinishKeepMemoryFlat) {
  Rig rig(plain(1));
  const Memory counter = rig.counter();
  const int launches = memory_is_telling ? 1'000'000 : 20'000;
  expect_flat(rig, 20'000, launches, 64 << 10, [&] { rig.add(0, counter); });
  EXPECT_EQ(rig.first_word(0, counter), 20'000U + launches);
}

TEST(Lifetime, TwoHundredClientsComeAndGoAndLeaveNothing) {
  Cluster cluster(1);
  Node& node = cluster.node(0);
  const auto come_and_go = [&](int clients) {
    for (int i = 0; i < clients; ++i) {
      const char* transport = std::array{"shm", "tcp", "tls"}[i % 3];
      Process program(
          client(cluster, i % 4 == 0 ? "stay" : "visit", {{"VCL_TRANSPORT", transport}}));
      program.wait_for_output("0\n");
      if (i % 4 == 0) program.signal(SIGKILL);
      program.wait();
    }
  };
  const auto clients = [&] {
    return info<cl_node_load_vcl>(clGetDeviceInfo, devices()[0], CL_DEVICE_NODE_LOAD_VCL).clients;
  };
  export_environment(cluster.client_environment());
  const auto at_rest = [&] { return clients() == 0 && node.workers().size() == 1; };

  come_and_go(2);
  ASSERT_TRUE(eventually(at_rest));
  const Footprint before(node.pid());
  come_and_go(memory_is_telling ? 200 : 20);
  ASSERT_TRUE(eventually(at_rest));
  EXPECT_TRUE(eventually([&] { return Footprint(node.pid()).descriptors <= before.descriptors; }));
  if (memory_is_telling) {
    EXPECT_LE(Footprint(node.pid()).kibibytes, before.kibibytes + 512);
  }
  RecordProperty("listener", std::to_string(before.kibibytes) + " to " +
                                 std::to_string(Footprint(node.pid()).kibibytes) + " KiB");
}

}  // namespace
}  // namespace vcl::test
