// Nodes leave and join while a job runs. The devices are paced, so that tasks take time to move.
#include <functional>

#include "tests/mgl/changing_cluster.hpp"

namespace MGL::test {
namespace {

using testing::Each;
using vcl::test::eventually;

/// A stencil and some chains of small tasks, which run for as long as the test asks.
class RunningJob {
 public:
  /// Runs until a step of the stencil is on just those devices.
  [[nodiscard]] bool runs_until_on(const std::set<int>& wanted) {
    return eventually([&] {
      const Task step = run_steps(8);
      step.Finish();
      std::set<int> devices;
      for (const Execution& execution : step.GetProfile().executions)
        devices.insert(execution.device);
      return devices == wanted;
    });
  }

  /// Returns the last, without waiting.
  Task run_steps(int count) {
    for (;; --count) {
      for (const auto& chain : chains_) MGL::Run(kernel("add"), 64, inout(chain), 1);
      Task step =
          Scatter(kernel("smooth"), in(source_, tiles_), out(target_, tiles_), tiles_.Pitch(), 1);
      std::swap(source_, target_);
      ++steps_;
      if (count == 1) return step;
    }
  }

  void expect_the_serial_result() const {
    std::vector<unsigned> expected = count_to(side * side);
    std::vector<unsigned> spare = expected;
    for (unsigned step = 0; step < steps_; ++step) {
      smooth_on_host(expected, spare, side, 1);
      std::swap(expected, spare);
    }
    EXPECT_TRUE(source_.Read() == expected) << "after " << steps_ << " steps";
    for (const auto& chain : chains_) EXPECT_THAT(chain.Read(), Each(steps_));
  }

 private:
  static constexpr std::size_t side = 62;

  Array<unsigned> source_{count_to(side * side)};
  Array<unsigned> target_{count_to(side * side)};
  StripeScatter tiles_{Tiling{.width = side,
                              .height = side,
                              .element_size = sizeof(unsigned),
                              .halo = 1,
                              .border = 1,
                              .sizing = SIZE_BY_SPEED}};
  std::array<Array<unsigned>, 3> chains_{Array<unsigned>(64), Array<unsigned>(64),
                                         Array<unsigned>(64)};
  unsigned steps_ = 0;
};

class Changing : public ChangingCluster {
 protected:
  static constexpr const char* ns_per_item = "10000";  // 36 ms for a step on one device

  void start_paced(std::size_t count, std::size_t listed, const Options& options = {}) {
    start_nodes(count, listed, ns_per_item);
    Context::CreateContext(options);
  }

  void expect_work_to_leave_and_return(const std::function<void()>& leave,
                                       const std::function<void()>& come_back, const char* why) {
    start_paced(3, 3);
    RunningJob job;
    ASSERT_TRUE(job.runs_until_on({0, 1, 2}));
    Said said;
    job.run_steps(20);
    leave();
    ASSERT_TRUE(job.runs_until_on({0, 2}));
    EXPECT_EQ(Context::GetDevices().at(1).state, DEVICE_DRAINED);
    EXPECT_EQ(devices_of(MGL::Run(on(1), kernel("add"), 1, inout(Array<unsigned>(1)), 1)).count(1),
              0U);
    job.run_steps(20);
    come_back();
    ASSERT_TRUE(job.runs_until_on({0, 1, 2}));
    job.expect_the_serial_result();
    EXPECT_THAT(said.lines(), ElementsAre("node " + name_of(1) + " " + why +
                                          ", so its data and tasks move to the others"));
  }
};

TEST_F(Changing, WorkLeavesADrainedNodeUntilItIsResumed) {
  expect_work_to_leave_and_return([&] { run_vcl("drain", 1); }, [&] { run_vcl("resume", 1); },
                                  "is drained");
}

TEST_F(Changing, WorkLeavesAnOverheatedNodeUntilItHasCooled) {
  expect_work_to_leave_and_return([&] { sensors_[1].set_temperature(95); },
                                  [&] { sensors_[1].set_temperature(60); }, "is too hot");
}

TEST_F(Changing, NewWorkAvoidsAnOverloadedNode) {
  start_paced(2, 2);
  RunningJob job;
  sensors_[0].set_load(3);
  ASSERT_TRUE(job.runs_until_on({1}));
  EXPECT_EQ(Context::GetDevices().at(0).state, DEVICE_BUSY);
  sensors_[1].set_load(3);
  ASSERT_TRUE(job.runs_until_on({0, 1})) << "where all are, all are used";
  job.expect_the_serial_result();
}

TEST_F(Changing, IdleDataLeavesADrainedNodeWithoutTouchingTheProgramsMemory) {
  start(2, {.recovery = false});
  std::vector<unsigned> memory(1000, 1);
  const Array x(memory);
  MGL::Run(on(1), kernel("add"), 1000, inout(x), 1).Finish();
  run_vcl("drain", 1);
  ASSERT_TRUE(eventually([&] { return Context::GetStatistics().bytes_between_devices == 4000; }));
  MGL::Run(on(0), kernel("copy"), 1000, in(x), overwrite(Array<unsigned>(1000))).Finish();
  EXPECT_THAT(memory, Each(1));

  cluster_->node(1).kill();
  ASSERT_TRUE(comes_to_be(1, DEVICE_LOST));
  EXPECT_THAT(x.Read(), Each(2));
  EXPECT_EQ(Context::GetStatistics().recoveries, 0U);
}

TEST_F(Changing, WhenEveryNodeIsDrainedTheJobGoesOnAndSaysSo) {
  start(1);
  Said said;
  run_vcl("drain", 0);
  ASSERT_TRUE(comes_to_be(0, DEVICE_DRAINED));
  const Array<unsigned> x(1);
  MGL::Run(kernel("add"), 1, inout(x), 1);
  EXPECT_EQ(x.Read(0), 1U);
  EXPECT_THAT(said.lines(), ElementsAre(HasSubstr("there is no other to take its work")));
}

TEST_F(Changing, AJobSpreadsOntoANodeThatIsAddedOrComesBack) {
  start_paced(3, 2);
  RunningJob job;
  ASSERT_TRUE(job.runs_until_on({0, 1}));
  Gate gate;
  const Array<unsigned> x(1);
  const Task early = MGL::Run({.after = {RunOnHost(gate.wait())}, .prefer = {.device = 2}},
                              kernel("add"), 1, inout(x), 1);
  job.run_steps(20);
  list(3);
  ASSERT_TRUE(job.runs_until_on({0, 1, 2}));
  gate.open();
  EXPECT_EQ(devices_of(early), std::set{2}) << "it was enqueued before the node joined";

  job.run_steps(20);
  cluster_->node(0).kill();
  ASSERT_TRUE(job.runs_until_on({1, 2}));
  cluster_->node(0).restart();
  ASSERT_TRUE(job.runs_until_on({0, 1, 2}));
  EXPECT_EQ(Context::GetDevices().size(), 3U);
  job.expect_the_serial_result();
}

TEST_F(Changing, NodesAreEmptiedAndRestartedOneByOneUnderAJob) {
  start_paced(3, 3, {.recovery = false});  // so any loss would show in the result
  RunningJob job;
  for (std::size_t node = 0; node < 3; ++node) {
    ASSERT_TRUE(job.runs_until_on({0, 1, 2}));
    vcl::test::Process emptying(vcl_command("drain", node, {"--wait"}));
    ASSERT_TRUE(eventually([&] {
      job.run_steps(8).Finish();
      return !emptying.running();
    }));
    ASSERT_EQ(emptying.wait().status, 0);
    job.run_steps(20);
    if (node != 1) {
      cluster_->node(node).shut_down();
      cluster_->node(node).restart();
    }
    run_vcl("resume", node);
  }
  ASSERT_TRUE(job.runs_until_on({0, 1, 2}));
  job.expect_the_serial_result();
  EXPECT_EQ(Context::GetDevices().size(), 3U);
  EXPECT_EQ(Context::GetStatistics().recoveries, 0U);
}

TEST_F(Changing, AJobStartsBesideAnEmptiedNodeAndTakesItUpWhenItIsResumed) {
  start_nodes(2, 2, ns_per_item);
  run_vcl("drain", 0, {"--wait"});
  Context::CreateContext();
  RunningJob job;
  ASSERT_TRUE(job.runs_until_on({0}));
  EXPECT_EQ(Context::GetDevices().at(0).node, name_of(1));
  run_vcl("resume", 0);
  ASSERT_TRUE(job.runs_until_on({0, 1}));
  job.expect_the_serial_result();
}

TEST_F(Changing, AJobStaysOnANodeThatIsBeingEmptiedIfItsTasksCanRunNowhereElse) {
  start(3);
  const Array<unsigned> x(1);
  const auto add_there = [&] {
    MGL::Run({.require = {.device = 1}}, kernel("add"), 1, inout(x), 1).Finish();
  };
  add_there();
  const vcl::test::Process emptying(vcl_command("drain", 1, {"--wait"}));
  ASSERT_TRUE(eventually([&] { return emptying.err().find("has no data") != std::string::npos; }));
  run_vcl("drain", 2, {"--wait"});  // so the job has had its chance to leave both
  add_there();
  EXPECT_EQ(x.Read(0), 2U);
}

TEST_F(Changing, AJobThatIsKilledOnOneNodeGoesOnWithTheOthersAndDoesNotComeBack) {
  start_paced(3, 2);
  RunningJob job;
  ASSERT_TRUE(job.runs_until_on({0, 1}));
  job.run_steps(20);
  run_vcl("kill", 1, {"1"});
  ASSERT_TRUE(job.runs_until_on({0}));
  list(3);  // the search that finds this one would find the other too
  ASSERT_TRUE(job.runs_until_on({0, 2}));
  EXPECT_EQ(cluster_->node(1).status().sessions, 1U);
  job.expect_the_serial_result();
}

class Elastic : public Changing {
 protected:
  /// The second node is listed by the start command. The stop command writes down its argument.
  void start_elastic(double stop_idle) {
    start_nodes(2, 1, ns_per_item);
    vcl::test::export_environment({{"FOLDER", scratch_.path()}, {"SPARE", name_of(1)}});
    Context::CreateContext({.start_command = R"(echo "$SPARE" >> "$FOLDER/nodes")",
                            .start_backlog = 0.5,
                            .stop_command = R"(echo "$1" >> "$FOLDER/stopped")",
                            .stop_idle = stop_idle});
  }

  static void make_backlog_until_a_node_joins(RunningJob& job) {
    std::deque<Task> ahead{job.run_steps(10), job.run_steps(10)};
    ASSERT_TRUE(eventually([&] {
      ahead.push_back(job.run_steps(10));
      const bool spread = devices_of(ahead.front()).size() == 2;
      ahead.pop_front();
      return spread;
    }));
  }

  [[nodiscard]] std::string stopped() const { return vcl::test::read_file(scratch_ / "stopped"); }
};

TEST_F(Elastic, ALongBacklogStartsANodeWhichIsEmptiedAndStoppedWhenIdle) {
  start_elastic(1);
  RunningJob job;
  make_backlog_until_a_node_joins(job);
  Context::Finish();
  ASSERT_TRUE(eventually([&] { return !stopped().empty(); }));
  cluster_->node(1).kill();
  ASSERT_TRUE(job.runs_until_on({0}));
  job.expect_the_serial_result();
  EXPECT_EQ(Context::GetStatistics().recoveries, 0U);
  Context::Destroy();
  EXPECT_EQ(stopped(), name_of(1) + "\n");
}

TEST_F(Elastic, TheEndOfTheContextStopsWhatItStartedAndNothingElse) {
  start_elastic(3600);
  RunningJob job;
  make_backlog_until_a_node_joins(job);
  EXPECT_EQ(stopped(), "");
  Context::Destroy();
  EXPECT_EQ(stopped(), name_of(1) + "\n");
  job.expect_the_serial_result();
}

}  // namespace
}  // namespace MGL::test
