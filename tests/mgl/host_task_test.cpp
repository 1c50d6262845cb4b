#include <atomic>

#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

class HostTasks : public testing::Test {
 protected:
  HostTasks() { Context::CreateContext({.backend = "Host", .host_threads = 3}); }
  void TearDown() override { Context::Destroy(); }

  static void increment(std::span<int> values) {
    for (int& value : values) ++value;
  }
  static void fail(std::span<int> /*values*/) { throw std::domain_error("no good"); }

  Array<int> x_{4};
};

TEST_F(HostTasks, ReadersAndWritersOfOtherRangesRunAtOnce) {
  std::atomic<int> arrived = 0;
  const auto meet = [&](auto /*values*/) {
    ++arrived;
    EXPECT_TRUE(vcl::test::eventually([&] { return arrived == 3; }));
  };
  RunOnHost(meet, in(x_.Slice(0, 3)));
  RunOnHost(meet, in(x_.Slice(1, 2)));
  RunOnHost(meet, out(x_.Slice(3, 1)));
  Context::Finish();
  EXPECT_EQ(arrived, 3);
}

TEST_F(HostTasks, ATaskFollowsEarlierOnesThatConflictWithItOrThatItNames) {
  for (const auto& [first, second] :
       {std::pair(OUTPUT, INPUT), {INPUT, OUTPUT}, {OUTPUT, OVERWRITE}}) {
    Gate gate;
    const Task earlier = MGL::Run(Task(gate.wait(), {Argument(x_.Slice(0, 2), first, nullptr)}));
    const Task later = MGL::Run(Task([&](auto) { EXPECT_EQ(earlier.GetState(), STATE_FINISHED); },
                                     {Argument(x_.Slice(1, 2), second, nullptr)}));
    const Task named = RunOnHost({.after = {earlier}}, [] {});
    RunOnHost([] {}).Finish();
    EXPECT_EQ(later.GetState(), STATE_QUEUED);
    EXPECT_EQ(named.GetState(), STATE_QUEUED);
    gate.open();
    Context::Finish();
  }
}

TEST_F(HostTasks, AFailureReachesWhatNeedsItsResultAndNothingElse) {
  const Array<int> y(1);
  Gate gate;
  RunOnHost(gate.wait(), in(y));
  const Task failed =
      RunOnHost({.name = "source"}, [](auto, auto x) { fail(x); }, in(y), out(x_.Slice(0, 2)));
  const Task reader = RunOnHost({.name = "reader"}, increment, inout(x_.Slice(1, 2)));
  const Task indirect = RunOnHost({.name = "indirect"}, increment, inout(x_.Slice(2, 1)));
  const Task follower = RunOnHost({.after = {failed}}, [] { ADD_FAILURE(); });
  RunOnHost(increment, inout(x_.Slice(3, 1)));
  RunOnHost(increment, inout(y));
  RunOnHost([](std::span<int> x) { x[0] = 5; }, out(x_.Slice(0, 1)));
  gate.open();

  expect_error([&] { indirect.Finish(); }, ERROR_DEPENDENCY,
               {"task 'indirect'", "task 'source'", "no good"});
  EXPECT_EQ(reader.GetError(), ERROR_DEPENDENCY);
  EXPECT_EQ(follower.Wait(), STATE_FAILED);
  EXPECT_EQ(x_.Read(0), 5);
  EXPECT_EQ(x_.Read(3), 1);
  EXPECT_EQ(y.Read(0), 1);
  EXPECT_EQ(RunOnHost(increment, inout(x_)).Wait(), STATE_FAILED) << "however late it comes";
  x_.Write(std::array{1, 2, 3, 4});
  RunOnHost(increment, inout(x_));
  EXPECT_THAT(x_.Read(), ElementsAre(2, 3, 4, 5));
}

TEST_F(HostTasks, WhatAFunctionThrewIsNestedInTheError) {
  try {
    RunOnHost(fail, out(x_)).Finish();
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.GetCode(), ERROR_HOST);
    EXPECT_THROW(std::rethrow_if_nested(error), std::domain_error);
  }
}

TEST_F(HostTasks, AFailureThatNobodyAskedAboutIsReportedOnce) {
  RunOnHost({.name = "first"}, fail, out(x_));
  expect_error(Context::Finish, ERROR_HOST, {"task 'first'", "no good"});
  Context::Finish();
  RunOnHost({.name = "second"}, [] { throw 7; });
  testing::internal::CaptureStderr();
  Context::Destroy();
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "mgl: task 'second': its function threw something that is no std::exception\n");
}

TEST_F(HostTasks, AFailureRunsDownALongChainWithoutRecursion) {
  Context::CreateContext({.backend = "Host", .window = 100'000});
  Gate gate;
  Task last = RunOnHost([wait = gate.wait()] { wait(), throw std::domain_error("no good"); });
  for (int task = 0; task < 50'000; ++task) last = RunOnHost({.after = {last}}, [] {});
  gate.open();
  expect_error([&] { last.Finish(); }, ERROR_DEPENDENCY, {"no good"});
}

TEST_F(HostTasks, ATaskCanWaitForTasksOfItsOwnOnASingleThread) {
  Context::CreateContext({.backend = "Host", .host_threads = 1, .window = 2});
  const std::function<int(int)> count_leaves = [&](int depth) {
    if (depth == 0) return 1;
    const Array<int> halves(2);
    for (const std::size_t half : {0, 1}) {
      RunOnHost([&, depth](std::span<int> x) { x[0] = count_leaves(depth - 1); },
                out(halves.Slice(half, 1)));
    }
    return halves.Read(0) + halves.Read(1);
  };
  EXPECT_EQ(count_leaves(4), 16);
  expect_error([] { RunOnHost(Context::Finish).Finish(); }, ERROR_HOST, {"cannot wait for all"});
  expect_error([] { RunOnHost(Context::Destroy).Finish(); }, ERROR_HOST,
               {"cannot make or destroy"});
}

TEST_F(HostTasks, AFunctionMayOwnTheLastHandleOfABufferThatLaterTasksUse) {
  std::vector<int> memory(1);
  Gate gate;
  {
    const Array wrapped(memory);
    RunOnHost([wrapped, only = std::make_unique<int>(), wait = gate.wait()](auto) { wait(); },
              out(wrapped));
    RunOnHost(increment, inout(wrapped));
  }
  gate.open();
  Context::Destroy();
  EXPECT_EQ(memory[0], 1);
}

TEST_F(HostTasks, AScatteredFunctionSeesItsShareAndItsOldHalo) {
  const Array x(std::vector{1, 2, 3, 4, 5, 6});
  const LinearScatter runs(6, sizeof(int), 2, 1, 1);
  const Task task = RunOnHost(
      [](std::span<int> tile, std::size_t origin) {
        for (std::size_t i = tile.size() - 2; i > 0; --i) {
          tile[i] = (tile[i - 1] * 10) + static_cast<int>(origin);
        }
      },
      inout(x, runs), runs.Origin());
  EXPECT_THAT(x.Read(), ElementsAre(1, 10, 20, 32, 42, 6));
  EXPECT_EQ(task.GetProfile().executions.size(), 2U);
}

TEST_F(HostTasks, EnqueueingWaitsWhileTheWindowIsFull) {
  Context::CreateContext({.backend = "Host", .window = 10});
  std::atomic<int> enqueued = 0;
  int furthest_ahead = 0;
  for (int task = 0; task < 1000; ++task, ++enqueued) {
    RunOnHost(
        [&](std::span<int> x) {
          if (x[0] == 0) static_cast<void>(vcl::test::eventually([&] { return enqueued >= 10; }));
          furthest_ahead = std::max(furthest_ahead, enqueued - x[0]++);
        },
        inout(x_));
  }
  EXPECT_EQ(x_.Read(0), 1000);
  EXPECT_EQ(furthest_ahead, 10);
}

TEST_F(HostTasks, MistakesAreRefusedByName) {
  expect_error([&] { MGL::Run(kernel("add"), 1, inout(x_), 1); }, ERROR_NO_DEVICE,
               {"task 'add'", "Host"});
  const Task idle([](auto) {});
  expect_error([&] { idle.Wait(); }, ERROR_ARGUMENT, {"task 'host'", "not been enqueued"});
  expect_error([&] { RunOnHost({.name = "eager", .after = {idle}}, [] {}); }, ERROR_DEPENDENCY,
               {"task 'eager'", "not been enqueued"});
  expect_error([&] { MGL::Run(Task(HostFunction())); }, ERROR_ARGUMENT, {"function is empty"});
  expect_error([&] { x_.ReadBytes(nullptr, 0, 1); }, ERROR_ARGUMENT, {"null pointer"});
}

TEST_F(HostTasks, SettingsFromTheEnvironmentAreTrimmedAndChecked) {
  vcl::test::export_environment({{"MGL_WINDOW", " 12\r\n"}, {"MGL_CHECK", "Off"}});
  Context::CreateContext("host");
  vcl::test::export_environment({{"MGL_WINDOW", "12k"}});
  expect_error([] { Context::CreateContext("Host"); }, ERROR_CONTEXT,
               {"MGL_WINDOW must be a whole number, not '12k'"});
  vcl::test::export_environment({{"MGL_WINDOW", "0"}});
  expect_error([] { Context::CreateContext("Host"); }, ERROR_CONTEXT, {"at least one task"});
}

}  // namespace
}  // namespace MGL::test
