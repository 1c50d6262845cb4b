// CL_MEM_USE_HOST_PTR with no map, as programs use it on drivers that share that memory.
#include <atomic>
#include <random>

#include "tests/parity/support.hpp"

namespace vcl::test {
namespace {

Memory share(const Rig& rig, Words& words, cl_mem_flags flags = 0) {
  return make_buffer(rig.context, 4 * words.size(), flags | CL_MEM_USE_HOST_PTR, words.data());
}

void add_with_no_event(ParityRig& rig, cl_mem buffer, std::size_t first, std::size_t items) {
  const Kernel kernel = make_kernel(rig.own_program, "add");
  set_args(kernel, buffer, 8U);
  ok(clEnqueueNDRangeKernel(rig.queues[0], kernel, 1, &first, &items, nullptr, 0, nullptr,
                            nullptr));
}

struct SharedHostMemory : testing::TestWithParam<std::size_t> {
  ParityRig rig{counted(2)};
  Words words = counting(GetParam());
  Memory buffer = share(rig, words);
};

INSTANTIATE_TEST_SUITE_P(, SharedHostMemory, testing::Values(64, mebibyte),
                         testing::PrintToStringParamName());

TEST_P(SharedHostMemory, TakesEditsAtALaunchAndHasResultsAfterEveryKindOfWait) {
  static std::atomic<cl_uint> in_callback;
  const Memory other = rig.counter();
  const std::vector<std::function<void()>> ways{
      [&] { add_with_no_event(rig, buffer, 0, 4), ok(clFinish(rig.queues[0])); },
      [&] { add_with_no_event(rig, buffer, 0, 4), std::ignore = rig.first_word(0, other); },
      [&] { ok(clWaitForEvents(1, rig.run(1, "add", 4, {}, buffer, 8U).list())); },
      [&] {
        const Event event = rig.run(0, "add", 4, {}, buffer, 8U);
        ASSERT_TRUE(eventually([&] { return status_of(event) == CL_COMPLETE; }));
      },
      [&] {
        const auto look = [](cl_event, cl_int, void* word) {
          in_callback = *static_cast<cl_uint*>(word);
        };
        ok(clSetEventCallback(rig.run(1, "add", 4, {}, buffer, 8U), CL_COMPLETE, look, &words[1]));
        ASSERT_TRUE(eventually([&] { return in_callback != 0; }));
        EXPECT_EQ(in_callback, words[1]);
      }};
  for (cl_uint edit = 101; const auto& way : ways) {
    words[1] = edit;
    way();
    EXPECT_EQ(words[1], edit + 8);
    edit += 100;
  }
  EXPECT_EQ(words[2], 2 + 8 * ways.size());
}

TEST_P(SharedHostMemory, TakesEditsBesideAKernelThatHasNotBeenWaitedFor) {
  for (std::size_t tile = 0; tile < 8; ++tile) {
    std::fill_n(&words[8 * tile], 8, 1000 + tile);
    add_with_no_event(rig, buffer, 8 * tile, 8);
  }
  ok(clFinish(rig.queues[0]));
  for (std::size_t i = 0; i < 64; ++i) ASSERT_EQ(words[i], 1008 + i / 8) << i;
}

TEST_P(SharedHostMemory, TakesEditsThatAreMadeBeforeAUserEventIsSet) {
  const Event gate = make_user_event(rig.context);
  const Event event = rig.run(0, "add", 4, {gate}, buffer, 8U);
  words[1] = 101;
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ok(clWaitForEvents(1, event.list()));
  EXPECT_EQ(words[1], 109U);
}

TEST_P(SharedHostMemory, FollowsWritesFillsAndCopiesAndIsSeenByReads) {
  write(rig.queues[0], buffer, Words{70, 71});
  const cl_uint pattern = 80;
  ok(clEnqueueFillBuffer(rig.queues[0], buffer, &pattern, 4, 8, 4, 0, nullptr, nullptr));
  ok(clEnqueueCopyBuffer(rig.queues[0], buffer, buffer, 0, 12, 4, 0, nullptr, nullptr));
  ok(clFinish(rig.queues[0]));
  EXPECT_THAT(std::span(words).first(5), ElementsAre(70, 71, 80, 70, 4));
  words[4] = 90;
  EXPECT_EQ(read<cl_uint>(rig.queues[1], buffer), words);
}

TEST_P(SharedHostMemory, IsOrderedWithTransfersThatUseItsAddresses) {
  const Memory other = make_buffer(rig.context, Words{500, 501});
  ok(clEnqueueReadBuffer(rig.queues[0], other, CL_FALSE, 0, 8, words.data(), 0, nullptr, nullptr));
  add_with_no_event(rig, buffer, 0, 2);
  ok(clEnqueueWriteBuffer(rig.queues[0], other, CL_FALSE, 0, 8, words.data(), 0, nullptr, nullptr));
  EXPECT_THAT(read<cl_uint>(rig.queues[0], other), ElementsAre(508, 509));
}

TEST_P(SharedHostMemory, HasResultsThoughItsObjectWasReleasedFirst) {
  add_with_no_event(rig, buffer, 0, 4);
  buffer = Memory();
  ok(clFinish(rig.queues[0]));
  EXPECT_EQ(words[1], 9U);
}

TEST_P(SharedHostMemory, HasWhatKernelsWroteInSpiteOfReadOnly) {
  Words input = counting(GetParam());
  const Memory flagged = share(rig, input, CL_MEM_READ_ONLY);
  add_with_no_event(rig, flagged, 0, 4);
  ok(clFinish(rig.queues[0]));
  EXPECT_EQ(input[1], 9U);
}

TEST_P(SharedHostMemory, MatchesAPlainArrayUnderRandomEditsAndKernelsOnTwoNodes) {
  std::mt19937 random(1);
  Words expected = words;
  for (int round = 0; round < 40; ++round) {
    for (int edit = 0; edit < 3; ++edit) {
      const std::size_t at = random() % words.size();
      expected[at] = words[at] = random();
    }
    const std::size_t half = words.size() / 2;
    for (const std::size_t part : {0U, 1U}) {
      const std::size_t items = 1 + random() % 32;
      rig.run((round + part) % 2, "add", items, {},
              make_sub_buffer(buffer, 4 * half * part, 4 * half), 3U);
      for (std::size_t i = 0; i < items; ++i) expected[half * part + i] += 3;
    }
    rig.finish();
    ASSERT_TRUE(words == expected) << "round " << round;
  }
}

TEST(LargeSharedHostMemory, MovesOnlyWhatHasChanged) {
  ParityRig rig(counted(1));
  Words words = counting(4 * mebibyte);
  const Memory buffer = share(rig, words);
  add_with_no_event(rig, buffer, 0, 4);
  const auto moved = rig.bytes_moved([&] {
    words[mebibyte] = 1;
    for (int i = 0; i < 100; ++i) add_with_no_event(rig, buffer, mebibyte, 1);
  });
  EXPECT_EQ(words[mebibyte], 801U);
  EXPECT_LT(moved.client, 64U << 10);
}

TEST(HostMemoryOfADiscreteGpu, IsCurrentOnlyWhileMapped) {
  ParityRig rig({.nodes = {gpu_node()}});
  Words words = counting(64);
  const Memory buffer = share(rig, words);
  add_with_no_event(rig, buffer, 0, 4);
  ok(clFinish(rig.queues[0]));
  EXPECT_EQ(words[1], 1U);
  clEnqueueMapBuffer(rig.queues[0], buffer, CL_TRUE, CL_MAP_READ, 0, 16, 0, nullptr, nullptr,
                     Checked());
  EXPECT_EQ(words[1], 9U);
}

}  // namespace
}  // namespace vcl::test
