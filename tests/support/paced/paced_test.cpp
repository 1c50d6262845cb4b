// Times here are lower bounds, orders and very loose upper bounds, which hold on a busy machine.
#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <thread>

#include "tests/support/cluster.hpp"
#include "tests/support/opencl.hpp"
#include "tests/support/paced/timetable.hpp"

namespace vcl::test {
namespace {

using namespace std::chrono_literals;
using paced::Clock;

constexpr std::size_t items = 100;
constexpr auto pace = 50'000us;  // of a launch of that many, on the first device

class Paced : public testing::Test {
 protected:
  void open(Environment settings = {}) {
    settings.emplace("PACED_NS_PER_ITEM", "500000, 125000");
    export_environment(merged(driver_environment({PACED_DRIVER}, scratch_), settings));
    context_ = make_context(devices());
    queue_ = queue_on(0);
    counts_ = make_buffer(context_, std::vector<int>(items));
    const char* source = "kernel void count(global int* n) { ++n[get_global_id(0)]; }";
    kernel_ = make_kernel(build_program(context_, source), "count");
    set_args(kernel_, counts_);
    start();
    ok(clFinish(queue_));  // PoCL compiles at the first launch
    began_ = Clock::now();
  }

  Queue queue_on(std::size_t device) const {
    return make_queue(context_, devices().at(device), CL_QUEUE_PROFILING_ENABLE);
  }
  Event start() const { return launch(queue_, kernel_, {items}); }
  Clock::duration elapsed() const { return Clock::now() - began_; }

  static std::chrono::nanoseconds time_of(const Event& event, cl_profiling_info name) {
    ok(clWaitForEvents(1, event.list()));
    return std::chrono::nanoseconds(info<cl_ulong>(clGetEventProfilingInfo, event.get(), name));
  }
  static auto start_of(const Event& event) { return time_of(event, CL_PROFILING_COMMAND_START); }
  static auto end_of(const Event& event) { return time_of(event, CL_PROFILING_COMMAND_END); }

  Scratch scratch_;
  Context context_;
  Queue queue_;
  Memory counts_;
  Kernel kernel_;
  Clock::time_point began_;
};

TEST_F(Paced, EveryWayToLearnOfCompletionKeepsThePace) {
  open();
  ok(clWaitForEvents(1, start().list()));
  EXPECT_GE(elapsed(), pace);

  start();
  ok(clFinish(queue_));
  EXPECT_GE(elapsed(), 2 * pace);

  const Event polled = start();
  ASSERT_TRUE(eventually([&] { return status_of(polled) == CL_COMPLETE; }));
  EXPECT_GE(elapsed(), 3 * pace);

  static std::atomic<bool> called;
  const auto note = [](cl_event, cl_int, void*) { called = true; };
  ok(clSetEventCallback(start(), CL_COMPLETE, note, nullptr));
  ASSERT_TRUE(eventually([] { return called.load(); }));
  EXPECT_GE(elapsed(), 4 * pace);

  start();
  EXPECT_THAT(read<int>(queue_, counts_), testing::Each(6));
  EXPECT_GE(elapsed(), 5 * pace);
}

TEST_F(Paced, ProfilingGivesEachDeviceItsOwnSpeed) {
  open();
  const Event slow = start();
  const Event fast = launch(queue_on(1), kernel_, {items}, {slow});
  EXPECT_EQ(end_of(slow) - start_of(slow), pace);
  EXPECT_EQ(end_of(fast) - start_of(fast), pace / 4);
  EXPECT_GE(start_of(fast), end_of(slow));
  EXPECT_LE(time_of(fast, CL_PROFILING_COMMAND_QUEUED), start_of(fast));
  EXPECT_EQ(info<cl_command_type>(clGetEventInfo, slow.get(), CL_EVENT_COMMAND_TYPE),
            CL_COMMAND_NDRANGE_KERNEL);
}

TEST_F(Paced, ADeviceRunsOneKernelAtATimeAcrossQueues) {
  open({{"PACED_SKIP", "1"}});
  const Queue other = queue_on(0);
  const Event a = start();
  const Event b = launch(other, kernel_, {items});
  EXPECT_GE(abs(start_of(a) - start_of(b)), pace);
}

TEST_F(Paced, AQueuedKernelDoesNotPayForALateEndOfTheOneBefore) {
  open({{"PACED_SKIP", "1"}, {"POCL_MAX_PTHREAD_COUNT", "1"}});
  const Event gate = make_user_event(context_);
  const Event first = launch(queue_, kernel_, {items}, {gate});
  const Event second = start();
  const Queue other = queue_on(0);
  const auto occupy_the_driver = [](void*) { std::this_thread::sleep_for(10 * pace); };
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ok(clEnqueueNativeKernel(other, occupy_the_driver, nullptr, 0, 0, nullptr, nullptr, 0, nullptr,
                           nullptr));
  EXPECT_GE(start_of(second), end_of(first));
  EXPECT_LT(start_of(second), end_of(first) + 8 * pace);
}

TEST_F(Paced, SkippedKernelsComputeNothingAndUseNoProcessor) {
  open({{"PACED_SKIP", "1"}});
  const std::clock_t before = std::clock();
  for (int i = 0; i < 4; ++i) start();
  EXPECT_THAT(read<int>(queue_, counts_), testing::Each(0));
  EXPECT_GE(elapsed(), 4 * pace);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
}

TEST_F(Paced, AnEventKeepsItsTimesWhileManyOthersComeAndGo) {
  open({{"PACED_SKIP", "1"}, {"PACED_NS_PER_ITEM", "0.5"}});
  const Event kept = start();
  for (int i = 0; i < 500; ++i) ok(clWaitForEvents(1, start().list()));
  EXPECT_EQ(end_of(kept) - start_of(kept), 50ns);
}

TEST_F(Paced, ItCanCallItselfAGpuAndHaveLittleMemory) {
  open({{"PACED_TYPE", "cpu,gpu"}, {"PACED_MEMORY", "4096"}});
  cl_device_id gpu = nullptr;
  ok(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 1, &gpu, nullptr));
  EXPECT_EQ(gpu, devices().at(1));
  EXPECT_EQ(info<std::string>(clGetDeviceInfo, gpu, CL_DEVICE_NAME), "paced GPU (125000 ns)");
  EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, gpu, CL_DEVICE_GLOBAL_MEM_SIZE), 4096);

  const auto error_for = [&](std::size_t bytes) {
    return error_of(clCreateBuffer, context_.get(), CL_MEM_READ_WRITE, bytes, nullptr);
  };
  EXPECT_CL(error_for(4097), CL_INVALID_BUFFER_SIZE);
  Memory held = make_buffer(context_, 4096);
  EXPECT_CL(error_for(4096), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  held = Memory();
  EXPECT_NO_THROW(make_buffer(context_, 4096));
}

TEST_F(Paced, ItWaitsForWhatAnotherProcessOfItsNodeHasBooked) {
  open({{"PACED_NODE_FILE", scratch_ / "node"}});
  const paced::Slot theirs = paced::Timetable(scratch_ / "node").book(0, Clock::now(), 4 * pace);
  ok(clWaitForEvents(1, start().list()));
  EXPECT_GE(Clock::now(), theirs.end + pace);
}

TEST_F(Paced, ABadSettingIsNamedAndLeavesNoPlatform) {
  testing::internal::CaptureStderr();
  EXPECT_ANY_THROW(open({{"PACED_NS_PER_ITEM", "fast"}}));
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("PACED_NS_PER_ITEM is 'fast'"));
}

}  // namespace
}  // namespace vcl::test
