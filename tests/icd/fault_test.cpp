#include <csignal>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

/// Node 0 holds the only copy of one buffer, and is waited for, when `fault` strikes it.
void expect_loss_of_first_node(Rig& rig, const std::function<void(Node&)>& fault) {
  const Memory only_there = rig.counter();
  const Memory elsewhere = rig.counter();
  const Memory both = make_buffer(rig.context, 4096);
  rig.add(0, only_there);
  rig.add(1, elsewhere);
  write(rig.queues[0], both, std::vector<cl_uint>{5});
  ok(clEnqueueMigrateMemObjects(rig.queues[1], 1, both.list(), 0, 0, nullptr, nullptr));
  rig.finish();

  fault(rig.cluster.node(0));
  Event stranded;
  rig.add(0, only_there);
  rig.add(1, only_there, {}, stranded.out());
  EXPECT_CL(clFinish(rig.queues[0]), CL_OUT_OF_RESOURCES);
  EXPECT_CL(clWaitForEvents(1, stranded.list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  cl_uint word = 0;
  EXPECT_NE(rig.try_first_word(1, only_there, word), CL_SUCCESS);

  rig.add(1, elsewhere);
  EXPECT_EQ(rig.first_word(1, elsewhere), 2U);
  EXPECT_EQ(rig.first_word(1, both), 5U);
  EXPECT_TRUE(eventually([&] { return !rig.faults().empty(); }));
  EXPECT_THAT(rig.faults(),
              HasSubstr(to_string(rig.cluster.node(0).client_endpoint()) + " is lost"));
}

const Environment quick_to_give_up{{"VCL_NODE_TIMEOUT", "3s"}};

TEST(Faults, AreNotToldToAContextThatTheProgramHasReleased) {
  ExportedCluster exported(plain(1), {});
  Bench released;
  const Memory buffer = released.counter();
  released.add(0, buffer);
  released.finish();
  Bench kept;  // callbacks run in order, and this one's comes second
  kept.add(0, kept.counter());
  kept.finish();
  released.context = {};
  exported.cluster.node(0).kill();
  EXPECT_TRUE(eventually([&] { return !kept.faults().empty(); }));
  EXPECT_EQ(released.faults(), "");
}

TEST(Faults, AKilledNodeGivesErrorsAndTheOthersGoOn) {
  Rig rig(plain(2));
  expect_loss_of_first_node(rig, &Node::kill);
}

TEST(Faults, SoDoesOneThatIsKilledBehindTcp) {
  Rig rig(plain(2), {{"VCL_TRANSPORT", "tcp"}});
  expect_loss_of_first_node(rig, &Node::kill);
}

TEST(Faults, SoDoesAFrozenOne) {
  Rig rig(plain(2), quick_to_give_up);
  expect_loss_of_first_node(rig, &Node::stop);
}

TEST(Faults, SoDoesOneWhoseCableIsPulled) {
  Rig rig(counted(2), quick_to_give_up);
  expect_loss_of_first_node(rig, [](Node& node) {
    node.client_link().go_silent();
    node.peer_link().go_silent();
  });
}

TEST(Faults, ANewContextWorksOnANodeThatHasComeBack) {
  Rig rig(plain(1));
  rig.cluster.node(0).kill();
  EXPECT_TRUE(eventually([&] { return !rig.faults().empty(); }));
  EXPECT_CL(error_of(clCreateContext, nullptr, 1, rig.all.data(), nullptr, nullptr),
            CL_DEVICE_NOT_AVAILABLE);
  rig.cluster.node(0).restart();
  Bench again;
  const Memory counter = again.counter();
  again.add(0, counter);
  EXPECT_EQ(again.first_word(0, counter), 1U);
}

TEST(Faults, AKernelThatOutlastsTheTimeoutIsNoFault) {
  const NodeSpec slow{.drivers = {PACED_DRIVER}, .environment = {{"PACED_NS_PER_ITEM", "4e9"}}};
  Rig rig(plain(1, slow), quick_to_give_up);
  const Memory counter = rig.counter();
  rig.add(0, counter);
  EXPECT_EQ(rig.first_word(0, counter), 1U);
}

TEST(Faults, APeerLinkThatDiesForGoodIsReplacedByTheClient) {
  Rig rig(counted(2, {.environment = quick_to_give_up}));
  const Memory buffer = rig.counter(4 * mebibyte);
  ok(clWaitForEvents(1, rig.hop(buffer, 3).list()));
  rig.cluster.node(1).peer_link().go_silent();
  ok(clWaitForEvents(1, rig.hop(buffer, 4).list()));
  EXPECT_EQ(rig.first_word(0, buffer), 7U);
}

TEST(Faults, ACrashingKernelHarmsOnlyItsOwnClient) {
  // A sanitizer would take the crash for a fault of the daemon's.
  const std::string ordinary = "handle_segv=0";
  Rig rig(plain(1, {.environment = {{"ASAN_OPTIONS", ordinary}, {"TSAN_OPTIONS", ordinary}}}));
  rig.cluster.allow_in_log("a worker was ended by signal 11");
  const Memory counter = rig.counter();
  for (cl_uint round = 1; round <= 3; ++round) {
    rig.add(0, counter);
    const Outcome outcome = run(client(rig.cluster, "crash"));
    EXPECT_EQ(outcome.out, "CL_OUT_OF_RESOURCES\n");
    EXPECT_THAT(outcome.err, HasSubstr("its worker was ended by signal 11"));
    EXPECT_EQ(rig.first_word(0, counter), round);
  }
}

TEST(Faults, AnEndlessKernelEndsWithItsClient) {
  Cluster cluster(1);
  const pid_t worker = cluster.node(0).workers().at(0);
  Process program(client(cluster, "spin", {{"VCL_TRANSPORT", "tcp"}}));
  program.wait_for_output("holding");
  program.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(worker); }));
}

}  // namespace
}  // namespace vcl::test
