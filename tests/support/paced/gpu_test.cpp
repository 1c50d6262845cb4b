// The discrete GPU used directly, to show that each switch does what the tests of VCL count on.
#include <CL/cl_ext.h>
#include <gmock/gmock.h>

#include "tests/support/cluster.hpp"
#include "tests/support/opencl.hpp"

namespace vcl::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;

class PacedGpu : public testing::Test {
 protected:
  void open(const std::string& quirks, const Environment& more = {}) {
    const NodeSpec node =
        gpu_node(merged({{"PACED_QUIRKS", quirks}, {"PACED_CONTROL", control_.path()}}, more));
    export_environment(merged(driver_environment(node.drivers, control_), node.environment));
    context_ = make_context({devices().at(0)});
    queue_ = make_queue(context_, devices().at(0), CL_QUEUE_PROFILING_ENABLE);
    program_ = build_program(context_, "kernel void add(global int* p) { ++p[0]; }");
    add_ = make_kernel(program_, "add");
  }

  cl_int try_write(cl_mem buffer, cl_event* event = nullptr) const {
    static constexpr int seven = 7;
    return clEnqueueWriteBuffer(queue_, buffer, CL_TRUE, 0, 4, &seven, 0, nullptr, event);
  }

  Scratch control_;
  Context context_;
  Queue queue_;
  Program program_;
  Kernel add_;
};

TEST_F(PacedGpu, CannotReachTheHostsMemory) {
  open("");
  int word = 1;
  const Memory buffer = make_buffer(context_, 4, CL_MEM_USE_HOST_PTR, &word);
  set_args(add_, buffer);
  launch(queue_, add_, {1});
  ok(clFinish(queue_));
  EXPECT_EQ(word, 1);
  clEnqueueMapBuffer(queue_, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, nullptr, nullptr, Checked());
  EXPECT_EQ(word, 2);
}

TEST_F(PacedGpu, CopiesCostForEachCallAndByteAndTwiceAsMuchFromPageableMemory) {
  open("", {{"PACED_COPY_NS_PER_CALL", "1000"}, {"PACED_COPY_NS_PER_BYTE", "3"}});
  const Memory buffer = make_buffer(context_, 1000);
  const Memory pinned = make_buffer(context_, 1000, CL_MEM_ALLOC_HOST_PTR);
  const auto time_from = [&](const void* host) {
    Event event;
    ok(clEnqueueWriteBuffer(queue_, buffer, CL_TRUE, 0, 1000, host, 0, nullptr, event.out()));
    return info<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END) -
           info<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START);
  };
  EXPECT_EQ(time_from(clEnqueueMapBuffer(queue_, pinned, CL_TRUE, CL_MAP_WRITE, 0, 1000, 0, nullptr,
                                         nullptr, Checked())),
            4000U);
  EXPECT_EQ(time_from(std::vector<char>(1000).data()), 7000U);
}

TEST_F(PacedGpu, TakesMemoryAtFirstUseAndDoesNotClearIt) {
  open("lazy_memory dirty_memory", {{"PACED_MEMORY", "8192"}, {"PACED_MEMORY_TAKEN", "4096"}});
  Memory first = make_buffer(context_, 4096);
  const Memory second = make_buffer(context_, 4096);
  EXPECT_THAT(read<std::uint8_t>(queue_, first), Each(0xA5));
  EXPECT_CL(try_write(second), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  first = Memory();
  EXPECT_CL(try_write(second), CL_SUCCESS);
}

TEST_F(PacedGpu, StartsNothingBeforeAFlush) {
  open("needs_flush");
  const Memory buffer = make_buffer(context_, 4);
  set_args(add_, buffer);
  const Event event = launch(queue_, add_, {1});
  EXPECT_FALSE(eventually([&] { return status_of(event) == CL_COMPLETE; }, 500ms));
  ok(clFlush(queue_));
  EXPECT_TRUE(eventually([&] { return status_of(event) == CL_COMPLETE; }));
}

TEST_F(PacedGpu, TellsOfAFailureOnlyInItsEventAndThenFailsForGood) {
  open("silent_failures sticky_errors");
  const Memory buffer = make_buffer(context_, 4);
  control_.write("fail-write", "");
  for (int turn = 0; turn < 2; ++turn) {
    Event event;
    EXPECT_CL(try_write(buffer, event.out()), CL_SUCCESS);
    EXPECT_CL(clFinish(queue_), CL_SUCCESS);
    EXPECT_CL(status_of(event), CL_OUT_OF_RESOURCES);
  }
}

TEST_F(PacedGpu, FailsAWriteOfABufferWhoseSubBufferIsInUse) {
  open("sub_buffer_races needs_flush");
  const Memory whole = make_buffer(context_, 4096);
  const Memory part = make_sub_buffer(whole, 2048, 2048);
  const Queue other = make_queue(context_, devices().at(0));
  set_args(add_, part);
  launch(other, add_, {1});
  EXPECT_CL(try_write(whole), CL_OUT_OF_RESOURCES);
  ok(clFinish(other));
  EXPECT_CL(try_write(whole), CL_SUCCESS);
}

TEST_F(PacedGpu, AllowsOneContextAndChargesForIt) {
  open("exclusive costly_context version_2", {{"PACED_MEMORY", "16777216"}});
  cl_device_id device = devices().at(0);
  EXPECT_CL(error_of(clCreateContext, nullptr, 1, &device, nullptr, nullptr),
            CL_DEVICE_NOT_AVAILABLE);
  EXPECT_EQ(info_list<std::size_t>(clGetDeviceInfo, device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD).at(0),
            8192U);
}

}  // namespace
}  // namespace vcl::test
