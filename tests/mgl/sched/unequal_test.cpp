// Learned speeds, through real daemons.
#include <mgl/directives.hpp>

#include <set>

#include "tests/mgl/sched/paced_cluster.hpp"

namespace MGL::test {
namespace {

class Unequal : public OnPacedNodes {
 protected:
  static constexpr std::size_t cell = sizeof(unsigned);

  void start_one_one_four_sixteen(int fastest) {
    start({paced_node(16 * fastest), paced_node(16 * fastest), paced_node(4 * fastest),
           paced_node(fastest)});
  }

  /// The longest part's time over the shortest's.
  static double imbalance_of(const Task& task) {
    task.Finish();
    const auto seconds = [](const Execution& part) { return part.end - part.start; };
    const auto [least, most] = std::ranges::minmax(task.GetProfile().executions, {}, seconds);
    return seconds(most) / seconds(least);
  }
};

TEST_F(Unequal, SpeedsAreLearnedWithNoHintsAndTheFastestDeviceGetsTheMostTasks) {
  start_one_one_four_sixteen(10'000);
  EXPECT_FALSE(Context::GetSpeeds(kernel("fill"), 1000).at(0).measured);
  std::vector<Task> tasks;
  tasks.reserve(110);
  for (int count = 0; count < 110; ++count) tasks.push_back(fill({}, 1000));
  std::vector<int> counts(4);
  for (const Task& task : tasks) ++counts.at(device_of(task));
  EXPECT_GT(counts[3], counts[0] + counts[1]) << "5, 5, 20 and 80 on a quiet machine";

  const std::vector<Speed> speeds = Context::GetSpeeds(kernel("fill"), 2000);
  EXPECT_THAT(speeds, testing::Each(testing::Field(&Speed::measured, true)));
  EXPECT_NEAR(speeds.at(3).seconds, 0.02, 1e-4);
  EXPECT_NEAR(speeds.at(2).relative, 1.0 / 4, 1e-3);
  EXPECT_NEAR(speeds.at(0).relative, 1.0 / 16, 1e-3);

  const Array<unsigned> x(1000);
  Task task(kernel("fill"), 1000, {overwrite(x), 1});
  const Estimate estimate = Context::GetEstimate(task.SetOptions({.weight = 10}));
  EXPECT_THAT(estimate.devices, ElementsAre(3));
  EXPECT_NEAR(estimate.parallel_seconds, 0.1, 1e-3);
  EXPECT_TRUE(estimate.measured);
  EXPECT_THAT(estimate.reason, HasSubstr("100 ms to run; the next best is 400 ms on device 2"));
}

TEST_F(Unequal, StencilsAreCutAnewAndGiveTheSameBits) {
  start_one_one_four_sixteen(100);
  for (const bool blocks : {false, true}) {
    for (const int every : {1, 3}) {
      Context::CreateContext({.profile = true});
      expect_serial_stencil({.width = 130,
                             .height = 354,
                             .element_size = cell,
                             .halo = 1,
                             .border = 1,
                             .exchange_every = every,
                             .row_alignment = 16,
                             .sizing = SIZE_BY_SPEED},
                            blocks, 14);
      Context::Finish();
      const std::vector<Execution> first = Context::GetProfile().front().executions;
      const std::vector<Execution> last = Context::GetProfile().back().executions;
      EXPECT_LT(last.at(0).end - last.at(0).start, (first.at(0).end - first.at(0).start) / 4);
    }
  }
}

TEST_F(Unequal, OriginsAndWorkGroupsFollowTheNewCut) {
  start({paced_node(3000), paced_node(1000)});
  const Array<unsigned> x(64 * 402);
  const LinearScatter runs(x.size(), cell);
  std::optional<Task> last;
  for (int step = 0; step < 8; ++step) {
    last = MGL::Run(ScatterTask(kernel("number"), {out(x, runs), runs.Origin()}, Grid().Local(64)));
  }
  EXPECT_LT(imbalance_of(*last), 1.05);
  EXPECT_EQ(x.Read(), count_to(x.size()));
}

// With the calls and the source that mglc writes for `scatter(a, b) halo(1) local(4)`.
TEST_F(Unequal, ADirectivesPartsAreSizedBySpeed) {
  start({paced_node(5000), paced_node(1000)}, {.profile = true});
  using directives::Parameter;
  const directives::Kernel shift{
      "shift",
      {{"a", Parameter::kReadOnlyBuffer, cell}, {"b", Parameter::kBuffer, cell}},
      false,
      "",
      R"(kernel void shift(global const uint* a, global uint* b) {
           long at = get_global_id(0);
           b[at] = at + (at == 0 ? 0 : a[at - 1]);
         })",
      R"(kernel void shift(global const uint* a, global uint* b, ulong skip_a, ulong skip_b) {
           long at = get_global_id(0);
           b[at - skip_b] = at + (at == 0 ? 0 : a[at - 1 - skip_a]);
         })"};
  std::vector<unsigned> a(6000);
  std::vector<unsigned> b = a;
  std::vector<unsigned> expected = a;
  for (int step = 0; step < 8; ++step) {
    directives::Task task(shift, __FILE__, __LINE__);
    task.input("a", a).overwrite("b", b).global_size({a.size()}).local_size({4});
    task.scatter({"a", "b"}).halo({"a"}, 1).run();
    std::swap(a, b);
    for (std::size_t at = a.size() - 1; at > 0; --at) expected[at] = at + expected[at - 1];
  }
  directives::taskwait();
  EXPECT_EQ(a, expected);
  const std::vector<Execution> last = Context::GetProfile().back().executions;
  EXPECT_NEAR(last.at(0).end - last.at(0).start, last.at(1).end - last.at(1).start, 0.5e-3);
}

TEST_F(Unequal, AHandlerThatTheProgramHasLookedAtKeepsItsCut) {
  start({paced_node(2000), paced_node(1500)});
  const Array<unsigned> x(20'000);
  const LinearScatter runs(x.size(), cell);
  ASSERT_EQ(runs.GetTile(1).origin[0], 10'000U);
  for (int step = 0; step < 8; ++step) Scatter(kernel("number"), out(x, runs), 0);
  EXPECT_EQ(x.Read(10'000), 0U);
  EXPECT_EQ(x.Read(9'999), 9'999U);
}

TEST_F(Unequal, PartsAreRebalancedWhenASpeedChangesAndOldSharesAreFreed) {
  const vcl::test::Scratch scratch;
  start({paced_node(500), paced_node(500, {{"PACED_PACE_FILE", scratch / "pace"}})});
  const Array<unsigned> x(20'000);
  const LinearScatter runs({.width = x.size(), .element_size = cell, .sizing = SIZE_BY_SPEED});
  unsigned steps = 0;
  const auto step = [&] {
    ++steps;
    return imbalance_of(Scatter(kernel("add"), inout(x, runs), 1));
  };
  for (int count = 0; count < 5; ++count) EXPECT_LT(step(), 1.01);
  for (const char* pace : {"4000", "2000", "1000"}) {
    scratch.write("pace", pace);
    EXPECT_GT(step(), 1.5);
    EXPECT_TRUE(vcl::test::eventually([&] { return step() < 1.1; })) << pace;
  }
  EXPECT_THAT(x.Read(), testing::Each(steps));
  EXPECT_LT(Context::GetStatistics().peak_memory.at(0), 2 * x.GetSize()) << "two shares at most";
}

TEST_F(Unequal, ABufferThatOutlivesItsContextIsDividedAfreshInTheNext) {
  start({paced_node(1000), paced_node(1000), paced_node(1000)});
  const Array<unsigned> x(30'000);
  const LinearScatter runs(x.size(), cell);
  for (const std::size_t devices : {3, 2, 3}) {
    Context::CreateContext({.max_devices = devices});
    for (int step = 0; step < 3; ++step) Scatter(kernel("add"), inout(x, runs), 1);
    Context::Finish();
    EXPECT_EQ(Context::GetStatistics().launches, 3 * devices);
  }
  EXPECT_THAT(x.Read(), testing::Each(9U));
}

TEST_F(Unequal, ASmallJobStaysOnOneDeviceUnlessItsWeightSaysOtherwise) {
  start({paced_node(1), paced_node(1), paced_node(1)});
  const auto task_on = [](const Array<unsigned>& x) {
    return ScatterTask(kernel("add"), {inout(x, LinearScatter(x.size(), cell)), 1});
  };
  const Array<unsigned> x(90);
  ScatterTask heavy = task_on(Array<unsigned>(90));
  EXPECT_EQ(Context::GetEstimate(heavy.SetOptions({.weight = 1e6})).devices.size(), 3U);
  const Estimate estimate = Context::GetEstimate(task_on(x));
  EXPECT_THAT(estimate.shares, ElementsAre(1));
  EXPECT_EQ(estimate.seconds_by_count.size(), 3U);
  EXPECT_THAT(estimate.reason,
              testing::AllOf(HasSubstr("1 device of 3"), HasSubstr("Nominal speeds")));
  MGL::Run(task_on(x));
  EXPECT_THAT(x.Read(), testing::Each(1U));
  EXPECT_EQ(Context::GetStatistics().launches, 1U);
}

TEST_F(Unequal, MoreSerialWorkOrMoreOverheadMakesAJobWorthFewerDevices) {
  start(std::vector(4, paced_node(1)));
  const auto count = [](const JobShape& job) { return Context::GetEstimate(job).devices.size(); };
  EXPECT_EQ(count({.parallel_seconds = 1}), 4U);
  EXPECT_EQ(count({.serial_seconds = 5, .parallel_seconds = 1}), 3U);
  EXPECT_EQ(count({.parallel_seconds = 1, .exchanged_bytes = 2'000'000'000}), 1U);
  const Estimate estimate =
      Context::GetEstimate({.serial_seconds = 1, .parallel_seconds = 8, .steps = 10});
  EXPECT_DOUBLE_EQ(estimate.serial_seconds, 10);
  EXPECT_DOUBLE_EQ(estimate.parallel_seconds, 20);
  EXPECT_NEAR(estimate.seconds_by_count.at(0), 90, 0.1);
  expect_error([&] { count({.parallel_seconds = -1}); }, ERROR_ARGUMENT, {"zero or more seconds"});
}

TEST_F(Unequal, TheNextRunStartsFromTheSpeedsInTheUsersCacheUnlessTheyAreOff) {
  start({paced_node(8000), paced_node(1000)});
  const vcl::test::Scratch home;
  vcl::test::export_environment(
      {{"MGL_SPEEDS", std::nullopt}, {"XDG_CACHE_HOME", std::nullopt}, {"HOME", home.path()}});
  const auto first_step = [] {
    Context::CreateContext();
    const Array<unsigned> x(18'000);
    return imbalance_of(Scatter(
        kernel("add"),
        inout(x, LinearScatter({.width = x.size(), .element_size = cell, .sizing = SIZE_BY_SPEED})),
        1));
  };
  EXPECT_NEAR(first_step(), 8, 0.1);
  EXPECT_NEAR(first_step(), 1, 0.1);
  EXPECT_THAT(vcl::test::read_file(home / ".cache/mgl/speeds"),
              testing::StartsWith("mgl-speeds 1\n"));
  vcl::test::export_environment({{"MGL_SPEEDS", "OFF"}});
  EXPECT_NEAR(first_step(), 8, 0.1);
}

TEST_F(Unequal, AWarmUpWithOtherArgumentsDoesNotMakeHeavyTasksLookLight) {
  start(std::vector(3, paced_node(1000)));
  const Array table(count_to(100'000));
  const auto look_up = [&](unsigned size) {
    return MGL::Run(kernel("look_up"), 1, in(table), size, inout(Array<unsigned>(1)));
  };
  for (int count = 0; count < 20; ++count) look_up(1).Finish();
  Gate gate;
  const Task held = RunOnHost(gate.wait());
  std::vector<Task> tasks;
  tasks.reserve(3);
  for (int count = 0; count < 3; ++count) {
    tasks.push_back(MGL::Run({.after = {held}}, kernel("look_up"), 1, in(table), 100'000,
                             inout(Array<unsigned>(1))));
  }
  gate.open();
  std::set<int> devices;
  for (const Task& task : tasks) devices.insert(device_of(task));
  EXPECT_EQ(devices.size(), 3U);
}

}  // namespace
}  // namespace MGL::test
