#include <malloc.h>

#include <numeric>
#include <random>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

Outcome hop_in_namespaces(const std::string& wall) {
  const Cluster cluster(0);
  const Scratch scratch;
  Command command = client(cluster, "hop");
  command.environment["NODE_VENDORS"] = driver_environment({pocl()}, scratch)["OCL_ICD_VENDORS"];
  command.argv.insert(command.argv.begin(),
                      {"unshare", "-rnm", source_path("tests/icd/namespaces.sh"),
                       build_path("bin/vcld"), cluster.key_file(), wall});
  return run(command, 280s);
}

bool can_make_networks() { return run({{"unshare", "-rnm", "true"}}).status == 0; }

TEST(Data, ABufferThatHopsBetweenNodesCrossesTheClientsLinkOnce) {
  if (!can_make_networks()) GTEST_SKIP() << "this machine allows no network namespace";
  const Outcome outcome = hop_in_namespaces("open");
  const auto lines = lines_of(outcome.out);
  ASSERT_EQ(lines.size(), 2U) << outcome;
  EXPECT_EQ(lines[0], "right");
  EXPECT_GE(std::stoull(lines[1]), 64 * mebibyte);
  EXPECT_LE(std::stoull(lines[1]), 72 * mebibyte);
  EXPECT_EQ(outcome.err, "");
}

TEST(Data, TheClientRelaysForNodesThatAreWalledOffAndSaysSoOnce) {
  if (!can_make_networks()) GTEST_SKIP() << "this machine allows no network namespace";
  const Outcome outcome = hop_in_namespaces("walled");
  EXPECT_THAT(outcome.out, testing::StartsWith("right\n")) << outcome;
  EXPECT_THAT(lines_of(outcome.err), testing::ElementsAre(HasSubstr("cannot reach node")));
}

TEST(Data, ChangingALittleOfALargeBufferMovesALittle) {
  Rig rig(counted(2), no_heartbeats);
  const Memory buffer = make_buffer(rig.context, 256 * mebibyte);
  write(rig.queues[1], buffer, std::vector<cl_uint>{0});
  rig.add(1, buffer);
  const std::vector<cl_uint> change(1024, 5);
  const auto bytes = rig.bytes_moved([&] {
    write(rig.queues[0], buffer, change, 100 * mebibyte);
    rig.add(1, buffer);
  });
  EXPECT_LT(bytes.client + bytes.peers, 16U << 10);

  std::vector<cl_uint> seen(1024);
  ok(clEnqueueReadBuffer(rig.queues[1], buffer, CL_TRUE, 100 * mebibyte, 4096, seen.data(), 0,
                         nullptr, nullptr));
  EXPECT_EQ(seen, change);
  EXPECT_EQ(rig.first_word(0, buffer), 2U);
}

TEST(Data, AReadOnlyInputReachesEachNodeOnceAndLeavesTheClientOnce) {
  Rig rig(counted(4), no_heartbeats);
  const Memory input =
      make_buffer(rig.context, std::vector<cl_uint>(mebibyte, 3), CL_MEM_READ_ONLY);
  const Kernel sum = make_kernel(rig.program, "sum");
  std::vector<Memory> totals(4);
  for (Memory& total : totals) total = rig.counter(4);
  const auto bytes = rig.bytes_moved([&] {
    for (int use = 0; use < 100; ++use) {
      set_args(sum, totals[use % 4], input);
      launch(rig.queues[use % 4], sum, {1});
    }
  });
  EXPECT_NEAR(bytes.client, 4 * mebibyte, 64 << 10);
  EXPECT_NEAR(bytes.peers, 3 * 4 * mebibyte, 64 << 10);
  for (const Memory& total : totals) EXPECT_EQ(rig.first_word(0, total), 75U);
}

TEST(Data, APointerToConstIsAPureReadOnlyUnderItsSetting) {
  Rig rig(counted(2), {{"VCL_CONST_IS_READ_ONLY", "true"}});
  const Memory input = rig.counter(mebibyte / 2);
  const Kernel sum = make_kernel(rig.program, "sum");
  const std::array totals{rig.counter(4), rig.counter(4)};
  const auto bytes = rig.bytes_moved([&] {
    for (int use = 0; use < 10; ++use) {
      set_args(sum, totals[use % 2], input);
      launch(rig.queues[use % 2], sum, {1});
    }
  });
  EXPECT_NEAR(bytes.client + bytes.peers, mebibyte, 16 << 10);
}

TEST(Data, NodesThatWriteDisjointSubBuffersDoNotWaitForEachOther) {
  Rig rig(plain(2));
  const Memory whole = rig.counter(8192);
  const std::array halves{make_sub_buffer(whole, 0, 4096), make_sub_buffer(whole, 4096, 4096)};
  rig.cluster.node(0).stop();
  rig.add(0, halves[0]);
  rig.add(1, halves[1]);
  EXPECT_EQ(rig.first_word(1, halves[1]), 1U);
  rig.cluster.node(0).resume();
  rig.finish();
  const auto words = read<cl_uint>(rig.queues[1], whole);
  EXPECT_EQ(words[0] + words[1024], 2U);
}

TEST(Data, DeclaredRangesAreAllThatMoves) {
  Rig rig(counted(2), no_heartbeats);
  const Memory buffer = rig.counter(8 * mebibyte);
  rig.add(0, buffer);
  const Kernel add = make_kernel(rig.program, "add");
  EXPECT_CL(declare_access(add, 0, {{CL_ACCESS_READ_VCL, 0, 4}}), CL_INVALID_MEM_OBJECT);
  set_args(add, buffer, cl_uint{10});
  EXPECT_CL(declare_access(add, 0, {{CL_ACCESS_READ_VCL, 1, 8 * mebibyte}}), CL_INVALID_VALUE);
  EXPECT_CL(declare_access(add, 0, {{CL_ACCESS_DISCARD_VCL, 0, 4}}), CL_INVALID_VALUE);
  ok(declare_access(add, 0, {{CL_ACCESS_READ_VCL | CL_ACCESS_WRITE_VCL, 0, 4096}}));
  EXPECT_LT(rig.bytes_moved([&] { launch(rig.queues[1], add, {1024}); }).peers, 8192U);
  EXPECT_EQ(rig.first_word(0, buffer), 11U);
}

TEST(Data, MigrationMovesBytesAheadOfTheirUse) {
  Rig rig(counted(2), no_heartbeats);
  const Memory buffer = rig.counter(4 * mebibyte);
  rig.add(0, buffer);
  const auto migrate = [&] {
    ok(clEnqueueMigrateMemObjects(rig.queues[1], 1, buffer.list(), 0, 0, nullptr, nullptr));
  };
  EXPECT_GE(rig.bytes_moved(migrate).peers, 4 * mebibyte);
  EXPECT_LT(rig.bytes_moved([&] { rig.add(1, buffer); }).peers, 1024U);
  EXPECT_EQ(rig.first_word(1, buffer), 2U);
}

TEST(Data, TwoVendorsOfOneNodeShareABufferWithoutTheNetwork) {
  Rig rig(counted(1, {.drivers = {pocl(), oclgrind()}}), no_heartbeats);
  ASSERT_EQ(rig.all.size(), 2U);
  const Memory buffer = rig.counter(4 * mebibyte);
  rig.add(0, buffer);
  const auto bytes = rig.bytes_moved([&] { rig.hop(buffer, 10); });
  EXPECT_LT(bytes.client + bytes.peers, 16U << 10);
  EXPECT_EQ(rig.first_word(0, buffer), 11U);
}

TEST(Data, AProgramIsBuiltOnlyForTheDevicesThatAreAskedFor) {
  Rig rig(counted(2), no_heartbeats);
  const Program program = make_program(rig.context, "kernel void k() {}");
  const auto before = rig.traffic(0).bytes_sent;
  ok(clBuildProgram(program, 1, &rig.all[1], "", nullptr, nullptr));
  EXPECT_EQ(rig.traffic(0).bytes_sent, before);
  const Kernel kernel = make_kernel(program, "k");
  const std::size_t one = 1;
  EXPECT_CL(
      clEnqueueNDRangeKernel(rig.queues[0], kernel, 1, nullptr, &one, nullptr, 0, nullptr, nullptr),
      CL_INVALID_PROGRAM_EXECUTABLE);
  EXPECT_CL(clWaitForEvents(1, launch(rig.queues[1], kernel, {1}).list()), CL_SUCCESS);
}

/// A GPU of 16 MiB that refuses to hold more.
NodeSpec small_gpu() {
  return {.drivers = {PACED_DRIVER},
          .environment = {{"PACED_NS_PER_ITEM", "1"},
                          {"PACED_TYPE", "gpu"},
                          {"PACED_MEMORY", std::to_string(16 * mebibyte)}}};
}

TEST(Data, BuffersOfThreeTimesADevicesMemoryGiveTheRightResult) {
  Rig rig(plain(1, small_gpu()));
  std::vector<cl_uint> words(3 * mebibyte / sizeof(cl_uint));
  std::vector<Memory> buffers;
  for (cl_uint i = 0; i < 16; ++i) {
    std::iota(words.begin(), words.end(), i);
    buffers.push_back(make_buffer(rig.context, words));
  }
  for (int round = 0; round < 3; ++round) {
    for (const Memory& buffer : buffers) rig.add(0, buffer);
  }
  for (cl_uint i = 0; i < 16; ++i) {
    std::iota(words.begin(), words.end(), i);
    words[0] += 3;
    EXPECT_TRUE(read<cl_uint>(rig.queues[0], buffers[i]) == words) << "buffer " << i;
  }
}

TEST(Data, AFullDeviceDropsReplicasBeforeItMovesDataToTheHost) {
  Rig rig(counted(1, small_gpu()), no_heartbeats);
  const Memory oldest = rig.counter(3 * mebibyte);
  rig.add(0, oldest);
  const Kernel sum = make_kernel(rig.program, "sum");
  const Memory total = rig.counter(4);
  std::vector<Memory> inputs(8);
  for (Memory& input : inputs) {
    input = make_buffer(rig.context, std::vector<cl_uint>(3 * mebibyte / 4, 1), CL_MEM_READ_ONLY);
    set_args(sum, total, input);
    launch(rig.queues[0], sum, {1});
  }
  EXPECT_EQ(rig.first_word(0, total), 8U);
  EXPECT_LT(rig.traffic(0).bytes_received, mebibyte);
}

TEST(Data, EvictionSparesARangeThatIsMappedToBeOverwritten) {
  Rig rig(plain(1), {{"VCL_DEVICE_MEMORY_LIMIT", "4K"}});
  const Memory mapped = rig.counter();
  const Memory other = rig.counter();
  rig.add(0, mapped);
  auto* word = static_cast<cl_uint*>(clEnqueueMapBuffer(rig.queues[0], mapped, CL_TRUE,
                                                        CL_MAP_WRITE_INVALIDATE_REGION, 0, 4, 0,
                                                        nullptr, nullptr, Checked()));
  *word = 77;
  rig.add(0, other);
  rig.finish();
  ok(clEnqueueUnmapMemObject(rig.queues[0], mapped, word, 0, nullptr, nullptr));
  EXPECT_EQ(rig.first_word(0, mapped), 77U);
}

TEST(Data, ADeviceWorksThroughAPoolThatIsLargerThanItsMemory) {
  Rig rig({.nodes = {small_gpu(), {}}});
  constexpr std::size_t slot = 3 * mebibyte + 4096;
  constexpr std::size_t slots = 16;
  const Memory pool = rig.counter(slots * slot);
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = 0; i < slots; ++i) rig.add(0, make_sub_buffer(pool, i * slot, slot));
  }
  const cl_uint seven = 7;
  ok(clEnqueueFillBuffer(rig.queues[0], pool, &seven, 4, (5 * slot) + 8, 4, 0, nullptr, nullptr));
  ok(clEnqueueCopyBuffer(rig.queues[0], pool, pool, 5 * slot, (9 * slot) + 4, 12, 0, nullptr,
                         nullptr));
  rig.finish();
  rig.add(1, pool);

  std::vector<cl_uint> expected(slots * slot / 4);
  for (std::size_t i = 0; i < slots; ++i) expected[i * slot / 4] = i == 0 ? 3 : 2;
  expected[(5 * slot / 4) + 2] = expected[(9 * slot / 4) + 3] = 7;
  expected[(9 * slot / 4) + 1] = 2;
  EXPECT_TRUE(read<cl_uint>(rig.queues[1], pool) == expected);
  EXPECT_EQ(rig.faults(), "");
}

TEST(Data, OverlappingSubBuffersOfSuchAPoolShareTheirMemory) {
  Rig rig({.nodes = {small_gpu(), {}}});
  const Memory pool = rig.counter(48 * mebibyte);
  const Program program = build_program(rig.context, R"(
      kernel void alias(volatile global uint* p, volatile global uint* q) {
        p[1 << 18] = 5;
        q[1] = q[0] + 1;
      })");
  const Kernel alias = make_kernel(program, "alias");
  const Memory first = make_sub_buffer(pool, 20 * mebibyte, 2 * mebibyte);
  const Memory second = make_sub_buffer(pool, 21 * mebibyte, 2 * mebibyte);
  set_args(alias, first, second);
  launch(rig.queues[0], alias, {1});
  EXPECT_EQ(read<cl_uint>(rig.queues[0], second)[1], 6U);
}

TEST(Data, ReleasedBuffersMakeRoomThoughTheHostRunsFarAhead) {
  Rig rig(plain(1, small_gpu()));
  const Kernel sum = make_kernel(rig.program, "sum");
  const Memory total = rig.counter(4);
  for (int i = 0; i < 40; ++i) {
    const Memory brief = make_buffer(rig.context, std::vector<cl_uint>(3 * mebibyte / 4, 1));
    set_args(sum, total, brief);
    launch(rig.queues[0], sum, {1});
  }
  EXPECT_EQ(rig.first_word(0, total), 40U);
}

TEST(Data, ScatteredSmallWritesLeaveNoLastingRecord) {
  Rig rig(plain(2));
  std::vector<cl_uint> expected(mebibyte);
  std::iota(expected.begin(), expected.end(), 0);
  const Memory buffer = make_buffer(rig.context, expected);
  const cl_uint word = 7;
  std::mt19937 random(1);
  const std::size_t heap = mallinfo2().uordblks;
  for (int i = 0; i < 50'000; ++i) {
    const std::size_t at = random() % expected.size();
    expected[at] = word;
    ok(clEnqueueWriteBuffer(rig.queues[0], buffer, CL_FALSE, 4 * at, 4, &word, 0, nullptr,
                            nullptr));
  }
  ok(clFinish(rig.queues[0]));
  EXPECT_LT(mallinfo2().uordblks, heap + (2 * mebibyte)) << "a record for each would take 6 MiB";
  EXPECT_TRUE(read<cl_uint>(rig.queues[1], buffer) == expected);
}

TEST(Data, AFailureOnANodePoisonsItsOutputAndNothingElse) {
  Rig rig(plain(2, small_gpu()));
  const Program program = build_program(rig.context, R"(
      kernel void five(global int* a, global int* b, global int* c, global int* d, global int* e) {
        *a = 1;
      })");
  const Kernel five = make_kernel(program, "five");
  std::array<Memory, 5> too_many;
  for (Memory& buffer : too_many) buffer = make_buffer(rig.context, 4 * mebibyte);
  set_args(five, too_many[0], too_many[1], too_many[2], too_many[3], too_many[4]);
  const Event failing = launch(rig.queues[0], five, {1});
  const Memory dependent = rig.counter();
  const Memory independent = rig.counter();
  Event following;
  rig.add(1, dependent, {failing}, following.out());

  EXPECT_CL(clFinish(rig.queues[0]), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_CL(clFinish(rig.queues[0]), CL_SUCCESS);
  EXPECT_CL(clWaitForEvents(1, following.list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_TRUE(eventually([&] { return !rig.faults().empty(); }));
  EXPECT_THAT(rig.faults(), HasSubstr(to_string(rig.cluster.node(0).endpoint())));

  cl_uint word = 0;
  EXPECT_NE(rig.try_first_word(1, dependent, word), CL_SUCCESS);
  EXPECT_NE(rig.try_first_word(1, too_many[0], word), CL_SUCCESS);
  rig.add(1, independent);
  EXPECT_EQ(rig.first_word(1, independent), 1U);
  write(rig.queues[1], dependent, std::vector<cl_uint>{9});
  EXPECT_EQ(rig.first_word(1, dependent), 9U);
}

}  // namespace
}  // namespace vcl::test
