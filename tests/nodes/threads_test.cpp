// A worker's threads under many busy queues.
#include <filesystem>
#include <thread>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

constexpr const char* counting_source = R"(
    kernel void count(global uint* p, uint n, uint rounds) {
      for (volatile uint i = 0; i < rounds; ++i) {}
      if (get_global_id(0) == 0) p[0] += n;
    })";

/// A kernel takes a millisecond for each work-item.
NodeSpec slow_node() { return {{paced_driver()}, {{"PACED_NS_PER_ITEM", "1000000"}}}; }

/// A queue and a counter for each of many chains of kernels on the first device.
struct Chains {
  Chains(Rig& rig, std::size_t count, std::size_t bytes = 4096)
      : program(build_program(rig.context, counting_source)),
        kernel(make_kernel(program, "count")) {
    for (std::size_t i = 0; i < count; ++i) {
      queues.push_back(make_queue(rig.context, rig.all[0]));
      counters.push_back(rig.counter(bytes));
    }
  }

  /// Adds its own number to each counter, and returns the kernels' events.
  std::vector<Event> start(std::size_t items, cl_uint rounds = 0) {
    std::vector<Event> events;
    for (cl_uint i = 0; i < queues.size(); ++i) {
      set_args(kernel, counters[i], i, rounds);
      events.push_back(launch(queues[i], kernel, {items}));
      ok(clFlush(queues[i]));
    }
    return events;
  }

  void expect_counts(cl_uint kernels) const {
    for (cl_uint i = 0; i < queues.size(); ++i) {
      ASSERT_EQ(read<cl_uint>(queues[i], counters[i])[0], kernels * i) << "queue " << i;
    }
  }

  Program program;
  Kernel kernel;
  std::vector<Queue> queues;
  std::vector<Memory> counters;
};

/// The most that one of the node's workers has. A worker never ends a thread.
std::ptrdiff_t most_threads(const Node& node) {
  std::ptrdiff_t most = 0;
  for (const pid_t worker : node.workers()) {
    std::error_code gone;  // a spare may be replaced
    const std::filesystem::directory_iterator tasks("/proc/" + std::to_string(worker) + "/task",
                                                    gone);
    most = std::max(most, std::distance(tasks, {}));
  }
  return most;
}

void expect_few_threads_for_1000_queues(const NodeSpec& spec, std::size_t items, cl_uint rounds) {
  Rig rig(plain(1, spec));
  Chains chains(rig, 1000);
  const std::ptrdiff_t before = most_threads(rig.cluster.node(0));  // the driver's own, mostly
  ASSERT_GT(before, 1);
  chains.start(1);  // brings the counters to the device, so that the next kernels are all ready
  chains.expect_counts(1);
  chains.start(items, rounds);
  chains.expect_counts(2);
  const std::ptrdiff_t after = most_threads(rig.cluster.node(0));
  std::cout << "threads: " << before << " before, and " << after << " after\n";
  EXPECT_LE(after, before + 32);
}

TEST(WorkerThreads, AreFewWhile1000QueuesWaitForADevice) {
  expect_few_threads_for_1000_queues(slow_node(), 2, 0);
}

TEST(WorkerThreads, AreFewWhile1000QueuesWaitForADriverThatRunsKernelsInItsFlush) {
  expect_few_threads_for_1000_queues({{oclgrind()}}, 1, 4000);
}

TEST(WorkerThreads, AreNotAllTakenByQueuesBehindALongKernel) {
  Rig rig(plain(1, slow_node()));
  Chains chains(rig, 100);
  const std::vector<Event> long_kernels = chains.start(1'000'000);
  const Memory counter = rig.counter();
  for (cl_uint word = 1; word <= 20; ++word) {
    ok(clEnqueueFillBuffer(rig.queues[0], counter, &word, sizeof word, 0, 4096, 0, nullptr,
                           nullptr));
    ASSERT_EQ(rig.first_word(0, counter), word);
  }
  EXPECT_GT(status_of(long_kernels.front()), CL_COMPLETE);
}

TEST(WorkerThreads, KeepEveryByteWhenManyQueuesRunOutOfDeviceMemoryAtOnce) {
  Rig rig(plain(1, gpu_node({{"PACED_MEMORY", std::to_string(256 * mebibyte)},
                             {"PACED_MEMORY_TAKEN", std::to_string(232 * mebibyte)},
                             {"VCL_LOG", "info"}})));
  Chains chains(rig, 48, mebibyte);
  for (int i = 0; i < 4; ++i) chains.start(1);
  chains.expect_counts(4);
  EXPECT_THAT(rig.cluster.node(0).log(), HasSubstr("the driver is out of memory"));
}

}  // namespace
}  // namespace vcl::test
