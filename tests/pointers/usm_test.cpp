#include <future>

#include "tests/pointers/support.hpp"
#include "tests/support/footprint.hpp"

namespace vcl::test {
namespace {

using Usm = OnEachKindOfNode;
INSTANTIATE_TEST_SUITE_P(On, Usm, kinds_of_node, by_kind_of_node);

void allow_indirect_access(cl_kernel kernel, cl_kernel_exec_info name) {
  const cl_bool yes = CL_TRUE;
  ok(clSetKernelExecInfo(kernel, name, sizeof yes, &yes));
}

TEST_P(Usm, HostAndSharedAllocationsAreCoherentAtLaunchesAndWaits) {
  PointerRig rig(plain(1, node()));
  const Kernel add = rig.kernel("add");
  for (const PointerKind kind : {PointerKind::host, PointerKind::shared}) {
    constexpr std::size_t count = 100'000;
    cl_uint* words = rig.allocate(count, kind);
    std::iota(words + 50'000, words + count, 50'000U);  // the rest is zeros, and no edit
    const Event first = rig.run(0, add, count, words, cl_uint{1});
    ok(clWaitForEvents(1, first.list()));
    EXPECT_THAT((std::array{words[0], words[count - 1]}), ElementsAre(1, count));

    words[7] = 40;
    const Event second = rig.run(0, add, count, words, cl_uint{2});
    EXPECT_TRUE(eventually([&] { return status_of(second) == CL_COMPLETE; }));
    EXPECT_THAT((std::array{words[6], words[7]}), ElementsAre(3, 42));

    ok(clEnqueueTask(rig.queues[0], add, 0, nullptr, nullptr));
    rig.finish();
    EXPECT_EQ(words[0], 5U);
  }
}

TEST_P(Usm, AllocationsTakeAlignmentsBeyondTheDrivers) {
  PointerRig rig(plain(1, node()));
  const Kernel add = rig.kernel("add");
  for (const cl_uint alignment : {4U, 256U, 4096U, 65536U}) {
    auto* words = static_cast<cl_uint*>(EXTENSION(clSharedMemAllocINTEL)(
        rig.context, rig.all[0], nullptr, 5000 * sizeof(cl_uint), alignment, Checked()));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(words) % alignment, 0U);
    std::fill_n(words, 5000, 1);
    rig.run(0, add, 5000, words, alignment);
    rig.finish();
    EXPECT_THAT(Words(words, words + 5000), Each(alignment + 1));
    ok(clEnqueueSVMMemFill(rig.queues[0], &words[1], &alignment, 4, 8, 0, nullptr, nullptr));
    EXPECT_THAT(rig.download(0, words, 4),
                ElementsAre(alignment + 1, alignment, alignment, alignment + 1));
    ok(EXTENSION(clMemFreeINTEL)(rig.context, words));
  }
}

TEST_P(Usm, CopiesGoBetweenAnyTwoKindsOfMemory) {
  PointerRig rig(plain(1, node()));
  constexpr std::size_t count = 30'000;
  Words own(count);
  const auto make = [&](int kind) {
    return kind < 0 ? own.data() : rig.allocate(count, static_cast<PointerKind>(kind));
  };
  const Kernel add = rig.kernel("add");
  cl_uint round = 0;
  for (const int from : {-1, 0, 2, 3, 4}) {
    for (const int to : {-1, 0, 2, 3, 4}) {
      SCOPED_TRACE(testing::Message() << from << " to " << to);
      Words start = counting(count, ++round);
      cl_uint* source = from < 0 ? start.data() : rig.upload(start, static_cast<PointerKind>(from));
      if (from >= 0) rig.run(0, add, count, source, cl_uint{1});
      cl_uint* target = make(to);
      ok(EXTENSION(clEnqueueMemcpyINTEL)(rig.queues[0], CL_FALSE, target, source, 4 * count, 0,
                                         nullptr, nullptr));
      if (to >= 0) rig.run(0, add, count, target, cl_uint{1});
      ASSERT_EQ(rig.download(0, target, count),
                counting(count, round + (from >= 0 ? 1 : 0) + (to >= 0 ? 1 : 0)));
    }
  }
}

TEST_P(Usm, IndirectAccessReachesEveryAllocationOfItsKind) {
  PointerRig rig(plain(1, node()));
  for (const auto& [kind, name] :
       {std::pair(PointerKind::device, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL),
        std::pair(PointerKind::shared, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL),
        std::pair(PointerKind::host, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL)}) {
    const Kernel walk = rig.kernel("walk");
    allow_indirect_access(walk, name);
    const auto nodes = rig.make_list(10, kind);
    EXPECT_EQ(rig.walk(0, walk, nodes.front()), 55U);
    ListNode last{};
    rig.copy(0, &last, nodes.back(), sizeof last);
    EXPECT_EQ(last.value, 11U);
  }
}

TEST(UsmTraffic, ABurstOfLaunchesWithEventsBringsSharedMemoryBackOnlyAFewTimes) {
  PointerRig rig(counted(1), no_heartbeats);
  constexpr std::size_t count = mebibyte / 4;
  cl_uint* words = rig.allocate(count, PointerKind::shared);
  const Kernel add = rig.kernel("add");
  rig.run(0, add, count, words, cl_uint{1});

  // Behind a gate they are one burst, however this thread is scheduled.
  const Rig::Bytes moved = rig.bytes_moved([&] {
    const Event gate = make_user_event(rig.context);
    for (int i = 0; i < 100; ++i) launch(rig.queues[0], add, {count}, {gate});
    ok(clSetUserEventStatus(gate, CL_COMPLETE));
  });
  EXPECT_LT(moved.client, 3 * mebibyte);
  EXPECT_THAT(Words(words, words + count), Each(101U));
}

TEST(UsmTraffic, AHostAllocationThatOnlyStagesCopiesIsSentOnce) {
  PointerRig rig(counted(1), no_heartbeats);
  constexpr std::size_t count = mebibyte / 4;
  cl_uint* staging = rig.allocate(4 * count, PointerKind::host);
  cl_uint* words = rig.allocate(count, PointerKind::device);
  std::iota(staging, staging + count, 0U);
  const Rig::Bytes moved = rig.bytes_moved([&] {
    rig.copy(0, words, staging, mebibyte);
    rig.run(0, rig.kernel("add"), count, words, cl_uint{1});
    rig.copy(0, staging + count, words, mebibyte);
  });
  EXPECT_NEAR(moved.client, 2 * mebibyte, mebibyte / 8.0);
  EXPECT_EQ(Words(staging + count, staging + (2 * count)), counting(count, 1));
}

TEST(UsmCalls, TellOfAllocationsAndRefuseBadOnes) {
  PointerRig rig(plain(1));
  const auto shared = EXTENSION(clSharedMemAllocINTEL);
  const auto free = EXTENSION(clMemFreeINTEL);
  const auto ask = EXTENSION(clGetMemAllocInfoINTEL);
  const std::array<cl_mem_properties_intel, 3> on_host{
      CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0};
  rig.allocate(1, PointerKind::shared);
  auto* bytes =
      static_cast<char*>(shared(rig.context, rig.all[0], on_host.data(), 100, 4096, Checked()));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(bytes) % 4096, 0U);
  const auto& context = rig.context;
  EXPECT_EQ(info<cl_uint>(ask, context, bytes + 99, CL_MEM_ALLOC_TYPE_INTEL),
            CL_MEM_TYPE_SHARED_INTEL);
  EXPECT_EQ(info<void*>(ask, context, bytes + 99, CL_MEM_ALLOC_BASE_PTR_INTEL), bytes);
  EXPECT_EQ(info<std::size_t>(ask, context, bytes, CL_MEM_ALLOC_SIZE_INTEL), 100U);
  EXPECT_EQ(info<cl_device_id>(ask, context, bytes, CL_MEM_ALLOC_DEVICE_INTEL), rig.all[0]);
  EXPECT_EQ(info<cl_bitfield>(ask, context, bytes, CL_MEM_ALLOC_FLAGS_INTEL), on_host[1]);
  EXPECT_EQ(info<cl_uint>(ask, context, bytes + 100, CL_MEM_ALLOC_TYPE_INTEL),
            CL_MEM_TYPE_UNKNOWN_INTEL);

  const auto device = EXTENSION(clDeviceMemAllocINTEL);
  EXPECT_CL(error_of(device, context, rig.all[0], on_host.data(), 1, 0), CL_INVALID_PROPERTY);
  EXPECT_CL(error_of(device, context, nullptr, nullptr, 1, 0), CL_INVALID_DEVICE);
  EXPECT_CL(error_of(device, context, rig.all[0], nullptr, 0, 0), CL_INVALID_BUFFER_SIZE);
  EXPECT_CL(error_of(device, context, rig.all[0], nullptr, SIZE_MAX, 0), CL_INVALID_BUFFER_SIZE);
  EXPECT_CL(error_of(device, context, rig.all[0], nullptr, 1, 3), CL_INVALID_VALUE);

  bytes[0] = 5;
  EXPECT_CL(free(context, bytes + 1), CL_INVALID_VALUE);
  EXPECT_EQ(bytes[0], 5);
  ok(free(context, bytes));
  EXPECT_CL(free(context, bytes), CL_INVALID_VALUE);
  ok(free(context, nullptr));

  cl_uint* hidden = rig.allocate(4, PointerKind::device);
  EXPECT_CL(error_of(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, hidden),
            CL_INVALID_HOST_PTR);
  rig.free(hidden);
  EXPECT_CL(clEnqueueSVMMemcpy(rig.queues[0], CL_TRUE, &bytes, hidden, 4, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
}

TEST(UsmCalls, ABlockingFreeWaitsForAKernelThatIsStillHeld) {
  PointerRig rig(plain(1));
  auto* words = try_allocate<cl_uint>(rig.context, rig.all[0], PointerKind::device, 1);
  const Kernel add = rig.kernel("add");
  set_pointer_args(add, words, cl_uint{1});
  const Event gate = make_user_event(rig.context);
  const Event ran = launch(rig.queues[0], add, {1}, {gate});
  auto freed = std::async([&] { return EXTENSION(clMemBlockingFreeINTEL)(rig.context, words); });
  EXPECT_EQ(freed.wait_for(100ms), std::future_status::timeout);
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ASSERT_EQ(freed.wait_for(patience), std::future_status::ready);
  EXPECT_CL(freed.get(), CL_SUCCESS);
  EXPECT_EQ(status_of(ran), CL_COMPLETE);
}

TEST(UsmMemory, GoesBackToBothSystemsAndComesBackAsZeros) {
  PointerRig rig(plain(1));
  constexpr std::size_t count = 16 * mebibyte / 4;
  const Kernel add = rig.kernel("add");
  std::set<cl_uint*> places;
  rig.run(0, add, count, rig.allocate(count), cl_uint{1});  // which has the kernel compiled
  rig.finish();
  const auto size_of = [](pid_t process) { return Footprint(process).kibibytes; };
  const pid_t worker = std::ranges::max(rig.cluster.node(0).workers(), {}, size_of);
  const auto resident = [&] { return size_of(::getpid()) + size_of(worker); };
  const long before = resident();
  for (int round = 0; round < 12; ++round) {
    cl_uint* words = rig.allocate(count, PointerKind::shared);
    places.insert(words);
    rig.run(0, add, count, words, cl_uint{1});
    rig.finish();
    ASSERT_EQ(std::count(words, words + count, 1U), count);
    rig.free(words);
  }
  EXPECT_LE(places.size(), 3U);
  rig.finish();
  EXPECT_TRUE(!memory_is_telling || eventually([&] { return resident() < before + 12'000; }));
}

}  // namespace
}  // namespace vcl::test
