#include <thread>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

TEST(Events, AnIndependentCommandOvertakesAHeldOneWhichKeepsItsArguments) {
  Rig rig(plain(2));
  const Memory buffer = rig.counter();
  const Memory other = rig.counter();
  const Event gate = make_user_event(rig.context);
  Event held;
  rig.add(0, buffer, {gate}, held.out());
  rig.add(1, other);
  EXPECT_EQ(rig.first_word(1, buffer), 0U);
  EXPECT_EQ(status_of(held), CL_QUEUED);
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(rig.first_word(0, buffer), 1U);
  EXPECT_EQ(rig.first_word(0, other), 1U);
}

TEST(Events, AHeldWriteTakesItsBytesWhenItRuns) {
  Rig rig(plain(1));
  const Memory buffer = rig.counter();
  const Event gate = make_user_event(rig.context);
  cl_uint word = 1;
  ok(clEnqueueWriteBuffer(rig.queues[0], buffer, CL_FALSE, 0, 4, &word, 1, gate.list(), nullptr));
  word = 2;
  const std::jthread opener([&] { ok(clSetUserEventStatus(gate, CL_COMPLETE)); });
  EXPECT_EQ(rig.first_word(0, buffer), 2U);
}

TEST(Events, AFailedUserEventCancelsItsDependentsAndSparesTheirData) {
  Rig rig(plain(2));
  const Memory buffer = rig.counter();
  const Event gate = make_user_event(rig.context);
  Event first;
  Event second;
  rig.add(0, buffer, {gate}, first.out());
  rig.add(1, buffer, {first}, second.out());
  rig.add(1, buffer);
  ok(clSetUserEventStatus(gate, -1));
  EXPECT_CL(clWaitForEvents(1, second.list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_LT(status_of(first), 0);
  EXPECT_EQ(rig.first_word(1, buffer), 1U);
}

TEST(Events, AWriteFromMemoryThatAReadHasYetToFillWaitsForIt) {
  Rig rig(counted(2, {}, {.delay = 5ms}));
  const Memory from = rig.counter();
  const Memory to = rig.counter();
  rig.add(0, from);
  cl_uint word = 0;
  Event filled;
  ok(clEnqueueReadBuffer(rig.queues[0], from, CL_FALSE, 0, 4, &word, 0, nullptr, filled.out()));
  ok(clEnqueueWriteBuffer(rig.queues[1], to, CL_FALSE, 0, 4, &word, 1, filled.list(), nullptr));
  EXPECT_EQ(rig.first_word(1, to), 1U);
}

TEST(Events, AnEventIsCompleteOnlyWhenEarlierReadsOnOtherNodesHaveArrived) {
  Rig rig(counted(2));
  const Memory from = rig.counter();
  const Memory other = rig.counter();
  rig.add(0, from);
  rig.cluster.node(0).client_link().reshape({.delay = 100ms});
  cl_uint word = 0;
  Event filled;
  Event after;
  ok(clEnqueueReadBuffer(rig.queues[0], from, CL_FALSE, 0, 4, &word, 0, nullptr, filled.out()));
  rig.add(1, other, {filled}, after.out());
  ok(clWaitForEvents(1, after.list()));
  EXPECT_EQ(word, 1U);
}

TEST(Events, InAnOutOfOrderQueueOnlyBarriersHoldLaterCommands) {
  Rig rig(plain(1), {}, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const std::array buffers{rig.counter(), rig.counter(), rig.counter()};
  const Event gate = make_user_event(rig.context);
  Event marker;
  Event free;
  Event barred;
  rig.add(0, buffers[0], {gate});
  ok(clEnqueueMarkerWithWaitList(rig.queues[0], 0, nullptr, marker.out()));
  rig.add(0, buffers[1], {}, free.out());
  ok(clEnqueueBarrierWithWaitList(rig.queues[0], 0, nullptr, nullptr));
  rig.add(0, buffers[2], {}, barred.out());

  ok(clWaitForEvents(1, free.list()));
  EXPECT_GT(status_of(marker), CL_COMPLETE);
  EXPECT_GT(status_of(barred), CL_COMPLETE);
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ok(clWaitForEvents(1, barred.list()));
  EXPECT_EQ(status_of(marker), CL_COMPLETE);
}

TEST(Events, CommandsLeaveAndCompleteWithNoFlushOrWait) {
  Rig rig(plain(1));
  const Memory buffer = rig.counter();
  const auto sent = rig.traffic(0).bytes_sent;
  Event event;
  rig.add(0, buffer, {}, event.out());
  EXPECT_TRUE(eventually([&] { return rig.traffic(0).bytes_sent > sent + 4096; }));
  EXPECT_TRUE(eventually([&] { return status_of(event) == CL_COMPLETE; }));
}

/// A launch on the first node that ends soon, and one behind it that outlasts the test.
struct EarlierEnd : testing::Test {
  EarlierEnd() {
    rig.add(0, buffer, {}, soon.out());
    const Kernel add = make_kernel(rig.program, "add");
    set_args(add, buffer, cl_uint{1});
    const std::size_t items = 1000;
    ok(clEnqueueNDRangeKernel(rig.queues[0], add, 1, nullptr, &items, nullptr, 0, nullptr,
                              late.out()));
  }

  static bool completes(const Event& event) {
    return eventually([&] { return status_of(event) == CL_COMPLETE; });
  }

  const NodeSpec slow{.drivers = {PACED_DRIVER},
                      .environment = {{"PACED_NS_PER_ITEM", "3e8"}, {"PACED_SKIP", "1"}},
                      .arguments = {"--move-grace", "0"}};  // or it would wait for that launch
  Rig rig{plain(2, slow)};
  Memory buffer = rig.counter();
  Event soon;
  Event late;
};

TEST_F(EarlierEnd, IsToldThoughALaterOneWasAskedForFirst) {
  EXPECT_GT(status_of(late), CL_COMPLETE);
  EXPECT_TRUE(completes(soon));
}

TEST_F(EarlierEnd, IsToldThoughItsQueueWasReleased) {
  rig.queues.clear();
  EXPECT_TRUE(completes(soon));
}

TEST_F(EarlierEnd, IsToldToAFollowerOnAnotherNode) {
  Event follower;
  ok(clEnqueueMarkerWithWaitList(rig.queues[1], 1, soon.list(), follower.out()));
  EXPECT_GT(status_of(late), CL_COMPLETE);
  EXPECT_TRUE(completes(follower));
}

TEST(Events, ProfilingTimesOfAllNodesAreOrderedOnOneClock) {
  Rig rig(counted(3), {}, CL_QUEUE_PROFILING_ENABLE);
  rig.cluster.node(1).client_link().reshape({.delay = 20ms});
  const Memory buffer = rig.counter();
  std::vector<Event> events(30);
  const auto now = []() -> cl_ulong {
    return std::chrono::steady_clock::now().time_since_epoch() / 1ns;
  };
  const cl_ulong start = now();
  cl_ulong last_end = 0;
  cl_ulong on_host = 0;
  ok(clGetDeviceAndHostTimer(rig.all[1], &last_end, &on_host));
  EXPECT_TRUE(std::ranges::is_sorted(std::array<cl_ulong, 4>{start, last_end, on_host, now()}));
  for (std::size_t i = 0; i < events.size(); ++i) {
    rig.add(i % 3, buffer, std::vector<cl_event>(i > 0 ? 1 : 0, events[i > 0 ? i - 1 : 0]),
            events[i].out());
  }
  rig.finish();
  for (const Event& event : events) {
    std::vector<cl_ulong> times;
    for (cl_profiling_info name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END;
         ++name) {
      times.push_back(info<cl_ulong>(clGetEventProfilingInfo, event.get(), name));
    }
    EXPECT_TRUE(std::ranges::is_sorted(times));
    EXPECT_GE(times[2], std::exchange(last_end, times[3]));
  }
  EXPECT_LE(last_end, now() + 1'000'000'000);
}

TEST(Events, ThreadsWithContextsOfTheirOwnWorkSideBySide) {
  const ExportedCluster exported(plain(2), {});
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      Bench bench;
      const Memory counter = bench.counter();
      for (cl_uint round = 1; round <= 100; ++round) {
        const Event last = bench.hop(counter, 4);
        ok(clWaitForEvents(1, last.list()));
        ASSERT_EQ(bench.first_word(round % 2, counter), 4 * round);
      }
    });
  }
}

TEST(Events, ThreadsShareOneQueue) {
  const Rig rig(plain(1));
  const Memory counter = rig.counter();
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Kernel add = make_kernel(rig.program, "add");
        set_args(add, counter, cl_uint{1});
        for (int round = 0; round < 250; ++round) {
          const Event event = launch(rig.queues[0], add, {1});
          if (round % 3 == 0) ok(clWaitForEvents(1, event.list()));
        }
      });
    }
  }
  EXPECT_EQ(rig.first_word(0, counter), 1000U);
}

}  // namespace
}  // namespace vcl::test
