#include <atomic>
#include <thread>

#include "tests/pointers/support.hpp"

namespace vcl::test {
namespace {

using Svm = OnEachKindOfNode;
INSTANTIATE_TEST_SUITE_P(On, Svm, kinds_of_node, by_kind_of_node);

TEST_P(Svm, KernelsSeeTheProgramsAddressesAnywhereInAnAllocation) {
  PointerRig rig(plain(1, node()));
  cl_uint* words = rig.upload(counting(100));
  const Memory address = make_buffer(rig.context, sizeof(void*));
  for (const std::size_t offset : {0, 1, 131, 400}) {
    const char* inside = reinterpret_cast<char*>(words) + offset;
    rig.run(0, rig.kernel("tell"), 1, inside, address);
    EXPECT_THAT(read<const void*>(rig.queues[0], address), ElementsAre(inside));
  }
  rig.run(0, rig.kernel("add"), 97, words + 3, cl_uint{10});
  rig.run(0, rig.kernel("add_before"), 3, words + 3, cl_uint{10});
  rig.run(0, rig.kernel("add_before"), 100, words + 100, cl_uint{5});
  EXPECT_EQ(rig.download(0, words, 100), counting(100, 15));
}

TEST_P(Svm, AKernelWalksAListThatTheHostBuiltWhetherOrNotItIsDeclared) {
  PointerRig rig({.nodes = {node(), {}}});
  const auto nodes = rig.make_list(20);
  const Kernel declared = rig.kernel("walk");
  list_pointers(declared, nodes);
  EXPECT_EQ(rig.walk(0, declared, nodes.front()), 210U);
  EXPECT_EQ(rig.walk(1, declared, nodes.front()), 230U);
  EXPECT_EQ(rig.walk(0, rig.kernel("walk"), nodes.front()), 250U);
  EXPECT_EQ(rig.walk(1, rig.kernel("walk"), nodes.front()), 270U);

  // The driver must not be left with a list of freed pointers.
  for (const void* each : nodes) rig.free(const_cast<void*>(each));
  EXPECT_EQ(rig.walk(0, declared, rig.make_list(1).front()), 1U);
  EXPECT_EQ(rig.faults(), "");
}

TEST_P(Svm, APointerInAStructThatIsPassedByValueWorks) {
  PointerRig rig(plain(1, node()));
  cl_uint* words = rig.upload(counting(8));
  const struct {
    cl_uint amount;
    cl_uint* target;
  } order{3, words};
  const Kernel obey = rig.kernel("obey");
  list_pointers(obey, {});
  rig.run(0, obey, 8, order);
  EXPECT_EQ(rig.download(0, words, 8), counting(8, 3));
}

TEST_P(Svm, MapsFillsCopiesAndBuffersAllNameTheSameBytes) {
  PointerRig rig(plain(1, node()));
  cl_command_queue queue = rig.queues[0];
  cl_uint* words = rig.allocate(64);
  ok(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, words, 256, 0, nullptr,
                     nullptr));
  std::iota(words, words + 64, 0U);
  const Memory copy = make_buffer(rig.context, 256);
  ok(clEnqueueWriteBuffer(queue, copy, CL_TRUE, 0, 256, words, 0, nullptr, nullptr));
  ok(clEnqueueSVMUnmap(queue, words, 0, nullptr, nullptr));
  EXPECT_EQ(read<cl_uint>(queue, copy), counting(64));

  const Memory over = make_buffer(rig.context, 128, CL_MEM_USE_HOST_PTR, words + 32);
  EXPECT_EQ(info<cl_bool>(clGetMemObjectInfo, over, CL_MEM_USES_SVM_POINTER), CL_TRUE);
  EXPECT_EQ(info<cl_mem>(clGetMemObjectInfo, over, CL_MEM_ASSOCIATED_MEMOBJECT), nullptr);
  EXPECT_EQ(info<void*>(clGetMemObjectInfo, over, CL_MEM_HOST_PTR), words + 32);
  EXPECT_CL(error_of(clCreateBuffer, rig.context, CL_MEM_USE_HOST_PTR, 132, words + 32),
            CL_INVALID_BUFFER_SIZE);
  rig.run(0, rig.kernel("add"), 32, over, cl_uint{100});
  const cl_uint seven = 7;
  ok(clEnqueueSVMMemFill(queue, words + 1, &seven, 4, 8, 0, nullptr, nullptr));
  rig.copy(0, words + 3, words + 63, 4);
  ok(clEnqueueReadBuffer(queue, copy, CL_FALSE, 40, 4, words + 4, 0, nullptr, nullptr));

  ok(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, words, 24, 0, nullptr, nullptr));
  EXPECT_THAT(Words(words, words + 6), ElementsAre(0, 7, 7, 163, 10, 5));
  ok(clEnqueueSVMUnmap(queue, words, 0, nullptr, nullptr));
  EXPECT_EQ(read<cl_uint>(queue, over), counting(32, 132));
}

TEST_P(Svm, AKernelOnOneHalfOfAnAllocationLeavesTheMappedHalfToTheProgram) {
  PointerRig rig(plain(1, node()));
  cl_command_queue queue = rig.queues[0];
  cl_uint* words = rig.upload(counting(64));
  ok(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, words, 128, 0, nullptr, nullptr));
  rig.run(0, rig.kernel("add"), 32, words + 32, cl_uint{7});
  ok(clFinish(queue));
  for (cl_uint& word : std::span(words, 32)) word += 7;
  // These bring the kernel's bytes to the host, with any others that it was taken to write.
  for (cl_uint i = 32; i < 36; ++i) EXPECT_EQ(rig.download(0, words + i, 1), Words{i + 7});
  const void* all = words;
  ok(clEnqueueSVMMigrateMem(queue, 1, &all, nullptr, CL_MIGRATE_MEM_OBJECT_HOST, 0, nullptr,
                            nullptr));
  ok(clFinish(queue));
  ok(clEnqueueSVMUnmap(queue, words, 0, nullptr, nullptr));
  rig.run(0, rig.kernel("add"), 64, words, cl_uint{1});
  EXPECT_EQ(rig.download(0, words, 64), counting(64, 8));
}

TEST_P(Svm, MemoryThatIsFreedUnderACommandLastsUntilThatEnds) {
  PointerRig rig(plain(1, node()));
  cl_uint* first = rig.upload(counting(1024));
  const Event gate = make_user_event(rig.context);
  Words copied(1024);
  ok(clEnqueueSVMMemcpy(rig.queues[0], CL_FALSE, copied.data(), first, 4096, 1, gate.list(),
                        nullptr));
  rig.free(first);

  cl_uint* second = rig.allocate(1024);
  EXPECT_NE(second, first);
  clSVMFree(rig.context, first);  // for the second time
  clSVMFree(rig.context, second + 1);
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  rig.copy(0, second, counting(1024, 5).data(), 4096);
  EXPECT_EQ(rig.download(0, second, 1024), counting(1024, 5));
  EXPECT_EQ(copied, counting(1024));
}

TEST(SvmFree, ComesInItsQueuesOrderAndItsEventFollowsTheProgramsFunction) {
  PointerRig rig(plain(1));
  cl_command_queue queue = rig.queues[0];
  const Queue other = make_queue(rig.context, rig.all[0]);
  void* memory = clSVMAlloc(rig.context, 0, 64, 0);
  const auto is_there = [&] {
    return clEnqueueSVMMemFill(other, memory, "x", 1, 64, 0, nullptr, nullptr) == CL_SUCCESS;
  };
  const Event gate = make_user_event(rig.context);
  ok(clEnqueueSVMFree(queue, 1, &memory, nullptr, nullptr, 1, gate.list(), nullptr));
  EXPECT_CL(clEnqueueSVMFree(queue, 1, &memory, nullptr, nullptr, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
  EXPECT_TRUE(is_there());
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ok(clFinish(queue));
  EXPECT_FALSE(is_there());

  std::atomic<void*> given = nullptr;
  const auto take = [](cl_command_queue, cl_uint, void** pointers, void* data) {
    std::this_thread::sleep_for(20ms);
    *static_cast<std::atomic<void*>*>(data) = pointers[0];
  };
  ok(clEnqueueSVMFree(queue, 1, &memory, take, &given, 0, nullptr, nullptr));
  ok(clFinish(queue));
  EXPECT_EQ(given, memory);
}

TEST(SvmTraffic, LaunchesAndAllocationsOnCpusCostNoRoundTrip) {
  PointerRig rig(counted(1, {}, {.delay = 20ms}), no_heartbeats);
  cl_uint* words = rig.upload(Words(mebibyte / 4));
  const Kernel add = rig.kernel("add");
  rig.run(0, add, 1, words, cl_uint{0});
  rig.finish();

  const cl_ulong trips = rig.traffic(0).round_trips;
  const Rig::Bytes moved = rig.bytes_moved([&] {
    for (cl_uint i = 0; i < 1000; ++i) {
      rig.allocate(1024);
      set_pointer_args(add, words + (i % 10), cl_uint{1});
      ok(clEnqueueTask(rig.queues[0], add, 0, nullptr, nullptr));
    }
  });
  EXPECT_EQ(rig.traffic(0).round_trips - trips, 1U);  // the finish
  EXPECT_LT(moved.client, mebibyte / 4);
  EXPECT_THAT(rig.download(0, words, 10), Each(100U));
}

TEST(SvmTraffic, GoesFromNodeToNodeAndOnlyForWhatAKernelCanReach) {
  PointerRig rig(counted(2));
  constexpr std::size_t count = mebibyte / 4;
  const std::array own{rig.upload(counting(count), PointerKind::coarse, 0),
                       rig.upload(counting(count), PointerKind::coarse, 1)};
  const Kernel add = rig.kernel("add");
  const Rig::Bytes apart = rig.bytes_moved([&] {
    for (std::size_t i = 0; i < 10; ++i) rig.run(i % 2, add, count, own[i % 2], cl_uint{1});
  });
  EXPECT_LT(apart.client + apart.peers, mebibyte / 16);

  const Rig::Bytes hop = rig.bytes_moved([&] {
    const void* pointer = own[0];
    ok(clEnqueueSVMMigrateMem(rig.queues[1], 1, &pointer, nullptr, 0, 0, nullptr, nullptr));
  });
  EXPECT_NEAR(hop.peers, mebibyte, mebibyte / 16.0);
  EXPECT_LT(hop.client, mebibyte / 16);
  EXPECT_LT(rig.bytes_moved([&] { rig.run(1, add, count, own[0], cl_uint{1}); }).peers, 4096U);
  EXPECT_EQ(rig.download(0, own[0], count), counting(count, 6));
}

TEST_P(Svm, ACommandBufferReachesAllocationsAndHostMemoryAsTheyAreAtEachRun) {
  PointerRig rig(plain(1, node()));
  cl_command_queue queue = rig.queues[0];
  const auto call = []<class... Arguments>(const char* name, Arguments... arguments) {
    ok(extension<cl_int (*)(Arguments...)>(name)(arguments...));
  };
  using Create = void* (*)(cl_uint, const cl_command_queue*, const cl_properties*, cl_int*);
  void* commands = extension<Create>("clCreateCommandBufferKHR")(1, &queue, nullptr, Checked());
  const auto record = [&](const char* name, auto... arguments) {
    call(name, commands, nullptr, nullptr, arguments..., cl_uint{0}, nullptr, nullptr, nullptr);
  };

  auto* head = rig.allocate<ListNode>(1);
  cl_uint* sum = rig.allocate(1);
  ListNode input{};
  cl_uint output = 0;
  const cl_uint start = 1000;
  const std::size_t one = 1;
  const Kernel walk = rig.kernel("walk");
  set_pointer_args(walk, head, sum);
  record("clCommandSVMMemcpyKHR", head, &input, sizeof input);
  record("clCommandSVMMemFillKHR", sum, &start, sizeof start, sizeof start);
  record("clCommandNDRangeKernelKHR", walk.get(), cl_uint{1}, nullptr, &one, nullptr);
  record("clCommandSVMMemcpyKHR", &output, sum, sizeof output);
  call("clFinalizeCommandBufferKHR", commands);

  for (const cl_uint length : {3, 4}) {
    input = {static_cast<ListNode*>(const_cast<void*>(rig.make_list(length).front())), 100};
    call("clEnqueueCommandBufferKHR", cl_uint{0}, nullptr, commands, cl_uint{0}, nullptr, nullptr);
    ok(clFinish(queue));
    EXPECT_EQ(output, 1100 + (length * (length + 1) / 2));
  }
  call("clReleaseCommandBufferKHR", commands);
}

}  // namespace
}  // namespace vcl::test
