// Calls that must not wait for the network, or not twice. With its link silenced, a call that did
// wait would fail when the node timed out.
#include <fstream>
#include <numeric>

#include "tests/icd/rig.hpp"
#include "tests/support/socket.hpp"
#include "tests/support/wait.hpp"

namespace vcl::test {
namespace {

struct NeedlessTrips : testing::Test {
  void start(std::size_t nodes, const NodeSpec& each = {}, const Environment& changes = {}) {
    const Environment own{{"VCL_NODE_TIMEOUT", "50s"}, {"XDG_CACHE_HOME", scratch / "cache"}};
    rig.emplace(counted(nodes, each), merged(own, changes));
    counter = rig->counter();
    std::ignore = rig->hop(counter, nodes);
    rig->finish();
  }

  Link& link(std::size_t node = 0) { return rig->cluster.node(node).client_link(); }

  std::uint64_t round_trips(const std::function<void()>& work) {
    const cl_ulong before = rig->traffic(0).round_trips;
    work();
    return rig->traffic(0).round_trips - before;
  }

  void without_link(const std::function<void()>& work, std::size_t node = 0) {
    link(node).go_silent();
    work();
    link(node).restore();
  }

  /// Does `work`, and returns when the node has since said something.
  void until_heard(const std::function<void()>& work, std::size_t node = 0) {
    const cl_ulong before = rig->traffic(node).bytes_received;
    work();
    ASSERT_TRUE(eventually([&] { return rig->traffic(node).bytes_received > before; }));
  }

  Event write_word(cl_uint word) {
    Event written;
    ok(clEnqueueWriteBuffer(rig->queues[0], counter, CL_TRUE, 0, sizeof word, &word, 0, nullptr,
                            written.out()));
    return written;
  }

  cl_uint word_at(cl_mem buffer, std::size_t index) {
    cl_uint word = 0;
    ok(clEnqueueReadBuffer(rig->queues[0], buffer, CL_TRUE, index * sizeof word, sizeof word, &word,
                           0, nullptr, nullptr));
    return word;
  }

  /// Its words count up from 0, and then a kernel has added 1 to the first.
  Memory numbers(std::size_t bytes) {
    std::vector<cl_uint> words(bytes / sizeof(cl_uint));
    std::iota(words.begin(), words.end(), 0U);
    Memory buffer = make_buffer(rig->context, words);
    rig->add(0, buffer);
    return buffer;
  }

  void edit_mapped(cl_mem buffer, const std::function<void(std::span<cl_uint>)>& edit) {
    const auto size = info<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    void* mapped = clEnqueueMapBuffer(rig->queues[0], buffer, CL_TRUE, CL_MAP_WRITE, 0, size, 0,
                                      nullptr, nullptr, Checked());
    edit({static_cast<cl_uint*>(mapped), size / sizeof(cl_uint)});
    ok(clEnqueueUnmapMemObject(rig->queues[0], buffer, mapped, 0, nullptr, nullptr));
  }

  Scratch scratch;
  std::optional<Rig> rig;
  Memory counter;
};

// ---- Waits ----

TEST_F(NeedlessTrips, AWaitForWorkThatHasLongFinishedTakesNone) {
  start(1);
  Event added;
  until_heard([&] { rig->add(0, counter, {}, added.out()); });
  without_link([&] {
    EXPECT_CL(clWaitForEvents(1, added.list()), CL_SUCCESS);
    rig->finish();
  });
}

TEST_F(NeedlessTrips, AWaitForAnOldEventAsksAheadForTheNewest) {
  start(1);
  Event old;
  rig->add(0, counter, {}, old.out());
  rig->finish();
  const std::uint64_t sent = rig->traffic(0).bytes_sent;
  rig->add(0, counter);
  until_heard([&] {
    EXPECT_EQ(round_trips([&] { ok(clWaitForEvents(1, old.list())); }), 0U);
    EXPECT_GT(rig->traffic(0).bytes_sent, sent);
  });
  without_link([&] { rig->finish(); });
}

TEST_F(NeedlessTrips, WhileOneQueueIsWaitedForTheOthersReportToo) {
  start(2);
  const Memory other = rig->counter();
  until_heard(
      [&] {
        rig->add(0, counter);
        rig->add(1, other);
        ok(clFinish(rig->queues[0]));
      },
      1);
  without_link([&] { ok(clFinish(rig->queues[1])); }, 1);
}

// ---- Writes ----

TEST_F(NeedlessTrips, SmallBlockingWritesWithEventsTakeNone) {
  start(1);
  without_link([&] {
    for (cl_uint word = 1; word <= 1000; ++word) {
      const Event written = write_word(word);
      ASSERT_EQ(status_of(written), CL_COMPLETE);
      ok(clWaitForEvents(1, written.list()));
    }
    bool called = false;
    const auto note = [](cl_event, cl_int status, void* flag) {
      *static_cast<bool*>(flag) = status == CL_COMPLETE;
    };
    ok(clSetEventCallback(write_word(7), CL_COMPLETE, note, &called));
    EXPECT_TRUE(called);
  });
  rig->add(0, counter);
  EXPECT_EQ(rig->first_word(0, counter), 8U);
}

TEST_F(NeedlessTrips, SuchAWriteHasItsTimesWhenTheyAreAskedFor) {
  start(1);
  rig->queues[0] = make_queue(rig->context, rig->all[0], CL_QUEUE_PROFILING_ENABLE);
  Event written;
  without_link([&] { written = write_word(7); });
  const auto time = [&](cl_profiling_info name) {
    return info<cl_ulong>(clGetEventProfilingInfo, written.get(), name);
  };
  EXPECT_GT(time(CL_PROFILING_COMMAND_END), time(CL_PROFILING_COMMAND_QUEUED));
}

TEST_F(NeedlessTrips, SuchAWriteThatFailsLaterStillReachesTheProgram) {
  start(1, gpu_node({{"PACED_CONTROL", scratch.path()}}));
  std::ofstream(scratch / "fail-write").flush();
  Event written;
  without_link([&] { written = write_word(7); });
  EXPECT_LT(clFinish(rig->queues[0]), 0);
  EXPECT_LT(status_of(written), 0);
  EXPECT_CL(clWaitForEvents(1, written.list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_TRUE(eventually([&] { return !rig->faults().empty(); }));
  cl_uint word = 0;
  EXPECT_LT(rig->try_first_word(0, counter, word), 0);
}

// ---- Reads ----

TEST_F(NeedlessTrips, EightReadsOfASmallBufferTakeOneAndReadingItAgainNone) {
  start(1);
  const Memory buffer = numbers(64 << 10);
  for (cl_uint round = 1; round <= 20; ++round) {
    const auto read_eight = [&] {
      EXPECT_EQ(word_at(buffer, 0), round);
      for (cl_uint index = 2000; index < 16000; index += 2000) {
        EXPECT_EQ(word_at(buffer, index), index);
      }
    };
    EXPECT_LE(round_trips(read_eight), 1U);
    without_link([&] { EXPECT_EQ(read<cl_uint>(rig->queues[0], buffer).back(), 16383U); });
    rig->add(0, buffer);
  }
}

TEST_F(NeedlessTrips, AnUnchangedBufferOfAMebibyteIsFetchedOnce) {
  start(1);
  const Memory buffer = numbers(mebibyte);
  const auto first = read<cl_uint>(rig->queues[0], buffer);
  without_link([&] { EXPECT_TRUE(read<cl_uint>(rig->queues[0], buffer) == first); });
  rig->add(0, buffer);
  EXPECT_EQ(read<cl_uint>(rig->queues[0], buffer).front(), 2U);
}

TEST_F(NeedlessTrips, AFlagThatIsReadOnceAfterEachKernelSoonTravelsAlone) {
  start(1);
  const Memory buffer = numbers(64 << 10);
  const auto poll = [&] {
    for (int i = 0; i < 10; ++i) {
      rig->add(0, buffer);
      std::ignore = word_at(buffer, 0);
    }
  };
  poll();
  EXPECT_LT(rig->bytes_moved(poll).client, 10'000U);

  rig->add(0, buffer);
  const auto read_eight = [&] {
    for (cl_uint index = 1; index <= 8; ++index) EXPECT_EQ(word_at(buffer, index), index);
  };
  EXPECT_LE(round_trips(read_eight), 2U);
}

TEST_F(NeedlessTrips, AReadDoesNotFailWithTheBytesBesideIt) {
  start(1, gpu_node({{"PACED_CONTROL", scratch.path()}}));
  const Memory buffer = numbers(4096);
  rig->finish();
  std::ofstream(scratch / "fail-write").flush();
  const Queue other = make_queue(rig->context, rig->all[0]);
  without_link([&] { write(other, buffer, std::vector<cl_uint>{5}, 400); });
  EXPECT_EQ(word_at(buffer, 7), 7U);
  EXPECT_LT(clFinish(other), 0);
  EXPECT_EQ(word_at(buffer, 8), 8U);
}

struct InterleavedReads : NeedlessTrips, testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Survive, InterleavedReads, testing::Values("false", "true"));

TEST_P(InterleavedReads, FromAnIdleNodeDoNotWaitForABusyOne) {
  start(2, {}, {{"VCL_SURVIVE", GetParam()}});
  constexpr std::size_t rows = 300;
  const std::array halves{rig->counter(4 * rows), rig->counter(4 * rows)};
  const Memory unrelated = rig->counter(4 * rows);
  // The rig's own program has `volatile`, which under `survive` makes a read wait for a checkpoint.
  const Program program =
      build_program(rig->context, "kernel void mark(global uint* p) { *p = 1; }");
  const Kernel mark = make_kernel(program, "mark");
  for (const auto& [node, buffer] :
       {std::pair(0, halves[0].get()), {1, halves[1]}, {0, unrelated}}) {
    set_args(mark, buffer);
    launch(rig->queues[node], mark, {1});
  }
  rig->finish();

  const auto read_column = [&](std::size_t node, cl_mem from, cl_uint* to, std::size_t pitch) {
    const std::array<std::size_t, 3> origin{};
    const std::array<std::size_t, 3> region{4, rows, 1};
    Event done;
    ok(clEnqueueReadBufferRect(rig->queues[node], from, CL_FALSE, origin.data(), origin.data(),
                               region.data(), 4, 0, 4 * pitch, 0, to, 0, nullptr, done.out()));
    return done;
  };
  std::vector<cl_uint> matrix(2 * rows, 9);
  std::vector<cl_uint> of_another_pitch(7 * rows);
  without_link([&] {
    read_column(0, unrelated, of_another_pitch.data(), 7);
    read_column(0, halves[0], matrix.data(), 2);
    ok(clWaitForEvents(1, read_column(1, halves[1], &matrix[1], 2).list()));
    EXPECT_THAT(std::span(matrix).first(4), testing::ElementsAre(9, 1, 9, 0));
  });
  rig->finish();
  EXPECT_THAT(std::span(matrix).first(4), testing::ElementsAre(1, 1, 0, 0));
}

// ---- Maps ----

struct MappedEdits : NeedlessTrips, testing::WithParamInterface<cl_mem_flags> {};
INSTANTIATE_TEST_SUITE_P(Of, MappedEdits,
                         testing::Values(CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR));

TEST_P(MappedEdits, AreAllThatGoesBack) {
  start(1);
  std::vector<cl_uint> host(16 * mebibyte);
  const Memory buffer = make_buffer(rig->context, 64 * mebibyte, GetParam(), host.data());
  rig->add(0, buffer);
  rig->finish();
  std::uint64_t before = 0;
  edit_mapped(buffer, [&](std::span<cl_uint> words) {
    before = link().traffic().bytes_up;  // the map's own credits are not counted
    words[0] += 10;
    words.back() = 5;
  });
  rig->add(0, buffer);
  rig->finish();
  EXPECT_LT(link().traffic().bytes_up - before, 64U << 10);

  // A copy on the node shows what the node has.
  ok(clEnqueueCopyBuffer(rig->queues[0], buffer, counter, (64 * mebibyte) - 4, 4, 4, 0, nullptr,
                         nullptr));
  EXPECT_EQ(word_at(counter, 1), 5U);
  EXPECT_EQ(word_at(buffer, 0), 12U);
  rig->finish();
}

TEST_F(NeedlessTrips, AnEditThatWasUndoneIsUndoneOnANodeThatCaughtIt) {
  start(2);
  const Memory buffer = numbers(mebibyte);
  edit_mapped(buffer, [&](std::span<cl_uint> words) {
    words[0] = 99;
    ok(clEnqueueMigrateMemObjects(rig->queues[1], 1, buffer.list(), 0, 0, nullptr, nullptr));
    rig->finish();
    words[0] = 1;
  });
  rig->finish();
  rig->add(1, buffer);
  EXPECT_EQ(rig->first_word(1, buffer), 2U);
}

// ---- Programs ----

TEST_F(NeedlessTrips, AProgramFromABinaryThatWasMadeOrTakenBeforeTakesOne) {
  start(1);
  cl_device_id device = rig->all[0];
  std::vector<unsigned char> binary(
      info<std::size_t>(clGetProgramInfo, rig->program.get(), CL_PROGRAM_BINARY_SIZES));
  const unsigned char* bytes = binary.data();
  ok(clGetProgramInfo(rig->program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr));
  const std::size_t size = binary.size();
  Program program;
  const auto load = [&] {
    program =
        own(clCreateProgramWithBinary(rig->context, 1, &device, &size, &bytes, nullptr, Checked()));
    EXPECT_EQ(info<cl_program_binary_type>(clGetProgramBuildInfo, program.get(), device,
                                           CL_PROGRAM_BINARY_TYPE),
              CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    EXPECT_EQ(info<std::size_t>(clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES), size);
    ok(clBuildProgram(program, 0, nullptr, "-DANY", nullptr, nullptr));
  };
  EXPECT_EQ(round_trips(load), 1U);
  std::filesystem::remove_all(scratch / "cache");
  EXPECT_EQ(round_trips(load), 2U);
  EXPECT_EQ(round_trips(load), 1U);

  const Kernel add = make_kernel(program, "add");
  set_args(add, counter, cl_uint{5});
  launch(rig->queues[0], add, {1});
  EXPECT_EQ(rig->first_word(0, counter), 6U);

  binary[0] ^= 1;
  EXPECT_CL(
      error_of(clCreateProgramWithBinary, rig->context.get(), 1, &device, &size, &bytes, nullptr),
      CL_INVALID_BINARY);
}

// ---- Starting ----

struct SilentNode : testing::Test {
  Outcome list(const Environment& changes) const {
    const Environment own{{"XDG_CACHE_HOME", scratch / "cache"}, {"VCL_CONNECT_TIMEOUT", "3s"}};
    return run(client(cluster, "list", merged(own, changes)));
  }

  Scratch scratch;
  Cluster cluster{counted(2)};
  Link& first = cluster.node(0).client_link();
};

TEST_F(SilentNode, ThatDeviceNodesLeavesOutIsNotCalled) {
  const Outcome outcome =
      list({{"VCL_DEVICE_NODES", to_string(cluster.node(1).client_endpoint())}});
  EXPECT_EQ(outcome.out + outcome.err, "1\n");
  EXPECT_EQ(first.traffic().connections, 0U);
  EXPECT_THAT(list({{"VCL_DEVICE_NODES", "elsewhere"}}).err, HasSubstr("names none of the 2"));
}

TEST_F(SilentNode, DelaysOnlyTheFirstStartAndIsFoundWhenItIsBack) {
  first.go_silent();
  EXPECT_THAT(list({}).err, HasSubstr("within 3 s\n"));
  const Outcome again = list({});
  EXPECT_EQ(again.out, "1\n");
  EXPECT_THAT(again.err, HasSubstr("within 0.2 s, and was silent at an earlier start too"));

  first.restore();
  EXPECT_EQ(list({{"VCL_CONNECT_TIMEOUT", "300s"}}).out, "01\n");
  first.reshape({.delay = 150ms});
  EXPECT_EQ(list({}).out, "01\n");
}

}  // namespace
}  // namespace vcl::test
