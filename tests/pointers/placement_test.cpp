// Where addresses agree and where they cannot: among devices, after moves and losses, and on the
// merged device.
#include <sys/mman.h>

#include "tests/migration/support.hpp"
#include "tests/pointers/support.hpp"

namespace vcl::test {
namespace {

const NodeSpec two_cpus{.environment = {{"POCL_DEVICES", "pthread pthread"}}};

TEST(Addresses, AgreeAmongTwoCpusOfOneNodeAndAGpuOfAnother) {
  PointerRig rig({.nodes = {two_cpus, gpu_node()}});
  const auto nodes = rig.make_list(5);
  const Kernel walk = rig.kernel("walk");
  cl_uint expected = 15;
  for (const std::size_t queue : {0, 1, 2, 1, 0, 2}) {
    EXPECT_EQ(rig.walk(queue, walk, nodes.front()), expected);
    expected += 5;
  }
}

TEST(Addresses, CannotAgreeAmongTwoGpusAndTheRefusalSaysWhy) {
  PointerRig rig(plain(2, gpu_node()));
  const Captured err(STDERR_FILENO);
  EXPECT_EQ(clSVMAlloc(rig.context, 0, 64, 0), nullptr);
  EXPECT_CL(error_of(EXTENSION(clHostMemAllocINTEL), rig.context, nullptr, 64, 0),
            CL_OUT_OF_RESOURCES);
  EXPECT_THAT(err.text(), HasSubstr("each choose their own addresses"));
  EXPECT_TRUE(eventually([&] { return rig.faults().find("own addresses") != std::string::npos; }));
}

TEST(Addresses, OfOneGpusAllocationsAreRefusedOnAnotherButCopiesCross) {
  PointerRig rig(plain(2, gpu_node()));
  const Kernel add = rig.kernel("add");
  cl_uint* first = rig.upload(counting(1000), PointerKind::device, 0);
  cl_uint* second = rig.allocate(1000, PointerKind::device, 1);
  cl_uint* shared = rig.allocate(1000, PointerKind::shared, 1);
  rig.run(0, add, 1000, first, cl_uint{1});

  const Captured err(STDERR_FILENO);
  EXPECT_CL(clEnqueueTask(rig.queues[1], add, 0, nullptr, nullptr), CL_INVALID_OPERATION);
  EXPECT_THAT(err.text(), HasSubstr("has no addresses for an allocation of another device's"));

  rig.copy(0, second, first, 4000);
  rig.run(1, add, 1000, second, cl_uint{1});
  rig.copy(1, shared, second, 4000);
  rig.run(1, add, 1000, shared, cl_uint{1});
  rig.copy(1, first, shared, 4000);
  rig.finish();
  rig.run(0, add, 1000, first, cl_uint{1});
  EXPECT_EQ(rig.download(0, first, 1000), counting(1000, 4));
}

TEST(Addresses, ThatThisProcessIsUsingAreNotProposed) {
  void* usual = reinterpret_cast<void*>(0x2000'0000'0000);  // NOLINT(*-int-to-ptr)
  void* taken = ::mmap(usual, mebibyte, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  PointerRig rig(plain(2));
  const auto nodes = rig.make_list(3);
  EXPECT_NE(nodes.back(), taken);
  EXPECT_EQ(rig.walk(1, rig.kernel("walk"), nodes.front()), 6U);
}

TEST(GpuAllocations, CountTowardsTheNodesLimitAndAreRefusedWhenTheDriverIsFull) {
  NodeSpec limited = gpu_node();
  limited.arguments = {"--max-memory", "10M"};
  const NodeSpec crowded = gpu_node({{"PACED_MEMORY", std::to_string(1024 * mebibyte)},
                                     {"PACED_MEMORY_TAKEN", std::to_string(1006 * mebibyte)}});
  PointerRig rig({.nodes = {limited, crowded}});
  const Captured err(STDERR_FILENO);
  for (const std::size_t device : {0, 1}) {
    for (int round = 0; round < 3; ++round) {
      char* bytes = rig.allocate<char>(6 * mebibyte, PointerKind::device, device);
      ok(clEnqueueSVMMemFill(rig.queues[device], bytes, "x", 1, mebibyte, 0, nullptr, nullptr));
      rig.finish();
      EXPECT_EQ(try_allocate<char>(rig.context, rig.all[device], PointerKind::device, 6 * mebibyte),
                nullptr);
      rig.free(bytes);
    }
  }
  EXPECT_THAT(err.text(), HasSubstr("vcld --max-memory"));
  EXPECT_THAT(err.text(), HasSubstr("its driver refuses"));
}

TEST(GpuAllocations, MoveToACpuButStayWhereOnlyAnotherGpuIsLeft) {
  PointerRig rig({.nodes = {staged, staged, {}}}, one_device);
  const Captured err(STDERR_FILENO);
  const auto nodes = rig.make_list(5);
  const Kernel walk = rig.kernel("walk");
  cl_uint expected = 10;
  const auto walks = [&] { return rig.walk(0, walk, nodes.front()) == (expected += 5); };
  EXPECT_TRUE(walks());

  rig.cluster.node(2).set_drained(true);
  rig.cluster.node(0).set_drained(true);
  EXPECT_TRUE(eventually(
      [&] { return err.text().find("addresses of its pointers") != std::string::npos; }));
  EXPECT_TRUE(walks());
  EXPECT_EQ(rig.node_of(0), 0U);

  rig.cluster.node(2).set_drained(false);
  EXPECT_TRUE(eventually([&] { return rig.node_of(0) == 2; }));
  EXPECT_TRUE(walks());
  EXPECT_EQ(rig.walk(0, walk, rig.make_list(2).front()), 3U);
}

TEST(GpuAllocations, OnceFreedLetTheWorkMoveToAnotherGpu) {
  PointerRig rig(plain(2, gpu_node()), one_device);
  rig.free(rig.upload(counting(10)));
  rig.finish();
  rig.cluster.node(0).set_drained(true);
  EXPECT_TRUE(eventually([&] { return rig.node_of(0) == 1; }));
  EXPECT_EQ(rig.walk(0, rig.kernel("walk"), rig.make_list(2).front()), 3U);
}

TEST(Pointers, SurviveTheirNodeEvenThroughAllocationsThatWereFreed) {
  PointerRig rig(plain(2), merged(one_device, {{"VCL_SURVIVE", "true"}}));
  const Kernel walk = rig.kernel("walk");
  cl_uint* sum = rig.allocate(1, PointerKind::shared);
  cl_uint* kept = rig.upload({0}, PointerKind::device);
  for (int round = 0; round < 3; ++round) {
    const auto nodes = rig.make_list(4);
    rig.run(0, walk, 1, nodes.front(), kept);
    for (const void* each : nodes) rig.free(const_cast<void*>(each));
    rig.finish();
  }
  const auto nodes = rig.make_list(5);
  rig.run(0, walk, 1, nodes.front(), sum);
  rig.finish();

  rig.cluster.node(0).kill();
  rig.run(0, walk, 1, nodes.front(), sum);
  rig.finish();
  EXPECT_EQ(*sum, 15U + 20U);
  EXPECT_THAT(rig.download(0, kept, 1), ElementsAre(30));
  EXPECT_EQ(rig.faults(), "");
}

TEST(Pointers, OnTheMergedDeviceLieOnItsFirstMemberBesideBuffersThatAreSplit) {
  if (!has_analyser()) GTEST_SKIP() << "no analyser";
  PointerRig rig(plain(3, gpu_node()), {{"VCL_MERGE", "always"}});
  constexpr std::size_t count = mebibyte;
  cl_uint* words = rig.upload(counting(count));
  const Memory buffer = make_buffer(rig.context, 4 * count);
  const Kernel add = rig.kernel("add");
  rig.run(0, add, count, words, cl_uint{1});
  ok(clEnqueueWriteBuffer(rig.queues[0], buffer, CL_FALSE, 0, 4 * count, words, 0, nullptr,
                          nullptr));
  rig.run(0, add, count, buffer, cl_uint{1});
  ok(clEnqueueReadBuffer(rig.queues[0], buffer, CL_FALSE, 0, 4 * count, words, 0, nullptr,
                         nullptr));
  rig.run(0, add, count, words, cl_uint{1});
  EXPECT_EQ(rig.download(0, words, count), counting(count, 3));
  EXPECT_EQ(rig.walk(0, rig.kernel("walk"), rig.make_list(4).front()), 10U);
}

}  // namespace
}  // namespace vcl::test
