// How sessions begin, go on and end when something is slow, cut or stopped.
#include <sys/stat.h>

#include "tests/safety/raw_session.hpp"
#include "tests/safety/support.hpp"
#include "vcl-wire/auth/handshake.hpp"

namespace vcl::test {
namespace {

TEST(Sessions, ATransferThatIsCutGoesOnFromWhereItStopped) {
  Rig rig(counted(2), {{"VCL_TRANSPORT", "tls"}});
  std::vector<std::uint8_t> bytes = random_bytes(32 * mebibyte);
  bytes[0] = 0;
  const Memory buffer = make_buffer(rig.context, bytes.size());
  const auto expect_one_pass = [&](Link& link, Direction direction, const auto& transfer) {
    const Traffic before = link.traffic();
    link.cut_after(28 * mebibyte, direction);
    transfer();
    rig.finish();
    EXPECT_EQ((link.traffic() - before).cuts, 1U);
    EXPECT_LT((link.traffic() - before).bytes(), bytes.size() + 17 * mebibyte);  // a window more
  };
  Cluster& cluster = rig.cluster;
  expect_one_pass(cluster.node(0).client_link(), Direction::up,
                  [&] { write(rig.queues[0], buffer, bytes), rig.add(0, buffer); });
  expect_one_pass(cluster.node(1).peer_link(), Direction::up, [&] { rig.add(1, buffer); });
  bytes[0] = 2;
  expect_one_pass(cluster.node(1).client_link(), Direction::down,
                  [&] { EXPECT_TRUE(read<std::uint8_t>(rig.queues[1], buffer) == bytes); });
}

TEST(Sessions, AFirstHandshakeThatIsCutIsMadeAgain) {
  Cluster cluster(counted(2));
  Link& to_node = cluster.node(0).client_link();
  Link& between = cluster.node(1).peer_link();
  ASSERT_EQ(run(client(cluster, "list")).out, "01\n");
  const std::uint64_t facts = to_node.traffic().bytes_down;

  // In the devices' facts, and in the verdict on a session that the node has already opened.
  for (const std::uint64_t bytes : {facts / 2, facts + sizeof(Challenge) + 10}) {
    const Traffic before = to_node.traffic();
    to_node.cut_after(bytes, Direction::down);
    between.cut_after(sizeof(Proof) / 2);
    Working program(cluster, "churn");
    to_node.cut();
    expect_unharmed(program);
    const Outcome outcome = run(client(cluster, "count"));
    EXPECT_THAT(outcome.out, testing::StartsWith("2 devices\n"));
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ((to_node.traffic() - before).cuts, 1U);
  }
  EXPECT_EQ(between.traffic().cuts, 2U);
}

TEST(Sessions, SilenceForHalfTheTimeoutIsOnlyADelay) {
  Cluster cluster(counted(1));
  Link& link = cluster.node(0).client_link();
  Working program(cluster, "churn", {{"VCL_TRANSPORT", "tls"}});
  link.go_silent();
  EXPECT_FALSE(eventually([&] { return !program.running(); }, 5s));
  link.restore();
  expect_unharmed(program);
}

TEST(Sessions, ADeadDaemonBehindARelayThatStillAcceptsIsLostWithoutTheTimeout) {
  Rig rig(counted(1), no_heartbeats);
  rig.cluster.node(0).kill();
  EXPECT_TRUE(eventually([&] { return !rig.faults().empty(); }));
  EXPECT_THAT(rig.faults(), HasSubstr("is lost: it hung up with no greeting"));
}

struct SlowWorkers : testing::TestWithParam<std::string> {};

TEST_P(SlowWorkers, ThatAreStillLoadingTheirDriversAreWaitedFor) {
  Cluster cluster(1);
  const pid_t spare = cluster.node(0).workers().at(0);
  ::kill(spare, SIGSTOP);
  Process program(
      client(cluster, "count", {{"VCL_TRANSPORT", GetParam()}, {"VCL_NODE_TIMEOUT", "3s"}}));
  EXPECT_FALSE(eventually([&] { return !program.running(); }, 5s));
  ::kill(spare, SIGCONT);
  const Outcome outcome = program.wait();
  EXPECT_THAT(outcome.out, testing::StartsWith("1 devices\n")) << outcome;
}

INSTANTIATE_TEST_SUITE_P(Sessions, SlowWorkers, testing::Values("shm", "tls"),
                         [](const auto& test) { return test.param; });

TEST(Sessions, ABuildThatOutlastsTheTimeoutIsNoFault) {
  // The node's compiler waits at a header that only it has, and that is a pipe.
  const Scratch scratch;
  const std::string pipe = scratch / "slow.h";
  checked(::mkfifo(pipe.c_str(), 0600), "mkfifo");
  Rig rig(plain(1), {{"VCL_NODE_TIMEOUT", "3s"}});
  const Process writer({{"sh", "-c", "sleep 4; while :; do echo >\"$0\"; sleep 0.01; done", pipe}});
  const double seconds = seconds_for(
      [&] { build_program(rig.context, "#include \"" + pipe + "\"\nkernel void k() {}"); });
  EXPECT_GT(seconds, 3);
  EXPECT_EQ(rig.faults(), "");
}

TEST(Sessions, AfterSigtermNoneIsOpenedAndTheRunningOnesMayFinish) {
  Cluster cluster(plain(1, {.arguments = {"--grace", "1000"}}));
  Node& node = cluster.node(0);
  Working program(cluster, "churn");
  signal_every_process(node, SIGTERM);
  EXPECT_TRUE(eventually(
      [&] { return dial_once(call_to(node, cluster.key_file())).error == "it is shutting down"; }));
  program.wait_for_output("the program stays");
  expect_unharmed(program, testing::EndsWith(
                               "is stopping, but the program stays, as no other node is ready\n"));
  EXPECT_TRUE(eventually([&] { return !is_alive(node.pid()); }));
}

TEST(Sessions, ThoseThatOutlastTheGraceTimeAreEnded) {
  Cluster cluster(plain(1, {.arguments = {"--grace", "0.2"}}));
  Node& node = cluster.node(0);
  const pid_t worker = node.workers().at(0);
  Process program(client(cluster, "spin"));
  program.wait_for_output("holding");
  ::kill(node.pid(), SIGTERM);
  program.wait_for_output("is lost");
  EXPECT_TRUE(eventually([&] { return !is_alive(node.pid()) && !is_alive(worker); }));
}

}  // namespace
}  // namespace vcl::test
