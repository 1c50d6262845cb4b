// Programs that outlive a node, under the survive setting.
#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include <fstream>
#include "tests/migration/support.hpp"

namespace vcl::test {
namespace {

using testing::Each;
using testing::ElementsAre;

const Environment surviving = merged(one_device, {{"VCL_SURVIVE", "true"}});

std::uint64_t kernels_on(Node& node) { return node.status().devices.at(0).kernels; }

TEST(Survive, AKilledNodeCostsOneLineAndShowsInTheStatus) {
  const Captured errors(STDERR_FILENO);
  Rig rig(plain(2), surviving, CL_QUEUE_PROFILING_ENABLE);
  InPlace loop(rig, mebibyte);
  loop.step(50);
  rig.finish();
  rig.cluster.node(0).kill();
  loop.step(50);
  Event timed;
  rig.add(0, rig.counter(), {}, timed.out());
  EXPECT_TRUE(loop.is_exact());
  const auto time = [&](cl_profiling_info name) {
    return info<cl_ulong>(clGetEventProfilingInfo, timed, name);
  };
  EXPECT_LT(time(CL_PROFILING_COMMAND_START), time(CL_PROFILING_COMMAND_END));
  ASSERT_TRUE(eventually([&] { return rig.own_facts().recoveries == 1; }));
  EXPECT_THAT(errors.lines(), ElementsAre(AllOf(HasSubstr("is lost"), HasSubstr("goes on at"))));
  EXPECT_EQ(rig.faults(), "");
  EXPECT_EQ(info<cl_bool>(clGetDeviceInfo, rig.all[0], CL_DEVICE_AVAILABLE), CL_TRUE);
}

TEST(Survive, IsAFlagOfVclRunAndShowsBesideMovesInTheTraceAndTheProfile) {
  const Scratch scratch;
  Cluster cluster(3);
  Process program(
      {{build_path("bin/vcl"), "run", "--survive", "--profile", "--",
        build_path("tests/bin/safety-client"), "churn"},
       cluster.client_environment(merged(one_device, {{"VCL_TRACE", scratch / "trace"}}))});
  program.wait_for_output("working");
  const auto has_come_to = [&](std::size_t node, std::uint32_t ClientFacts::* counter) {
    return eventually([&] {
      const NodeStatus status = cluster.node(node).status();
      return !status.clients.empty() && status.clients.front().facts.*counter == 1;
    });
  };
  cluster.node(0).set_drained(true);
  ASSERT_TRUE(has_come_to(1, &ClientFacts::moves));
  ASSERT_TRUE(cluster.node(0).becomes_empty());
  cluster.node(1).kill();
  ASSERT_TRUE(has_come_to(2, &ClientFacts::recoveries));
  EXPECT_THAT(run({{build_path("bin/vcl"), "status"}, cluster.client_environment()}).out,
              testing::ContainsRegex("MOVES +RECOVERIES +NOW\n[0-9.:]+ +1 +1 +1 +-"));
  program.signal(SIGTERM);
  const Outcome outcome = program.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("moves and recoveries:"));

  std::vector<std::string> names;
  const auto trace = nlohmann::json::parse(std::ifstream(scratch / "trace"));
  for (const auto& event : trace["traceEvents"]) {
    if (event.value("cat", "") == "migration") names.push_back(event["name"]);
  }
  EXPECT_THAT(names,
              ElementsAre("copy ahead", "pause", HasSubstr("move from"), HasSubstr("recovery on")));
}

TEST(Survive, RunsAgainOnlyWhatCameAfterTheLastCheckpoint) {
  Rig rig(plain(2), merged(surviving, {{"VCL_JOURNAL_MEMORY", "100K"}}));
  InPlace loop(rig, 1024);
  loop.step(5000);
  rig.finish();
  rig.cluster.node(0).kill();
  loop.step();
  EXPECT_TRUE(loop.is_exact());
  ASSERT_TRUE(eventually([&] { return kernels_on(rig.cluster.node(1)) > 0; }));
  EXPECT_LT(kernels_on(rig.cluster.node(1)), 200U);
}

TEST(Survive, CheckpointsFetchOnlyTheRangesThatKernelsHaveChanged) {
  if (!has_analyser()) GTEST_SKIP() << "no analyser";
  Rig rig(counted(2),
          merged(surviving, {{"VCL_JOURNAL_MEMORY", "200K"}, {"VCL_NODE_TIMEOUT", "2s"}}));
  InPlace loop(rig, 4 * mebibyte, 1024);
  const auto fetched_in = [&](std::size_t steps) {
    const Traffic before = rig.cluster.node(0).client_link().traffic();
    loop.step(steps);
    rig.finish();
    return (rig.cluster.node(0).client_link().traffic() - before).bytes_down;
  };
  // The first launches may come before their analysis.
  ASSERT_TRUE(eventually([&] { return fetched_in(1000) < mebibyte; }));
  EXPECT_THAT(fetched_in(1000), testing::AllOf(testing::Gt(3 * 4096U), testing::Lt(mebibyte)));
  rig.cluster.node(0).kill();
  loop.step();
  EXPECT_TRUE(loop.is_exact());
}

TEST(Survive, KeepsMemoryFlatAtTheJournalsBound) {
  Rig rig(plain(1), merged(surviving, {{"VCL_JOURNAL_MEMORY", "4M"}}));
  InPlace loop(rig, 16);
  const Memory target = make_buffer(rig.context, mebibyte / 16);
  const std::vector<char> upload(mebibyte / 16);
  const auto most_in_use = [&](int rounds) {
    std::size_t most = 0;
    for (int round = 0; round < rounds; ++round) {
      loop.step(100);
      write(rig.queues[0], target, upload);
      rig.finish();
      most = std::max(most, ::mallinfo2().uordblks);
    }
    return most;
  };
  const std::size_t early = most_in_use(50);
  EXPECT_LT(most_in_use(500), early + (4 * mebibyte));
  EXPECT_TRUE(loop.is_exact());
}

/// Each run deals the tickets in another order.
constexpr const char* lottery_source = R"(
    kernel void draw(global uint* order, global uint* next) {
      order[(atomic_inc(next) + DEAL) % get_global_size(0)] = get_global_id(0);
    }
    kernel void invert(global const uint* order, global uint* place) {
      place[order[get_global_id(0)]] = get_global_id(0);
    })";

NodeSpec dealing(int offset) {
  return {.environment = {{"POCL_EXTRA_BUILD_FLAGS", "-DOFFSET=" + std::to_string(offset)},
                          {"VCL_CACHE_SIZE", "0"}}};
}

TEST(Survive, KeepsAResultThatDependsOnTimingWholeOnceAPartHasBeenSeen) {
  Rig rig({.nodes = {dealing(0), dealing(7)}}, surviving);
  constexpr std::size_t count = 4096;
  const Program program = build_program(rig.context, lottery_source, "-DDEAL=OFFSET");
  const Memory order = rig.counter(4 * count);
  const Memory place = rig.counter(4 * count);
  const Memory next = rig.counter();
  const Kernel draw = make_kernel(program, "draw");
  const Kernel invert = make_kernel(program, "invert");
  set_args(draw, order, next);
  set_args(invert, order, place);
  launch(rig.queues[0], draw, {count});
  launch(rig.queues[0], invert, {count});
  const cl_uint seen = rig.first_word(0, place);

  rig.cluster.node(0).kill();
  const std::vector<cl_uint> places = read<cl_uint>(rig.queues[0], place);
  const std::vector<cl_uint> orders = read<cl_uint>(rig.queues[0], order);
  EXPECT_EQ(places[0], seen);
  for (cl_uint i = 0; i < count; ++i) ASSERT_EQ(orders[places[i]], i);
}

TEST(Survive, NeverChangesBytesThatWereReadOrMappedThoughTheNextDeviceComputesOthers) {
  Rig rig({.nodes = {dealing(1), dealing(2)}}, surviving);
  const Program program = build_program(
      rig.context, "kernel void mark(global uint* p) { p[get_global_id(0)] = OFFSET; }");
  const Kernel mark = make_kernel(program, "mark");
  const Memory marks = rig.counter(64);
  set_args(mark, marks);
  launch(rig.queues[0], mark, {16});
  EXPECT_EQ(rig.first_word(0, marks), 1U);
  std::array<cl_uint, 2> column{};
  const std::array<std::size_t, 3> origin{8, 0, 0};
  const std::array<std::size_t, 3> zero{};
  const std::array<std::size_t, 3> region{4, 2, 1};
  ok(clEnqueueReadBufferRect(rig.queues[0], marks, CL_TRUE, origin.data(), zero.data(),
                             region.data(), 16, 0, 0, 0, column.data(), 0, nullptr, nullptr));
  void* last = clEnqueueMapBuffer(rig.queues[0], marks, CL_TRUE, CL_MAP_READ, 60, 4, 0, nullptr,
                                  nullptr, Checked());
  ok(clEnqueueUnmapMemObject(rig.queues[0], marks, last, 0, nullptr, nullptr));
  const Kernel add = make_kernel(rig.program, "add");
  set_args(add, marks, cl_uint{10});
  launch(rig.queues[0], add, {16});
  rig.finish();

  rig.cluster.node(0).kill();
  const std::vector<cl_uint> now = read<cl_uint>(rig.queues[0], marks);
  EXPECT_THAT((std::array{now[0], now[2], now[6], now[15]}), Each(11U));
  EXPECT_EQ(now[1], 12U);  // which nobody had seen
}

TEST(Survive, TakesNoCheckpointOfMemoryThatTheProgramIsWriting) {
  Rig rig(plain(2), merged(surviving, {{"VCL_CHECKPOINT_INTERVAL", "200ms"}}));
  constexpr std::size_t words = mebibyte / sizeof(cl_uint);
  const Memory mapped = rig.counter(mebibyte);
  const Memory other = rig.counter(64);
  const Kernel add = make_kernel(rig.program, "add");
  const auto add_to = [&](const Memory& buffer) {
    set_args(add, buffer, cl_uint{1});
    launch(rig.queues[0], add, {16});
    rig.finish();
  };
  add_to(other);
  add_to(mapped);
  void* memory = clEnqueueMapBuffer(rig.queues[0], mapped, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION,
                                    0, mebibyte, 0, nullptr, nullptr, Checked());
  ASSERT_EQ(::mprotect(memory, mebibyte, PROT_NONE), 0);  // a read would crash the test
  std::this_thread::sleep_for(250ms);
  add_to(other);
  ASSERT_EQ(::mprotect(memory, mebibyte, PROT_READ | PROT_WRITE), 0);
  std::fill_n(static_cast<cl_uint*>(memory), words, 7);
  ok(clEnqueueUnmapMemObject(rig.queues[0], mapped, memory, 0, nullptr, nullptr));
  add_to(mapped);

  rig.cluster.node(0).kill();
  const std::vector<cl_uint> now = read<cl_uint>(rig.queues[0], mapped);
  EXPECT_EQ(now.front(), 8U);
  EXPECT_EQ(now.back(), 7U);
}

TEST(Survive, PrintsAndCallsBackOnce) {
  Rig rig(plain(2), surviving);
  const Program program =
      build_program(rig.context, R"(kernel void say(global uint* p) { printf("%u\n", p[0]++); })");
  const Kernel say = make_kernel(program, "say");
  const Memory counter = rig.counter();
  set_args(say, counter);
  constexpr int count = 400;
  std::atomic<int> calls = 0;
  const Captured output(STDOUT_FILENO);
  for (int i = 0; i < count; ++i) {
    const auto note = [](cl_event, cl_int status, void* total) {
      *static_cast<std::atomic<int>*>(total) += status == CL_COMPLETE ? 1 : 1000;
    };
    ok(clSetEventCallback(launch(rig.queues[0], say, {1}), CL_COMPLETE, note, &calls));
    if (i != count / 2) continue;
    ASSERT_TRUE(eventually([&] { return calls > 10; }));
    rig.cluster.node(0).kill();
  }
  rig.finish();
  ASSERT_TRUE(eventually([&] { return calls >= count; }));
  EXPECT_EQ(calls, count);
  std::string expected;
  for (int i = 0; i < count; ++i) expected += std::to_string(i) + '\n';
  EXPECT_EQ(output.text(), expected);
}

TEST(Survive, DoesNotReadHostMemoryThatTheProgramHasReused) {
  Rig rig(plain(2), surviving);
  std::vector<cl_uint> host(mebibyte, 5);
  const Memory copied = make_buffer(rig.context, 4 * mebibyte, CL_MEM_COPY_HOST_PTR, host.data());
  const Memory written = make_buffer(rig.context, 4 * mebibyte);
  const Memory total = rig.counter();
  const Kernel sum = make_kernel(rig.program, "sum");
  const auto add_up = [&](cl_mem term) {
    set_args(sum, total, term);
    launch(rig.queues[0], sum, {1});
    rig.finish();
  };
  host[0] = 60;
  write(rig.queues[0], written, host);
  add_up(copied);
  add_up(written);
  {
    const Memory shared = make_buffer(rig.context, 4 * mebibyte, CL_MEM_USE_HOST_PTR, host.data());
    for (const cl_uint edit : {700, 8000}) {
      host[0] = edit;
      add_up(shared);
    }
  }
  host[0] = 90000;
  rig.cluster.node(0).kill();
  EXPECT_EQ(rig.first_word(0, total), 8765U);
  EXPECT_EQ(host[0], 90000U);
}

TEST(Survive, KeepsWhatAGpuTookFromHostMemoryThatWasFilledAfterTheBufferWasMade) {
  Rig rig(plain(2, gpu_node()), surviving);
  std::vector<cl_uint> host(1024);
  const Memory buffer = make_buffer(rig.context, 4096, CL_MEM_USE_HOST_PTR, host.data());
  host[0] = 41;
  rig.add(0, buffer);
  rig.finish();
  rig.cluster.node(0).kill();
  EXPECT_EQ(rig.first_word(0, buffer), 42U);
}

TEST(Survive, BringsBackImagesWithPaddedRowsAndSequences) {
  Rig rig(plain(2), merged(surviving, {{"VCL_JOURNAL_MEMORY", "40K"}}));
  constexpr std::size_t width = 50;
  constexpr std::size_t pitch = 64;
  constexpr std::size_t height = 40;
  std::vector<cl_uint> host(pitch * height, 1);
  const cl_image_format format{CL_R, CL_UNSIGNED_INT32};
  const auto make_image = [&](cl_mem_flags flags) {
    return own(clCreateImage2D(rig.context, flags, &format, width, height, 4 * pitch, host.data(),
                               Checked()));
  };
  const std::array images{make_image(CL_MEM_COPY_HOST_PTR), make_image(CL_MEM_USE_HOST_PTR)};
  const Program program = build_program(rig.context, R"(
      kernel void next(read_only image2d_t from, write_only image2d_t to) {
        const int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(to, at, read_imageui(from, at) + 1);
      })");
  const Kernel next = make_kernel(program, "next");
  cl_sequence_vcl both =
      extension<clCreateSequenceVCL_fn>("clCreateSequenceVCL")(rig.queues[0], Checked());
  const std::array<std::size_t, 3> size{width, height, 1};
  for (const std::size_t from : {0, 1}) {
    set_args(next, images[from], images[1 - from]);
    ok(extension<clSequenceKernelVCL_fn>("clSequenceKernelVCL")(both, next, 2, nullptr, size.data(),
                                                                nullptr, 0, nullptr));
  }
  for (int round = 0; round < 100; ++round) {
    ok(extension<clEnqueueSequenceVCL_fn>("clEnqueueSequenceVCL")(rig.queues[0], both, 0, nullptr,
                                                                  nullptr));
    if (round == 70) rig.cluster.node(0).kill();
  }
  ok(extension<clReleaseSequenceVCL_fn>("clReleaseSequenceVCL")(both));
  std::vector<cl_uint> pixels(width * height);
  const std::array<std::size_t, 3> origin{};
  ok(clEnqueueReadImage(rig.queues[0], images[0], CL_TRUE, origin.data(), size.data(), 0, 0,
                        pixels.data(), 0, nullptr, nullptr));
  EXPECT_THAT(pixels, Each(201U));
  for (std::size_t i = 0; i < host.size(); ++i)
    ASSERT_EQ(host[i], i % pitch < width ? 200U : 1U) << i;
}

TEST(Survive, ANodeThatWasCutOffAndComesBackCannotWriteIntoTheJob) {
  Rig rig(counted(2), merged(surviving, {{"VCL_NODE_TIMEOUT", "1s"}}));
  InPlace loop(rig, mebibyte);
  loop.step(10);
  rig.finish();
  Link& cable = rig.cluster.node(0).client_link();
  cable.reshape({.bytes_per_second = 1e6});
  std::vector<cl_uint> landing(mebibyte);
  const Traffic before = cable.traffic();
  ok(clEnqueueReadBuffer(rig.queues[0], loop.buffer, CL_FALSE, 0, 4 * mebibyte, landing.data(), 0,
                         nullptr, nullptr));
  ASSERT_TRUE(eventually([&] { return (cable.traffic() - before).bytes_down > 100'000; }));
  cable.go_silent();
  rig.finish();
  EXPECT_TRUE(landing == read<cl_uint>(rig.queues[0], loop.buffer));

  std::ranges::fill(landing, 0);
  cable.reshape({});
  cable.restore();
  ASSERT_TRUE(loop.step_until([&] { return rig.cluster.node(0).status().clients.empty(); }));
  EXPECT_EQ(std::ranges::count(landing, 0U), std::ssize(landing));
  EXPECT_TRUE(loop.is_exact());
}

TEST(Survive, TriesAKernelThatKillsItsWorkerThreeTimesOnOneNodeAndKeepsTheRest) {
  Rig rig(plain(2), surviving);
  rig.cluster.allow_in_log("a worker");
  InPlace loop(rig, 1024);
  loop.step(10);
  const Kernel store = make_kernel(rig.program, "store");
  const std::array victims{rig.counter(), rig.counter()};
  const Memory dependent = rig.counter();
  const Event gate = make_user_event(rig.context);
  ok(clEnqueueMarkerWithWaitList(rig.queues[0], 1, gate.list(), nullptr));
  Event crash;
  for (const Memory& victim : victims) {
    set_args(store, victim, cl_ulong{8});
    crash = launch(rig.queues[0], store, {1});
  }
  Event follower;
  rig.add(0, dependent, {crash}, follower.out());
  loop.step(2);
  ok(clSetUserEventStatus(gate, CL_COMPLETE));

  EXPECT_CL(clFinish(rig.queues[0]), CL_OUT_OF_RESOURCES);
  EXPECT_CL(status_of(crash), CL_OUT_OF_RESOURCES);
  EXPECT_CL(status_of(follower), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_TRUE(loop.is_exact());
  cl_uint word = 0;
  EXPECT_CL(rig.try_first_word(0, dependent, word), CL_OUT_OF_RESOURCES);
  EXPECT_TRUE(eventually(
      [&] { return rig.faults().find("store has been tried 3 times") != std::string::npos; }));
  EXPECT_EQ(rig.cluster.node(0).status().sessions, 4U);
  EXPECT_EQ(rig.cluster.node(1).status().sessions, 0U);
}

TEST(Survive, KeepsTheOutputOfAFailedCommandUnreadable) {
  const Scratch control;
  Rig rig({.nodes = {gpu_node({{"PACED_CONTROL", control.path()}, {"PACED_QUIRKS", ""}}),
                     gpu_node({{"PACED_QUIRKS", ""}})}},
          surviving);
  const Memory bad = rig.counter();
  const Memory good = rig.counter();
  rig.add(0, good);
  rig.finish();
  control.write("fail-kernel", "");
  rig.add(0, bad);
  EXPECT_NE(clFinish(rig.queues[0]), CL_SUCCESS);
  rig.cluster.node(0).kill();
  EXPECT_EQ(rig.first_word(0, good), 1U);
  cl_uint word = 0;
  EXPECT_CL(rig.try_first_word(0, bad, word), CL_OUT_OF_RESOURCES);
  write(rig.queues[0], bad, std::vector<cl_uint>{9});
  EXPECT_EQ(rig.first_word(0, bad), 9U);
}

TEST(Survive, WaitsForANodeAndRepeatsABuildThatWasLost) {
  const Captured errors(STDERR_FILENO);
  Rig rig(plain(1), surviving);
  InPlace loop(rig, 1024);
  loop.step(10);
  rig.cluster.node(0).kill();
  Program late;
  std::jthread builder([&] { late = build_program(rig.context, "kernel void late() {}"); });
  ASSERT_TRUE(eventually([&] { return !errors.text().empty(); }));
  rig.cluster.node(0).restart();
  builder.join();
  launch(rig.queues[0], make_kernel(late, "late"), {1});
  EXPECT_TRUE(loop.is_exact());
  EXPECT_THAT(errors.lines(), ElementsAre(HasSubstr("waits up to 60 s for a node")));
}

TEST(Survive, FailsAsWithoutItWhenNoNodeComes) {
  Rig rig(plain(1), merged(surviving, {{"VCL_NODE_WAIT", "300ms"}}));
  const Memory counter = rig.counter();
  rig.add(0, counter);
  rig.cluster.node(0).kill();
  cl_uint word = 0;
  EXPECT_CL(rig.try_first_word(0, counter, word), CL_OUT_OF_RESOURCES);
  EXPECT_TRUE(eventually([&] { return rig.faults().find("cannot go on") != std::string::npos; }));
  EXPECT_EQ(info<cl_bool>(clGetDeviceInfo, rig.all[0], CL_DEVICE_AVAILABLE), CL_FALSE);
}

TEST(Survive, TheMergedDeviceShedsALostHomeAndTakesInANewNode) {
  if (!has_analyser()) GTEST_SKIP() << "no analyser";
  const Scratch scratch;
  Cluster cluster(3);
  const auto list = [&](std::size_t count) {
    std::string hosts;
    for (std::size_t i = 0; i < count; ++i) hosts += to_string(cluster.node(i).endpoint()) + '\n';
    std::filesystem::rename(scratch.write("draft", hosts), scratch / "hosts");
  };
  list(2);
  export_environment(cluster.client_environment(
      {{"VCL_NODES", "@" + scratch / "hosts"}, {"VCL_MERGE", "always"}, {"VCL_SURVIVE", "true"}}));
  Bench bench;
  const auto units = info<cl_uint>(clGetDeviceInfo, bench.all[0], CL_DEVICE_MAX_COMPUTE_UNITS);
  InPlace loop(bench, mebibyte);
  loop.step(10);
  bench.finish();
  cluster.node(0).kill();
  loop.step(10);
  list(3);
  ASSERT_TRUE(loop.step_until([&] { return kernels_on(cluster.node(2)) > 0; }));
  EXPECT_TRUE(loop.is_exact());
  EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, bench.all[0], CL_DEVICE_MAX_COMPUTE_UNITS), units);
}

}  // namespace
}  // namespace vcl::test
