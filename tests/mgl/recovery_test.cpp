// A job outlives the nodes that it runs on.
#include <malloc.h>

#include <atomic>
#include <iostream>
#include <random>

#include "tests/mgl/changing_cluster.hpp"
#include "tests/support/assassin.hpp"

namespace MGL::test {
namespace {

using testing::Each;
using vcl::test::Assassin;
using vcl::test::eventually;

class Recovery : public ChangingCluster {
 protected:
  /// Keeps a device busy, so that checkpoints fall due, until there have been so many more.
  static void await_checkpoints(std::uint64_t count) {
    const std::uint64_t wanted = Context::GetStatistics().checkpoints + count;
    const Array<unsigned> idle(1);
    ASSERT_TRUE(eventually([&] {
      MGL::Run(on(0), kernel("add"), 1, inout(idle), 1).Finish();
      return Context::GetStatistics().checkpoints >= wanted;
    }));
  }

  /// The most that the heap holds while `count` small tasks run.
  static std::size_t peak_heap(std::size_t count, Array<unsigned>& total) {
    std::size_t peak = 0;
    for (std::size_t task = 0; task < count; ++task) {
      if (task % 8 == 0) {  // some lineage passes through buffers that have ended
        const Array<unsigned> next(1);
        MGL::Run(on(1), kernel("copy"), 1, in(total), overwrite(next));
        total = next;
      }
      MGL::Run(on(1), kernel("add"), 1, inout(total), 1);
      if (task % 512 == 0) peak = std::max(peak, mallinfo2().uordblks);
    }
    return peak;
  }
};

TEST_F(Recovery, RandomGraphsGiveTheSerialResultWhenOneOfFourNodesDies) {
  constexpr int length = 250;
  start_nodes(4);
  std::uint64_t tasks_rerun = 0;
  unsigned rerunning_seeds = 0;
  for (const double interval : {30.0, 0.001}) {
    Context::CreateContext({.placement = PLACE_ROUND_ROBIN, .checkpoint_interval = interval});
    kernel("add").Build();
    const std::uint64_t before = Assassin::bytes_sent(*cluster_);
    expect_serial_graph(1000, length, true);
    const std::uint64_t bytes = Assassin::bytes_sent(*cluster_) - before;

    for (unsigned seed = interval < 1 ? 1 : 2; seed <= Assassin::seeds(); seed += 2) {
      std::mt19937 random(seed);
      const std::size_t victim = random() % 4;
      const std::uint64_t rerun_before = Context::GetStatistics().tasks_rerun;
      {
        const Assassin assassin(*cluster_, victim, random() % (bytes * 4 / 5));
        expect_serial_graph(seed, length, true);
      }
      rerunning_seeds += Context::GetStatistics().tasks_rerun > rerun_before ? 1 : 0;
      const auto devices = Context::GetDevices();
      const auto device = static_cast<std::size_t>(
          std::ranges::find(devices, name_of(victim), &DeviceInfo::node) - devices.begin());
      ASSERT_TRUE(comes_to_be(device, DEVICE_LOST));
      cluster_->node(victim).restart();
      ASSERT_TRUE(comes_to_be(device, DEVICE_READY));
    }
    EXPECT_EQ(Context::GetDevices().size(), 4U);
    tasks_rerun += Context::GetStatistics().tasks_rerun;
  }
  std::cout << Assassin::seeds() << " runs, of which " << rerunning_seeds << " ran " << tasks_rerun
            << " tasks again\n";
  EXPECT_GT(tasks_rerun, 0U);
}

TEST_F(Recovery, OnlyWhatWasLostRunsAgainAndThatIsSaidOnce) {
  start(2);
  const Array<unsigned> kept(100);
  const Array<unsigned> lost(100);
  const Array<unsigned> unrelated(100);
  for (int count = 0; count < 5; ++count) {
    MGL::Run(on(0), kernel("add"), 100, inout(kept), 1);
    MGL::Run(on(0), kernel("add"), 100, inout(unrelated), 2);
  }
  MGL::Run(on(1), kernel("copy"), 100, in(kept), overwrite(lost));
  MGL::Run(on(1), kernel("add"), 100, inout(lost), 10);
  Context::Finish();

  Said said;
  kill_and_recover(1);
  EXPECT_THAT(lost.Read(), Each(15));
  EXPECT_THAT(kept.Read(), Each(5));
  EXPECT_THAT(unrelated.Read(), Each(10));
  EXPECT_THAT(said.lines(), ElementsAre("node " + name_of(1) + " was lost; ran 2 tasks again"));
  EXPECT_EQ(Context::GetDevices().at(1).state, DEVICE_LOST);
}

TEST_F(Recovery, OnlyTheLostPartsOfAScatteredTaskRunAgain) {
  start(4, {.placement = PLACE_ROUND_ROBIN});
  const Array cells(count_to(400));
  const LinearScatter runs(400, sizeof(unsigned), 4);
  const Task task = Scatter(kernel("add"), inout(cells, runs), PerPart<unsigned>({1, 2, 3, 4}));
  ASSERT_EQ(devices_of(task).size(), 4U);
  kill_and_recover(2);

  const std::vector<unsigned> found = cells.Read();
  for (unsigned cell = 0; cell < 400; ++cell) ASSERT_EQ(found[cell], cell + 1 + (cell / 100));
  EXPECT_EQ(Context::GetStatistics().launches, 5U);
}

TEST_F(Recovery, AHostFunctionNeverRunsTwice) {
  start(2);
  std::atomic<unsigned> calls = 0;
  const Array<unsigned> x(8);
  for (int round = 0; round < 3; ++round) {
    MGL::Run(on(1), kernel("add"), 8, inout(x), 1);
    RunOnHost([&](std::span<unsigned> cells) { cells[0] += 100 * ++calls; }, inout(x));
  }
  MGL::Run(on(1), kernel("add"), 8, inout(x), 1).Finish();
  kill_and_recover(1);
  EXPECT_THAT(x.Read(), ElementsAre(604, 4, 4, 4, 4, 4, 4, 4));
  EXPECT_EQ(calls, 3U);
}

TEST_F(Recovery, TasksThatWereCutOffEndAsIfNothingHadHappened) {
  start(2);
  const Array x(count_to(1000));
  MGL::Run(on(1), kernel("add"), 1000, inout(x), 1).Finish();
  cluster_->node(1).stop();
  const Task kernels = MGL::Run(on(1), kernel("add"), 1000, inout(x), 10);
  const Task function = RunOnHost([](std::span<unsigned> cells) { cells[999] *= 2; }, inout(x));
  const Task last = MGL::Run(on(1), kernel("add"), 1000, inout(x), 100);
  cluster_->node(1).kill();

  EXPECT_EQ(devices_of(kernels), std::set{0});
  EXPECT_EQ(devices_of(last), std::set{0});
  EXPECT_EQ(function.GetError(), ERROR_NONE);
  EXPECT_THAT(x.Slice(998, 2).Read(), ElementsAre(1109, 2120));
}

TEST_F(Recovery, TheProgramMayChangeOrFreeItsInputsOnceATaskIsOver) {
  start(2);
  std::vector<unsigned> changed(50'000, 1);
  const Array input(changed);
  std::vector<unsigned> rewritten(50'000, 7);
  const Array stale(rewritten);
  const Array<unsigned> sum(50'000);
  {
    std::vector<unsigned> freed(50'000, 20);
    MGL::Run(on(1), kernel("copy"), 50'000, in(Array(freed)), overwrite(sum));
  }
  MGL::Run(on(1), kernel("mingle"), 50'000, in(input), inout(sum), 0);
  MGL::Run(on(1), kernel("add"), 50'000, inout(stale), 1);
  Context::Finish();

  // MGL hears of both changes only after the recovery.
  std::ranges::fill(changed, 2);
  std::ranges::fill(rewritten, 9);
  kill_and_recover(1);
  input.HostChanged();
  stale.HostChanged();
  EXPECT_THAT(sum.Read(), Each((20 * 31) + 1));
  EXPECT_THAT(stale.Read(), Each(9));
}

TEST_F(Recovery, ACheckpointBoundsWhatRunsAgainAndIsCountedApart) {
  start(2, {.checkpoint_interval = 0.01});
  const Array<unsigned> x(1000);
  for (int count = 0; count < 100; ++count) MGL::Run(on(1), kernel("add"), 1000, inout(x), 1);
  Context::Finish();
  await_checkpoints(2);
  EXPECT_GE(Context::GetStatistics().checkpoint_bytes, x.GetSize());
  EXPECT_EQ(Context::GetStatistics().bytes_to_host, 0U);

  kill_and_recover(1);
  EXPECT_THAT(x.Read(), Each(100));
  EXPECT_EQ(Context::GetStatistics().tasks_rerun, 0U);
}

TEST_F(Recovery, WithoutCheckpointsAllOfALineageRunsAgain) {
  vcl::test::export_environment({{"MGL_CHECKPOINT_INTERVAL", " off "}});
  start(2, {.checkpoint_interval = 0.001});
  const Array<unsigned> x(1000);
  for (int count = 0; count < 600; ++count) MGL::Run(on(1), kernel("add"), 1000, inout(x), 1);
  Context::Finish();
  kill_and_recover(1);
  EXPECT_THAT(x.Read(), Each(600));
  EXPECT_EQ(Context::GetStatistics().tasks_rerun, 600U);
  EXPECT_EQ(Context::GetStatistics().checkpoint_bytes, 0U);
}

TEST_F(Recovery, ARepeatedTaskRunsAgainWhole) {
  start(2);
  const Array now(std::vector{1U});
  const Array<unsigned> next(1);
  Task task(kernel("mingle"), 1, {in(now), inout(next), Stepped(0U)});
  task.SetOptions(on(1)).Repeat(
      {.swap = {{now, next}}, .until = Condition(now, COMPARE_GREATER, 1000)});
  kernel("mingle").Build();
  cluster_->node(1).stop();
  MGL::Run(task);
  cluster_->node(1).kill();
  EXPECT_EQ(now.Read(0), 1092U);  // after 1, 33 and 66
  EXPECT_EQ(task.GetTurns(), 4U);
}

TEST_F(Recovery, ALoopAmongTheNodesRunsAgainOnThoseThatAreLeft) {
  start(3);
  const Tiling tiling{.width = 20,
                      .height = 20,
                      .element_size = sizeof(unsigned),
                      .parts = 3,
                      .halo = 1,
                      .border = 1};
  const StripeScatter stripes(tiling);
  std::vector<unsigned> expected = count_to(400);
  std::vector<unsigned> spare = expected;
  const Array<unsigned> now(std::as_const(expected));
  const Array<unsigned> next(std::as_const(expected));
  const auto run = [&](unsigned turns) {
    for (unsigned turn = 0; turn < turns; ++turn, std::swap(expected, spare))
      smooth_on_host(expected, spare, 20, 1);
    return MGL::Run(
        ScatterTask(kernel("smooth"), {in(now, stripes), overwrite(next, stripes), 20, 1})
            .Repeat({.turns = turns, .swap = {{now, next}}}));
  };
  run(5).Finish();

  const Task interrupted = run(4001);
  ASSERT_TRUE(eventually([&] { return cluster_->node(1).peer_link().traffic().bytes() > 50'000; }));
  kill_and_recover(1);
  interrupted.Finish();
  EXPECT_EQ(interrupted.GetTurns(), 4001U);
  EXPECT_EQ(Context::GetStatistics().tasks_rerun, 2U);
  EXPECT_EQ(now.Read(), expected);
}

TEST_F(Recovery, ATaskThatKillsEveryWorkerFailsAndTheRestOfTheJobEnds) {
  start(2, {.node_wait = 60});
  cluster_->allow_in_log("worker");
  const Kernel crash("kernel void crash(global uint* x, ulong far) { x[far + x[0]] = 1; }",
                     "crash");
  const Array<unsigned> innocent(10);
  Array<unsigned> victim(10);
  victim.SetName("victim");
  const Array<unsigned> follower(10);
  crash.Build();

  Said said;
  for (int count = 0; count < 5; ++count) MGL::Run(on(0), kernel("add"), 10, inout(innocent), 1);
  const Task killer = MGL::Run(on(0), crash, 1, out(victim), std::uint64_t{1} << 44U);
  const Task reader = MGL::Run(kernel("copy"), 10, in(victim), overwrite(follower));
  for (int count = 0; count < 5; ++count) MGL::Run(on(0), kernel("add"), 10, inout(innocent), 1);

  expect_error([&] { killer.Finish(); }, ERROR_DEVICE,
               {"task 'crash'", "died in each of 3 tries", "buffer 'victim'"});
  expect_error([&] { reader.Finish(); }, ERROR_DEPENDENCY, {"task 'crash'"});
  EXPECT_THAT(innocent.Read(), Each(10));
  MGL::Run(kernel("fill"), 10, out(victim), 3);
  EXPECT_THAT(victim.Read(), Each(3));
  EXPECT_EQ(said.lines().size(), 1U);
  EXPECT_TRUE(comes_to_be(0, DEVICE_READY) && comes_to_be(1, DEVICE_READY));
}

TEST_F(Recovery, ANodeThatDiesJustBeforeTheContextIsMadeJoinsWhenItIsBack) {
  start_nodes(2);
  ASSERT_TRUE(Context::HasBackend("OpenCL"));
  cluster_->node(0).kill();
  Context::CreateContext("OpenCL");
  ASSERT_EQ(Context::GetDevices().size(), 1U);
  cluster_->node(0).restart();
  ASSERT_TRUE(comes_to_be(1, DEVICE_READY));
  EXPECT_EQ(devices_of(MGL::Run(on(1), kernel("fill"), 1, out(Array<unsigned>(1)), 1)),
            std::set{1});
}

TEST_F(Recovery, ALoneNodeThatComesBackInTimeFinishesTheJob) {
  start(1, {.node_wait = 120});
  const Array<unsigned> x(10);
  MGL::Run(kernel("add"), 10, inout(x), 1).Finish();
  cluster_->node(0).kill();
  ASSERT_TRUE(comes_to_be(0, DEVICE_LOST));
  MGL::Run(kernel("add"), 10, inout(x), 2);
  cluster_->node(0).restart();
  MGL::Run(Kernel("kernel void twice(global uint* x) { x[get_global_id(0)] *= 2; }", "twice"), 10,
           inout(x));
  EXPECT_THAT(x.Read(), Each(6));
}

TEST_F(Recovery, WhatCannotBeMadeAgainIsNamedAndTheRestIsKept) {
  start(2, {.checkpoint_memory = 1000});
  const Array small(std::vector(10, 1U));
  Array large(std::vector(1000, 1U));
  large.SetName("large");
  MGL::Run(on(1), kernel("add"), 10, inout(small), 1);
  MGL::Run(on(1), kernel("add"), 1000, inout(large), 1);
  Context::Finish();

  Said said;
  kill_and_recover(1);
  expect_error([&] { static_cast<void>(large.Read()); }, ERROR_DEVICE, {"buffer 'large' was lost"});
  EXPECT_THAT(small.Read(), Each(2));
  MGL::Run(kernel("fill"), 1000, overwrite(large), 5);
  EXPECT_THAT(large.Read(), Each(5));
  EXPECT_THAT(said.lines(), ElementsAre(HasSubstr("data of buffer 'large' cannot be recovered")));
}

TEST_F(Recovery, WithNoDeviceLeftTheErrorsNameTheBuffers) {
  start(1, {.node_wait = 0});
  Array<unsigned> done(1);
  done.SetName("done");
  Array<unsigned> open(1);
  open.SetName("open");
  MGL::Run(kernel("fill"), 1, out(done), 1).Finish();
  cluster_->node(0).stop();
  const Task cut_off = MGL::Run(kernel("fill"), 1, out(open), 1);
  cluster_->node(0).kill();

  expect_error([&] { cut_off.Finish(); }, ERROR_DEVICE,
               {name_of(0), "no device is left", "buffer 'open'"});
  expect_error([&] { static_cast<void>(done.Read()); }, ERROR_DEVICE, {"buffer 'done' was lost"});
  expect_error([&] { MGL::Run(kernel("fill"), 1, overwrite(done), 1).Finish(); }, ERROR_DEVICE,
               {"every device that can run it is lost"});
}

TEST_F(Recovery, WithNoDeviceLeftAHostImplementationRuns) {
  start(1, {.node_wait = 0});
  const Array<unsigned> x(1);
  kernel("add").Build();
  kill_and_recover(0);
  Task task(kernel("add"), 1, {inout(x), 1U});
  MGL::Run(task.SetHostImplementation([](auto arguments) { arguments[0][0] = std::byte{1}; }));
  EXPECT_EQ(devices_of(task), std::set{Execution::host});
}

TEST(RecoverySettings, ThatMakeNoSenseAreRefusedByName) {
  for (const auto& [variable, value] : {std::pair("MGL_CHECKPOINT_INTERVAL", "soon"),
                                        {"MGL_CHECKPOINT_INTERVAL", "-1"},
                                        {"MGL_NODE_WAIT", "nan"},
                                        {"MGL_STOP_IDLE", "1e300"},
                                        {"MGL_TRIES", "0"},
                                        {"MGL_RECOVERY", "maybe"},
                                        {"MGL_STOP_COMMAND", "true"}}) {
    vcl::test::export_environment({{variable, value}});
    expect_error([] { Context::CreateContext("Host"); }, ERROR_CONTEXT, {variable});
    vcl::test::export_environment({{variable, std::nullopt}});
  }
}

TEST_F(Recovery, MemoryStaysFlatOverManyTasksAndTheyCanStillBeRecovered) {
  // RECOVERY_SEEDS=50 makes it a million.
  const std::size_t many = std::size_t{20'000} * Assassin::seeds();
  start(2);
  Array<unsigned> total(1);
  const std::size_t early = peak_heap(40'000, total);
  const std::size_t late = peak_heap(many, total);
  std::cout << early << " bytes of heap in the first tasks, and " << late << " in " << many
            << " more\n";
  EXPECT_LT(late, early + (std::size_t{8} << 20U));
  EXPECT_GT(Context::GetStatistics().checkpoints, 1U);

  Context::Finish();
  kill_and_recover(1);
  EXPECT_EQ(total.Read(0), 40'000 + many);
  EXPECT_LT(Context::GetStatistics().tasks_rerun, 40'000U);
}

}  // namespace
}  // namespace MGL::test
