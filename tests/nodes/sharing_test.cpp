// Shares and leases, between real processes.
#include <csignal>
#include <list>

#include "tests/nodes/support.hpp"

namespace vcl::test {
namespace {

/// Each work-item of a kernel takes a millisecond.
ClusterSpec paced_node(const Scratch& scratch, std::vector<std::string> arguments = {}) {
  return {.nodes = {{.drivers = {PACED_DRIVER},
                     .environment = {{"PACED_NS_PER_ITEM", "1000000"},
                                     {"PACED_SKIP", "1"},
                                     {"PACED_NODE_FILE", scratch / "timetable"}},
                     .arguments = std::move(arguments)}}};
}

[[nodiscard]] bool has_run(const Process& program, std::size_t count) {
  return eventually([&] { return program.out().size() >= count; });
}

[[nodiscard]] bool lease_has_waiters(const Cluster& cluster, std::size_t count) {
  return eventually(
      [&] { return node_status(cluster)["devices"][0]["lease"]["waiting"].size() == count; });
}

[[nodiscard]] bool is_held_up(const Process& program) {
  return eventually([&] { return program.err().find("has leased") != std::string::npos; });
}

/// The worker that the next client will get.
pid_t spare_of(Node& node) { return node.workers().at(0); }

/// Kernels of 40 ms, so that the delays of a busy machine are small beside them. The count may be
/// off by a turn at either end; `./dev bench shares` measures more finely.
void expect_three_to_one(int flooder_weight, int other_weight, int other_ahead) {
  const Scratch scratch;
  const Cluster cluster(paced_node(scratch));
  const Process flooder(
      kernels(cluster, 5000, 40, 5000, {{"VCL_SHARE_WEIGHT", std::to_string(flooder_weight)}}));
  ASSERT_TRUE(has_run(flooder, 3));
  const Process other(kernels(cluster, other_ahead, 40, 5000,
                              {{"VCL_SHARE_WEIGHT", std::to_string(other_weight)}}));
  ASSERT_TRUE(has_run(other, 8));

  const std::size_t flooded = flooder.out().size();
  const std::size_t own = other.out().size();
  const auto both = [&] { return flooder.out().size() - flooded + other.out().size() - own; };
  ASSERT_TRUE(eventually([&] { return both() >= 120; }));
  const double share = static_cast<double>(other.out().size() - own) / static_cast<double>(both());
  EXPECT_NEAR(share, other_weight / 4.0, 0.05);
}

TEST(Shares, AClientThatWaitsForEachKernelGetsItsWeightBesideAFlood) {
  expect_three_to_one(1, 3, 1);
}

TEST(Shares, AFloodGetsItsWeightAndNoMore) { expect_three_to_one(3, 1, 2); }

TEST(Shares, TheWeightCanBeChangedWhileAProgramRuns) {
  const Rig rig(plain(1), {{"VCL_SHARE_WEIGHT", "7"}});
  const auto shows = [&](int weight) {
    return eventually([&] { return node_status(rig.cluster)["clients"][0]["weight"] == weight; });
  };
  EXPECT_TRUE(shows(7));
  const auto set = extension<clSetShareWeightVCL_fn>("clSetShareWeightVCL");
  EXPECT_CL(set(platform(), 0), CL_INVALID_VALUE);
  EXPECT_CL(set(platform(), 1001), CL_INVALID_VALUE);
  ok(set(platform(), 1000));
  EXPECT_TRUE(shows(1000));
  EXPECT_THAT(run(client(rig.cluster, "list", {{"VCL_SHARE_WEIGHT", "0.5"}})).err,
              HasSubstr("'0.5' is not a whole number from 1 to 1000"));
}

TEST(Shares, AKernelThatDoesNotEndHoldsOthersUpOnlyForTheTurnLimit) {
  using Flags = std::vector<std::string>;
  for (const Flags& flags : {Flags{"--turn-limit", "1"}, {"--turn-limit", "10000", "--no-turns"}}) {
    // With no timetable, a paced device runs processes' kernels side by side, as a CPU does.
    const Scratch scratch;
    ClusterSpec spec = paced_node(scratch, flags);
    spec.nodes[0].environment.erase("PACED_NODE_FILE");
    const Cluster cluster(spec);
    const Process endless(kernels(cluster, 100, 3'600'000, 100));
    ASSERT_TRUE(eventually([&] { return node_status(cluster)["devices"][0]["busy"] > 0.9; }));
    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(run(kernels(cluster, 1, 5, 20)).out.size(), 20U);
    EXPECT_TRUE(flags.back() == "--no-turns" || std::chrono::steady_clock::now() - start >= 1s);
  }
}

TEST(Shares, AFrozenOrKilledWorkerDoesNotKeepItsTurn) {
  for (const int signal : {SIGSTOP, SIGKILL}) {
    const Scratch scratch;
    Cluster cluster(paced_node(scratch, {"--turn-limit", signal == SIGSTOP ? "0.2" : "10000"}));
    cluster.allow_in_log("signal 9");
    const pid_t worker = spare_of(cluster.node(0));
    const Process victim(kernels(cluster, 100, 5, 100'000, no_heartbeats));
    ASSERT_TRUE(has_run(victim, 10));
    ::kill(worker, signal);
    EXPECT_EQ(run(kernels(cluster, 1, 5, 50)).out.size(), 50U);
    if (signal == SIGKILL) continue;
    ::kill(worker, SIGCONT);
    EXPECT_TRUE(has_run(victim, victim.out().size() + 50));
  }
}

TEST(Leases, AreHeldInTurnAndEndWithTheClientEvenIfItIsKilled) {
  const Cluster cluster(1);
  std::list<Process> line;
  for (std::size_t i = 0; i < 3; ++i) {
    line.emplace_back(
        client(cluster, "stay", merged(leasing, {{"VCL_TRANSPORT", i == 1 ? "tcp" : "shm"}})));
    line.front().wait_for_output("holding");
    ASSERT_TRUE(lease_has_waiters(cluster, i));
  }
  EXPECT_TRUE(is_held_up(line.back()));
  for (; line.size() > 1; line.pop_front()) {
    Process& next = *std::next(line.begin());
    EXPECT_EQ(next.out(), "");
    line.front().signal(SIGKILL);
    next.wait_for_output("holding");
  }
}

TEST(Leases, KeepOthersKernelsOffTheDeviceButNotTheirTransfers) {
  Rig rig(plain(2));
  const Memory counter = rig.counter();
  rig.add(0, counter);
  rig.finish();
  Process lessee(client(rig.cluster, "stay", leasing));
  lessee.wait_for_output("holding");
  ASSERT_TRUE(comes_to(rig.all[0], CL_NODE_DEVICE_LEASED_VCL));
  EXPECT_EQ(rig.first_word(0, counter), 1U);
  EXPECT_EQ(run(client(rig.cluster, "from-type")).out, "1\n");

  Event added;
  rig.add(0, counter, {}, added.out());
  ok(clFlush(rig.queues[0]));
  ASSERT_TRUE(eventually(
      [&] { return node_status(rig.cluster)["clients"][0]["devices"][0]["waiting"] == true; }));
  EXPECT_NE(status_of(added), CL_COMPLETE);
  lessee.signal(SIGKILL);
  EXPECT_EQ(rig.first_word(0, counter), 2U);
}

TEST(Leases, ThroughTheExtensionAreCountedAndAreAllOrNone) {
  const Rig rig(plain(2));
  const auto acquire = extension<clAcquireLeasesVCL_fn>("clAcquireLeasesVCL");
  const auto release = extension<clReleaseLeasesVCL_fn>("clReleaseLeasesVCL");
  EXPECT_CL(release(1, rig.all.data()), CL_INVALID_OPERATION);
  EXPECT_CL(acquire(0, nullptr, 0), CL_INVALID_VALUE);
  for (const char* taken : {"0", "1"}) {
    Process other(client(rig.cluster, "stay", merged(leasing, {{"VCL_DEVICE_INDEX", taken}})));
    other.wait_for_output("holding");
    EXPECT_CL(acquire(2, rig.all.data(), 0), CL_DEVICE_NOT_AVAILABLE);
    EXPECT_CL(acquire(2, rig.all.data(), 50), CL_DEVICE_NOT_AVAILABLE);
  }

  ok(acquire(2, rig.all.data(), CL_WAIT_FOR_EVER_VCL));
  ok(acquire(1, rig.all.data(), 0));
  const Outcome impatient =
      run(client(rig.cluster, "visit", merged(leasing, {{"VCL_LEASE_TIMEOUT", "50ms"}})));
  EXPECT_THAT(impatient.out, HasSubstr("CL_DEVICE_NOT_AVAILABLE"));
  EXPECT_THAT(impatient.err, HasSubstr("another program still has the device's lease"));

  ok(release(2, rig.all.data()));
  Process waiter(kernels(rig.cluster, 1, 1, 3));
  EXPECT_TRUE(is_held_up(waiter));
  EXPECT_EQ(waiter.out(), "");
  ok(release(1, rig.all.data()));
  EXPECT_EQ(waiter.wait().out, "...");
}

TEST(Leases, OfSeveralDevicesNeverDeadlockWhateverTheNodeListsOrder) {
  Cluster cluster(2);
  std::list<Process> programs;
  for (std::size_t i = 0; i < 4; ++i) {
    const std::string nodes = name_of(cluster, i % 2) + "," + name_of(cluster, 1 - i % 2);
    programs.emplace_back(client(cluster, "count", merged(leasing, {{"VCL_NODES", nodes}})));
  }
  for (Process& program : programs)
    EXPECT_THAT(program.wait().out, testing::StartsWith("2 devices"));
}

TEST(Leases, AreTakenFromAFrozenWorkerButNotFromAnIdleOne) {
  Cluster cluster({.nodes = {{.environment = {{"VCL_NODE_TIMEOUT", "2s"}}}}});
  const pid_t worker = spare_of(cluster.node(0));
  Process lessee(client(cluster, "stay", merged(leasing, no_heartbeats)));
  lessee.wait_for_output("holding");
  EXPECT_THAT(run(client(cluster, "visit", merged(leasing, {{"VCL_LEASE_TIMEOUT", "4s"}}))).out,
              HasSubstr("CL_DEVICE_NOT_AVAILABLE"));
  ::kill(worker, SIGSTOP);
  EXPECT_EQ(run(client(cluster, "visit", leasing)).out, "0\n");
}

}  // namespace
}  // namespace vcl::test
