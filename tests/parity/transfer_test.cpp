// Bytes on their way, when a driver or a node fails them.
#include <thread>
#include "tests/parity/support.hpp"

namespace vcl::test {
namespace {

struct FailingGpu : testing::Test {
  Scratch control;
  ParityRig rig{{.nodes = {gpu_node({{"PACED_CONTROL", control.path()}})}}};
  Memory buffer = rig.counter();

  void SetUp() override {
    rig.add(0, buffer);
    rig.finish();
  }
};

TEST_F(FailingGpu, AWriteThatFailsOnlyInItsEventIsReportedAndTheNextWorks) {
  control.write("fail-write", "");
  const cl_uint seven = 7;
  Event event;
  ok(clEnqueueWriteBuffer(rig.queues[0], buffer, CL_FALSE, 0, 4, &seven, 0, nullptr, event.out()));
  EXPECT_CL(clFinish(rig.queues[0]), CL_OUT_OF_RESOURCES);
  EXPECT_CL(status_of(event), CL_OUT_OF_RESOURCES);
  cl_uint word = 0;
  EXPECT_NE(rig.try_first_word(0, buffer, word), CL_SUCCESS);

  write(rig.queues[0], buffer, Words{7});
  EXPECT_EQ(rig.first_word(0, buffer), 7U);
}

TEST_F(FailingGpu, AReadThatFailsOnlyInItsEventIsReportedAndTheNextWorks) {
  for (const std::size_t size : {std::size_t{64}, 2 * mebibyte}) {
    const Memory source = make_buffer(rig.context, counting(size));
    rig.add(0, source);
    rig.finish();
    control.write("fail-read", "");
    EXPECT_ANY_THROW(read<cl_uint>(rig.queues[0], source));
    EXPECT_EQ(read<cl_uint>(rig.queues[0], source).back(), size - 1);
  }
}

TEST_F(FailingGpu, AFailedTransferDoesNotFailOthersBehindIt) {
  const Queue other = make_queue(rig.context, rig.all[0]);
  const Words words = counting(mebibyte);
  const Memory innocent = rig.counter(4 * mebibyte);
  rig.add(0, innocent);
  rig.finish();
  control.write("fail-write", "");
  ok(clEnqueueWriteBuffer(rig.queues[0], buffer, CL_FALSE, 0, 4, words.data(), 0, nullptr,
                          nullptr));
  write(other, innocent, words);
  EXPECT_TRUE(read<cl_uint>(other, innocent) == words);
  EXPECT_CL(clFinish(rig.queues[0]), CL_OUT_OF_RESOURCES);
}

TEST_F(FailingGpu, AKernelWhoseStatusCannotBeHadHasFailedAndItsQueueGoesOn) {
  control.write("hide-failures", "");
  control.write("fail-kernel", "");
  rig.add(0, buffer);
  EXPECT_NE(clFinish(rig.queues[0]), CL_SUCCESS);

  const Memory fresh = rig.counter();
  rig.add(0, fresh);
  EXPECT_EQ(rig.first_word(0, fresh), 1U);
}

struct CrowdedGpu : testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(, CrowdedGpu, testing::Values("all", "lazy_memory", "dirty_memory"),
                         [](const auto& test) { return test.param; });

TEST_P(CrowdedGpu, MovesIdleBuffersAndImagesOutOfTheWay) {
  ParityRig rig({.nodes = {gpu_node({{"PACED_QUIRKS", GetParam()},
                                     {"PACED_MEMORY", std::to_string(256 * mebibyte)},
                                     {"PACED_MEMORY_TAKEN", std::to_string(200 * mebibyte)}})}});
  Words pixels = counting(mebibyte);
  const cl_image_format format{CL_R, CL_UNSIGNED_INT32};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 1024, 1024};
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> region{1024, 1024, 1};
  const Memory image = own(clCreateImage(rig.context, 0, &format, &shape, nullptr, Checked()));
  ok(clEnqueueWriteImage(rig.queues[0], image, CL_TRUE, origin.data(), region.data(), 0, 0,
                         pixels.data(), 0, nullptr, nullptr));

  std::vector<Memory> buffers;
  std::vector<Memory> parts;
  for (cl_uint i = 0; i < 14; ++i) {
    buffers.push_back(make_buffer(rig.context, Words(2 * mebibyte, i)));
    parts.push_back(make_sub_buffer(buffers.back(), 0, 4096));
  }
  for (int round = 0; round < 3; ++round) {
    for (std::size_t i = 0; i < buffers.size(); ++i) rig.add(0, round == 1 ? parts[i] : buffers[i]);
  }
  for (cl_uint i = 0; i < buffers.size(); ++i) {
    const Words words = read<cl_uint>(rig.queues[0], buffers[i]);
    EXPECT_EQ(words.front(), i + 3);
    EXPECT_EQ(words.back(), i);
  }
  std::ranges::fill(pixels, 0);
  ok(clEnqueueReadImage(rig.queues[0], image, CL_TRUE, origin.data(), region.data(), 0, 0,
                        pixels.data(), 0, nullptr, nullptr));
  EXPECT_TRUE(pixels == counting(mebibyte));

  const Memory too_large = make_buffer(rig.context, 100 * mebibyte);
  rig.add(0, too_large);
  EXPECT_CL(clFinish(rig.queues[0]), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_EQ(rig.first_word(0, buffers[0]), 3U);
}

TEST(SubBuffers, AreWrittenWhileAKernelUsesTheirNeighbour) {
  ParityRig rig({.nodes = {gpu_node({{"PACED_NS_PER_ITEM", "5e8"}})}});
  const Queue other = make_queue(rig.context, rig.all[0]);
  const Memory whole = rig.counter(8192);
  const Memory first = make_sub_buffer(whole, 0, 4096);
  const Memory second = make_sub_buffer(whole, 4096, 4096);
  const Event kernel = rig.run(0, "add", 1, {}, first, 1U);
  ok(clFlush(rig.queues[0]));
  for (cl_uint turn = 0; status_of(kernel) > CL_COMPLETE; ++turn) {
    write(other, second, Words{turn});
    ASSERT_EQ(read<cl_uint>(other, second).front(), turn);
  }
  EXPECT_EQ(rig.first_word(0, whole), 1U);
}

TEST(SubBuffers, AreWrittenBesideAKernelOnTheFewBytesBeforeThem) {
  ParityRig rig({.nodes = {gpu_node({{"PACED_NS_PER_ITEM", "3e8"}})}});
  const Queue other = make_queue(rig.context, rig.all[0]);
  const Memory whole = rig.counter(8192);
  const Event kernel = rig.run(0, "add", 1, {}, make_sub_buffer(whole, 0, 4), 1U);
  ok(clFlush(rig.queues[0]));
  while (status_of(kernel) > CL_COMPLETE) write(other, whole, Words(2047, 7), 4);
  ok(clFinish(other));
  EXPECT_EQ(rig.first_word(0, whole), 1U);
}

TEST(SubBuffers, CanBeMadeWhileTransfersToTheirParentAreUnderWay) {
  ParityRig rig(
      {.nodes = {gpu_node({{"PACED_NS_PER_ITEM", "1e8"}, {"PACED_COPY_NS_PER_CALL", "3e8"}})}});
  const Queue other = make_queue(rig.context, rig.all[0]);
  const Memory whole = make_buffer(rig.context, 8192);
  const Memory spare = make_buffer(rig.context, 4);
  const cl_uint word = 7;
  ok(clEnqueueFillBuffer(rig.queues[0], whole, &word, 4, 0, 8192, 0, nullptr, nullptr));
  rig.run(0, "add", 1, {}, spare, 1U);
  rig.finish();
  // The fill starts behind the kernel, when the sub-buffer is there and the write has not ended.
  ok(clEnqueueWriteBuffer(other, whole, CL_FALSE, 0, 4, &word, 0, nullptr, nullptr));
  const Event kernel = rig.run(0, "add", 1, {}, spare, 1U);
  const Queue third = make_queue(rig.context, rig.all[0]);
  ok(clEnqueueFillBuffer(third, whole, &word, 4, 4096, 4, 1, kernel.list(), nullptr));
  ok(clFlush(third));
  std::this_thread::sleep_for(30ms);
  const Memory part = make_sub_buffer(whole, 0, 128);
  EXPECT_CL(clFinish(third), CL_SUCCESS);
  EXPECT_CL(clFinish(other), CL_SUCCESS);
}

TEST(Rectangles, AreCopiedWithinOneBuffer) {
  ParityRig rig({.nodes = {{}, gpu_node()}});
  for (const Queue& queue : rig.queues) {
    const Memory buffer = make_buffer(rig.context, random_bytes(64));
    auto expected = random_bytes(64);
    const std::array<std::size_t, 3> from{0, 0, 0};
    const std::array<std::size_t, 3> to{0, 2, 0};
    const std::array<std::size_t, 3> region{1, 2, 1};
    ok(clEnqueueCopyBufferRect(queue, buffer, buffer, from.data(), to.data(), region.data(), 8, 0,
                               8, 0, 0, nullptr, nullptr));
    expected[16] = expected[0];
    expected[24] = expected[8];
    EXPECT_EQ(read<std::uint8_t>(queue, buffer), expected);
  }
}

/// What other nodes would fetch from node 0 never comes, and then that node dies.
struct DyingSource : testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(, DyingSource, testing::Bool(),
                         [](const auto& test) { return test.param ? "client" : "node"; });

TEST_P(DyingSource, IsReplacedByAnotherCopyOnThe) {
  ParityRig rig(counted(4));
  const Words words = counting(4 * mebibyte);
  Memory input = make_buffer(rig.context, words, CL_MEM_READ_ONLY);
  if (!GetParam()) write(rig.queues[3], input, words);
  ok(clEnqueueMigrateMemObjects(rig.queues[0], 1, input.list(), 0, 0, nullptr, nullptr));
  rig.finish();

  rig.cluster.node(0).stop();
  std::array results{rig.counter(), rig.counter()};
  for (const std::size_t queue : {1U, 2U}) {
    rig.run(queue, "pick", 1, {}, input, static_cast<cl_uint>(words.size() - 1),
            results[queue - 1]);
    ok(clFlush(rig.queues[queue]));
  }
  rig.cluster.node(0).kill();
  EXPECT_EQ(rig.first_word(1, results[0]), words.back());
  EXPECT_EQ(rig.first_word(2, results[1]), words.back());
}

TEST(ARead, FromANodeThatDiesTakesAnotherCopy) {
  ParityRig rig(counted(2));
  const Words words = counting(mebibyte);
  const Memory buffer = make_buffer(rig.context, 4 * words.size());
  write(rig.queues[0], buffer, words);
  rig.finish();
  ok(clEnqueueMigrateMemObjects(rig.queues[1], 1, buffer.list(), 0, 0, nullptr, nullptr));
  rig.finish();

  rig.cluster.node(0).stop();
  Words seen(words.size());
  Event event;
  ok(clEnqueueReadBuffer(rig.queues[0], buffer, CL_FALSE, 0, 4 * seen.size(), seen.data(), 0,
                         nullptr, event.out()));
  rig.cluster.node(0).kill();
  ok(clWaitForEvents(1, event.list()));
  EXPECT_TRUE(seen == words);
}

TEST(ASpare, ThatIsOverwrittenMeanwhileIsNotTaken) {
  ParityRig rig(counted(3));
  const Words words = counting(mebibyte);
  const Memory input = make_buffer(rig.context, 4 * words.size());
  write(rig.queues[2], input, words);
  rig.finish();
  ok(clEnqueueMigrateMemObjects(rig.queues[0], 1, input.list(), 0, 0, nullptr, nullptr));
  rig.finish();

  rig.cluster.node(0).stop();
  const Memory result = rig.counter();
  const Event reader = rig.run(1, "pick", 1, {}, input, 5U, result);
  const Words others(words.size(), 77);
  ok(clEnqueueWriteBuffer(rig.queues[2], input, CL_FALSE, 0, 4 * others.size(), others.data(), 1,
                          reader.list(), nullptr));
  rig.cluster.node(0).kill();
  cl_uint word = 5;
  std::ignore = rig.try_first_word(1, result, word);
  EXPECT_EQ(word, 5U);
  std::ignore = clFinish(rig.queues[2]);
}

}  // namespace
}  // namespace vcl::test
