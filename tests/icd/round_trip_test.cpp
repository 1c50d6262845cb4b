#include "tests/icd/rig.hpp"
#include "tests/support/wait.hpp"

namespace vcl::test {
namespace {

/// Round trips are counted twice: by the platform, and by a delayed link that knows no protocol.
struct RoundTrips : testing::Test {
  void start(std::size_t nodes) {
    rig.emplace(counted(nodes, {}, {.delay = 40ms}), no_heartbeats);
    counter = rig->counter();
    const Event warm = rig->hop(counter, 2 * nodes);
    rig->finish();
  }

  void expect_round_trips(std::uint64_t expected, const std::function<void()>& work) {
    std::vector<std::pair<cl_ulong, Traffic>> before;
    before.reserve(rig->all.size());
    for (std::size_t i = 0; i < rig->all.size(); ++i) {
      before.emplace_back(rig->traffic(i).round_trips,
                          rig->cluster.node(i).client_link().traffic());
    }
    work();
    for (std::size_t i = 0; i < before.size(); ++i) {
      EXPECT_EQ(rig->traffic(i).round_trips - before[i].first, expected);
      EXPECT_EQ((rig->cluster.node(i).client_link().traffic() - before[i].second).round_trips,
                expected);
    }
  }

  std::optional<Rig> rig;
  Memory counter;
};

TEST_F(RoundTrips, AnyNumberOfLaunchesAndAFinishTakeOne) {
  start(1);
  for (const int launches : {1, 1000}) {
    expect_round_trips(1, [&] {
      for (int i = 0; i < launches; ++i) rig->add(0, counter);
      rig->finish();
    });
  }
  EXPECT_EQ(rig->first_word(0, counter), 1003U);
}

TEST_F(RoundTrips, TheLengthOfOneIsKnownThoughCommandsWaitLongerOnTheNode) {
  rig.emplace(counted(2, {}, {.delay = 100ms}), no_heartbeats);
  const auto length = [&] {
    cl_ulong nanoseconds = 0;
    EXPECT_EQ(clGetDeviceInfo(rig->all[0], CL_DEVICE_NODE_ROUND_TRIP_VCL, sizeof nanoseconds,
                              &nanoseconds, nullptr),
              CL_SUCCESS);
    return std::chrono::nanoseconds(nanoseconds);
  };
  EXPECT_GE(length(), 200ms);

  // Each launch on the first node now waits for one that is 100 ms on its way to the second.
  rig->cluster.node(0).client_link().reshape({.delay = 5ms});
  counter = rig->counter();
  EXPECT_TRUE(eventually([&] {
    rig->add(1, counter);
    rig->add(0, counter);
    EXPECT_EQ(clFinish(rig->queues[0].get()), CL_SUCCESS);
    return length() < 50ms;
  }));
  EXPECT_GE(length(), 9ms);
}

TEST_F(RoundTrips, CreateWriteLaunchReadAndReleaseTakeOneInAll) {
  start(1);
  for (const cl_uint words : {1024, 16384}) {
    expect_round_trips(1, [&] {
      const Memory buffer = make_buffer(rig->context, words * sizeof(cl_uint));
      write(rig->queues[0], buffer, std::vector<cl_uint>(words, 41));
      rig->add(0, buffer);
      EXPECT_EQ(read<cl_uint>(rig->queues[0], buffer).front(), 42U);
    });
  }
}

TEST_F(RoundTrips, CreatingAskingAndReadingWhatTheClientHoldsTakeNone) {
  start(1);
  expect_round_trips(0, [&] {
    const Queue queue = make_queue(rig->context, rig->all[0]);
    const Kernel kernel = make_kernel(rig->program, "sum");
    EXPECT_EQ(info<cl_uint>(clGetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS), 2U);
    EXPECT_CL(clSetKernelArg(kernel, 2, 4, &kernel), CL_INVALID_ARG_INDEX);
    const Memory buffer = make_buffer(rig->context, std::vector{7, 8});
    EXPECT_EQ(read<int>(queue, buffer), (std::vector{7, 8}));
  });
}

TEST_F(RoundTrips, AChainThatAlternatesBetweenNodesTakesOne) {
  start(2);
  expect_round_trips(1, [&] { ok(clWaitForEvents(1, rig->hop(counter, 200).list())); });
  EXPECT_EQ(rig->first_word(0, counter), 204U);
}

TEST_F(RoundTrips, WaitsByPollsAndByCallbacksCountToo) {
  start(1);
  Event added;
  expect_round_trips(3, [&] {
    for (int i = 0; i < 3; ++i) {
      rig->add(0, counter, {}, added.out());
      EXPECT_TRUE(eventually([&] { return status_of(added) == CL_COMPLETE; }));
    }
  });
  expect_round_trips(1, [&] {
    static std::atomic<bool> called;
    rig->add(0, counter, {}, added.out());
    ok(clSetEventCallback(
        added, CL_COMPLETE, [](cl_event, cl_int, void*) { called = true; }, nullptr));
    EXPECT_TRUE(eventually([] { return called.load(); }));
  });
}

TEST_F(RoundTrips, OneCallThatWaitsTwiceCountsTwo) {
  start(1);
  const Memory input = make_buffer(rig->context, std::vector<cl_uint>(1024), CL_MEM_READ_ONLY);
  expect_round_trips(2, [&] {
    rig->add(0, input);
    EXPECT_EQ(rig->first_word(0, input), 1U);  // for its digests, and then for its bytes
  });
}

TEST_F(RoundTrips, ALaunchCarriesOnlyItsChangedArguments) {
  start(1);
  const Program program = build_program(rig->context, "kernel void wide(long16 a, long16 b) {}");
  const Kernel wide = make_kernel(program, "wide");
  const auto bytes = rig->bytes_moved([&] {
    for (int i = 0; i < 100; ++i) {
      set_args(wide, cl_long16{}, cl_long16{});
      launch(rig->queues[0], wide, {1});
    }
  });
  EXPECT_LT(bytes.client, 100 * sizeof(cl_long16) * 5 / 4);
}

TEST(Scale, ThreadsAndRoundTripsAreTheSameFor1And8And32Nodes) {
  Cluster cluster(32);
  std::vector<Endpoint> nodes;
  std::vector<std::vector<std::string>> costs;
  for (const std::size_t count : {1, 8, 32}) {
    while (nodes.size() < count) nodes.push_back(cluster.node(nodes.size()).endpoint());
    const Outcome outcome = run(client(cluster, "count",
                                       {{"VCL_NODES", to_string(nodes)},
                                        {"VCL_CONNECT_TIMEOUT", "100s"},
                                        {"VCL_NODE_TIMEOUT", "1000s"}}));
    const auto lines = lines_of(outcome.out);
    ASSERT_EQ(lines.size(), 3U) << outcome;
    EXPECT_EQ(lines[0], std::to_string(count) + " devices");
    costs.emplace_back(lines.begin() + 1, lines.end());
  }
  EXPECT_EQ(costs[0], costs[1]);
  EXPECT_EQ(costs[0], costs[2]);
}

TEST(Statistics, ArePrintedForEachNodeAtExit) {
  Cluster cluster(2);
  const auto lines = lines_of(run(client(cluster, "count", {{"VCL_STATS", "1"}})).err);
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_THAT(lines[1], HasSubstr(to_string(cluster.node(1).endpoint()) + ": 7 round trips, "));
}

}  // namespace
}  // namespace vcl::test
