// Kernels that write CL_MEM_READ_ONLY buffers, and those that only could.
#include "tests/parity/support.hpp"

namespace vcl::test {
namespace {

constexpr std::size_t input_words = mebibyte;

TEST(ReadOnlyBuffers, AreReadAndMappedAsAKernelLeftThem) {
  ParityRig rig({.nodes = {{}, gpu_node()}});
  for (const std::size_t queue : {0U, 1U}) {
    for (const char* kernel : {"add", "add_by_cast"}) {
      const Memory buffer = make_buffer(rig.context, counting(4), CL_MEM_READ_ONLY);
      rig.run(queue, kernel, 4, {}, buffer, 8U);
      EXPECT_THAT(read<cl_uint>(rig.queues[queue], buffer), ElementsAre(8, 9, 10, 11)) << kernel;

      ok(clEnqueueMigrateMemObjects(rig.queues[queue], 1, buffer.list(), CL_MIGRATE_MEM_OBJECT_HOST,
                                    0, nullptr, nullptr));
      rig.run(queue, kernel, 4, {}, buffer, 8U);
      const void* mapped = clEnqueueMapBuffer(rig.queues[queue], buffer, CL_TRUE, CL_MAP_READ, 0, 4,
                                              0, nullptr, nullptr, Checked());
      EXPECT_EQ(*static_cast<const cl_uint*>(mapped), 16U) << kernel;
    }
  }
}

TEST(ReadOnlyBuffers, WithOnlyOneCopyAreNotFetchedBeforeTheKernelHasRun) {
  ParityRig rig({.nodes = {{}, {}}});
  const Kernel slow = make_kernel(build_program(rig.context, R"(
      kernel void slow(volatile global uint* p) { for (uint i = 0; i < 30000000; ++i) p[1] = i; p[0] += 8; })"),
                                  "slow");
  const auto after_kernel = [&](const std::function<cl_uint(const Memory&, cl_event)>& first_word) {
    const Memory buffer = make_buffer(rig.context, 16, CL_MEM_READ_ONLY);
    write(rig.queues[0], buffer, counting(4));
    set_args(slow, buffer);
    return first_word(buffer, launch(rig.queues[0], slow, {1}));
  };
  EXPECT_EQ(after_kernel([&](const Memory& buffer, cl_event) { return rig.first_word(0, buffer); }),
            8U);
  EXPECT_EQ(
      after_kernel([&](const Memory& buffer, cl_event) {
        return *static_cast<cl_uint*>(clEnqueueMapBuffer(
            rig.queues[0], buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, nullptr, nullptr, Checked()));
      }),
      8U);
  EXPECT_EQ(after_kernel([&](const Memory& buffer, cl_event launched) {
              return rig.seen_by(1, buffer, 0, {launched});
            }),
            8U);
}

TEST(ReadOnlyBuffers, PassAKernelsWritesToNodesThatAlreadyHadThem) {
  ParityRig rig({.nodes = {{}, gpu_node(), {}}});
  const Memory buffer = make_buffer(rig.context, counting(input_words), CL_MEM_READ_ONLY);
  for (std::size_t queue = 0; queue < 3; ++queue) EXPECT_EQ(rig.seen_by(queue, buffer, 5), 5U);

  const Event first = rig.run(0, "add", 8, {}, buffer, 100U);
  EXPECT_EQ(rig.seen_by(1, buffer, 5, {first}), 105U) << "after an event";
  rig.run(1, "add", 8, {}, buffer, 100U);
  ok(clFinish(rig.queues[1]));
  EXPECT_EQ(rig.seen_by(2, buffer, 5), 205U) << "after a wait";
  EXPECT_EQ(rig.seen_by(0, buffer, 5), 205U);
}

TEST(ReadOnlyBuffers, ThatAreTrueInputsStayOnEveryNode) {
  ParityRig rig(counted(3));
  const Memory input = make_buffer(rig.context, counting(input_words), CL_MEM_READ_ONLY);
  const auto use_everywhere = [&] {
    for (std::size_t queue = 0; queue < 3; ++queue) EXPECT_EQ(rig.seen_by(queue, input, 9), 9U);
  };
  use_everywhere();
  const auto moved = rig.bytes_moved([&] {
    for (int round = 0; round < 3; ++round) use_everywhere();
    EXPECT_EQ(read<cl_uint>(rig.queues[0], input), counting(input_words));
  });
  EXPECT_LT(moved.client + moved.peers, 4 * input_words / 20);
}

TEST(ReadOnlyBuffers, DoNotMakeKernelsThatShareThemTakeTurns) {
  const NodeSpec slow = gpu_node({{"PACED_NS_PER_ITEM", "1e12"}});
  ParityRig rig({.nodes = {slow, {}}});
  const Memory input = make_buffer(rig.context, counting(64), CL_MEM_READ_ONLY);
  const Memory out = rig.counter();
  const Event endless = rig.run(0, "pick", 1, {}, input, 1U, out);
  ok(clFlush(rig.queues[0]));
  EXPECT_EQ(rig.seen_by(1, input, 7), 7U);
  EXPECT_GT(status_of(endless), CL_COMPLETE);

  // The context lives as long as that kernel, and must not call back once the rig is gone.
  rig.cluster.node(0).kill();
  EXPECT_TRUE(eventually([&] { return !rig.faults().empty(); }));
}

TEST(ReadOnlyBuffers, KeepAKernelsWritesWhenEvictedAndOtherwiseAreOnlyDropped) {
  ParityRig rig(counted(1), {{"VCL_DEVICE_MEMORY_LIMIT", "5M"}});
  const Memory written = make_buffer(rig.context, counting(input_words), CL_MEM_READ_ONLY);
  const Memory first = make_buffer(rig.context, counting(input_words), CL_MEM_READ_ONLY);
  const Memory second = make_buffer(rig.context, counting(input_words), CL_MEM_READ_ONLY);
  rig.run(0, "add", 8, {}, written, 100U);
  EXPECT_EQ(rig.seen_by(0, first, 5), 5U);
  const auto moved = rig.bytes_moved([&] { EXPECT_EQ(rig.seen_by(0, second, 5), 5U); });
  EXPECT_LT(moved.client, 4 * input_words * 21 / 20);
  EXPECT_EQ(rig.seen_by(0, written, 5), 105U);
}

}  // namespace
}  // namespace vcl::test
