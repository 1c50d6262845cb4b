// Times the OpenCL calls whose cost a remote platform changes, on the first platform that the
// loader offers. Each benchmark ends by checking that its work was done.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#undef CL_TARGET_OPENCL_VERSION
#include <benchmark/benchmark.h>

#include <CL/opencl.hpp>
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Words = std::vector<cl_uint>;

constexpr std::int64_t small = 4 << 10;
constexpr std::int64_t large = 64 << 20;
constexpr int stream_length = 1000;

// Bytes that no link can compress. The first word counts launches.
Words incompressible(std::size_t bytes) {
  Words words(bytes / sizeof(cl_uint));
  std::generate(words.begin() + 1, words.end(), std::mt19937(std::random_device()()));
  return words;
}

void expect(bool holds) {
  if (!holds) throw std::runtime_error("a buffer holds the wrong values");
}

// The platform's first few devices, with a kernel that adds one to a buffer's first word.
class Rig {
 public:
  explicit Rig(std::size_t device_count = 1) {
    std::vector<cl::Device> devices;
    cl::Platform::get().getDevices(CL_DEVICE_TYPE_ALL, &devices);
    if (devices.size() < device_count) {
      throw std::runtime_error("the platform has no " + std::to_string(device_count) + " devices");
    }
    devices.resize(device_count);
    context_ = cl::Context(devices);
    for (const cl::Device& device : devices) queues.emplace_back(context_, device);
    const cl::Program program(context_, "kernel void tick(global uint* count) { ++*count; }", true);
    tick_ = cl::Kernel(program, "tick");
  }

  cl::Buffer upload(const Words& words, std::size_t device = 0) {
    cl::Buffer buffer(context_, CL_MEM_READ_WRITE, words.size() * sizeof(cl_uint));
    write(buffer, words, device);
    return buffer;
  }

  void write(const cl::Buffer& buffer, const Words& words, std::size_t device = 0) {
    queues[device].enqueueWriteBuffer(buffer, CL_TRUE, 0, words.size() * sizeof(cl_uint),
                                      words.data());
  }

  Words& read(const cl::Buffer& buffer, Words& words, std::size_t device = 0) {
    queues[device].enqueueReadBuffer(buffer, CL_TRUE, 0, words.size() * sizeof(cl_uint),
                                     words.data());
    return words;
  }

  void tick(const cl::Buffer& buffer, std::size_t device = 0,
            const std::vector<cl::Event>* after = nullptr, cl::Event* done = nullptr) {
    tick_.setArg(0, buffer);
    queues[device].enqueueNDRangeKernel(tick_, cl::NullRange, {1}, {1}, after, done);
  }

  /// A buffer on which the kernel has run once, so that nothing is left to build or to move.
  cl::Buffer warm(const Words& words, std::size_t device = 0) {
    cl::Buffer buffer = upload(words, device);
    tick(buffer, device);
    queues[device].finish();
    return buffer;
  }

  /// Checks that `buffer` is `words` after that many ticks.
  void verify(const cl::Buffer& buffer, Words words, std::int64_t ticks, std::size_t device = 0) {
    Words found(words.size());
    words[0] += ticks;
    expect(read(buffer, found, device) == words);
  }

  const cl::Context& context() const { return context_; }

  std::vector<cl::CommandQueue> queues;

 private:
  cl::Context context_;
  cl::Kernel tick_;
};

// Meaningful only as the first thing that a process does.
void first_result(benchmark::State& state) {
  const Words words = incompressible(small);
  std::optional<Rig> rig;  // closing it is not timed
  while (state.KeepRunning()) {
    const cl::Buffer buffer = rig.emplace().upload(words);
    rig->tick(buffer);
    rig->verify(buffer, words, 1);
  }
}
BENCHMARK(first_result)->Iterations(1)->UseRealTime();

// The paper's Table I. Arguments: bytes in each buffer, and devices, which share the launches.
void launch_stream(benchmark::State& state) {
  const Words words = incompressible(state.range(0));
  const std::size_t devices = state.range(1);
  const int each = stream_length / static_cast<int>(devices);
  Rig rig(devices);
  std::vector<cl::Buffer> buffers(devices);
  for (std::size_t d = 0; d < devices; ++d) buffers[d] = rig.warm(words, d);
  while (state.KeepRunningBatch(each * state.range(1))) {
    for (int i = 0; i < each; ++i) {
      for (std::size_t d = 0; d < devices; ++d) rig.tick(buffers[d], d);
    }
    for (const cl::CommandQueue& queue : rig.queues) queue.flush();
    for (const cl::CommandQueue& queue : rig.queues) queue.finish();
  }
  for (std::size_t d = 0; d < devices; ++d) {
    rig.verify(buffers[d], words, 1 + state.iterations() / state.range(1), d);
  }
}
BENCHMARK(launch_stream)
    ->ArgsProduct({benchmark::CreateRange(small, 512 << 20, 4), {1}})
    ->ArgsProduct({{small}, {2, 3, 4}})
    ->Iterations(10L * stream_length)
    ->UseRealTime();

void launch_wait(benchmark::State& state) {
  const Words words = incompressible(small);
  Rig rig;
  const cl::Buffer buffer = rig.warm(words);
  while (state.KeepRunning()) {
    rig.tick(buffer);
    rig.queues[0].finish();
  }
  rig.verify(buffer, words, 1 + state.iterations());
}
BENCHMARK(launch_wait)->Iterations(3000)->UseRealTime();

// The count of iterations is left open, since platforms differ a thousandfold here.
void small_job(benchmark::State& state) {
  Words words = incompressible(small);
  Rig rig;
  rig.warm(words);
  while (state.KeepRunning()) {
    const cl::Buffer buffer = rig.upload(words);
    rig.tick(buffer);
    rig.read(buffer, words);
  }
  expect(words[0] == state.iterations());
}
BENCHMARK(small_job)->MinTime(0.1)->UseRealTime();

// A slow ramp with noise in its lowest bits, like many a measurement. LZ4 about halves it.
Words smooth(std::size_t bytes) {
  Words words = incompressible(bytes);
  for (cl_uint i = 0; cl_uint & word : words) word = (i++ >> 8 << 8) + word % 4;
  return words;
}

void write(benchmark::State& state, Words (*make)(std::size_t)) {
  Words words = make(large);
  Rig rig;
  const cl::Buffer buffer = rig.warm(words);
  while (state.KeepRunning()) {
    ++words.back();
    rig.write(buffer, words);
    rig.tick(buffer);
    rig.queues[0].finish();
  }
  rig.verify(buffer, words, 1);
}
BENCHMARK_CAPTURE(write, , incompressible)->Name("write_64m")->Iterations(5)->UseRealTime();
BENCHMARK_CAPTURE(write, , smooth)->Name("write_smooth_64m")->Iterations(5)->UseRealTime();

// The first bulk on its route, so it includes finding how many connections that needs.
void first_write_256m(benchmark::State& state) {
  const Words words = incompressible(4 * large);
  Rig rig;
  std::ignore = rig.warm(incompressible(small));
  const cl::Buffer buffer(rig.context(), CL_MEM_READ_WRITE, 4 * large);
  while (state.KeepRunning()) {
    rig.write(buffer, words);
    rig.tick(buffer);
    rig.queues[0].finish();
  }
  Words first(2);
  expect(rig.read(buffer, first) == Words{words[0] + 1, words[1]});
}
BENCHMARK(first_write_256m)->Iterations(1)->UseRealTime();

// The time is that of the slowest launch and finish while another queue writes 256 MiB.
void launch_beside_write(benchmark::State& state) {
  const Words words = incompressible(4 * large);
  Rig rig;
  const cl::Buffer counter = rig.warm(incompressible(small));
  const cl::CommandQueue other(rig.context());
  const cl::Buffer buffer(rig.context(), CL_MEM_READ_WRITE, 4 * large);
  std::int64_t ticks = 1;
  while (state.KeepRunning()) {
    cl::Event written;
    other.enqueueWriteBuffer(buffer, CL_FALSE, 0, 4 * large, words.data(), nullptr, &written);
    other.flush();
    std::chrono::duration<double> slowest{};
    for (; written.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE; ++ticks) {
      const auto start = std::chrono::steady_clock::now();
      rig.tick(counter);
      rig.queues[0].finish();
      slowest = std::max<decltype(slowest)>(slowest, std::chrono::steady_clock::now() - start);
    }
    state.SetIterationTime(slowest.count());
  }
  Words first(1);
  expect(rig.read(counter, first)[0] == ticks);
}
BENCHMARK(launch_beside_write)->Iterations(1)->UseManualTime();

// A buffer that starts on the host and is read by a kernel on every device. Argument: devices.
void broadcast(benchmark::State& state) {
  Words words = incompressible(large);
  Rig rig(state.range(0));
  const cl::Program program(
      rig.context(),
      "kernel void last(global const uint* all, global uint* one) { *one = all[(16 << 20) - 1]; }",
      true);
  cl::KernelFunctor<cl::Buffer, cl::Buffer> last(program, "last");
  std::vector<cl::Buffer> results(rig.queues.size());
  const auto read_everywhere = [&](const cl::Buffer& buffer) {
    for (std::size_t d = 0; d < results.size(); ++d) {
      results[d] = cl::Buffer(rig.context(), CL_MEM_READ_WRITE, sizeof(cl_uint));
      last({rig.queues[d], cl::NDRange(1)}, buffer, results[d]);
    }
    for (const cl::CommandQueue& queue : rig.queues) queue.finish();
  };
  read_everywhere(cl::Buffer(rig.context(), CL_MEM_READ_ONLY, large));  // builds, and moves nothing
  const cl::Buffer buffer(rig.context(), CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, large,
                          words.data());
  while (state.KeepRunning()) read_everywhere(buffer);
  for (std::size_t d = 0; d < results.size(); ++d) rig.verify(results[d], {words.back()}, 0, d);
}
BENCHMARK(broadcast)->Arg(1)->Arg(8)->Iterations(1)->UseRealTime();

void read_64m(benchmark::State& state) {
  Words words = incompressible(large);
  Words found(words.size());
  Rig rig;
  const cl::Buffer buffer = rig.warm(words);
  while (state.KeepRunning()) {
    rig.tick(buffer);
    rig.read(buffer, found);
  }
  words[0] += 1 + state.iterations();
  expect(found == words);
}
BENCHMARK(read_64m)->Iterations(5)->UseRealTime();

// Any of a write of 256 MiB, a kernel of 250,000 work-items and a read of 256 MiB, each on a queue
// of its own. Argument: which, as the bits 1, 2 and 4.
void together(benchmark::State& state) {
  const Words words = incompressible(4 * large);
  const std::size_t bytes = words.size() * sizeof(cl_uint);
  Words found(words.size());
  Rig rig;
  const cl::Buffer target = rig.warm(Words(words.size()));
  const cl::Buffer source = rig.upload(words);
  const cl::Kernel idle(cl::Program(rig.context(), "kernel void idle(void) {}", true), "idle");
  const cl::Device device = rig.queues[0].getInfo<CL_QUEUE_DEVICE>();
  while (rig.queues.size() < 3) rig.queues.emplace_back(rig.context(), device);
  const auto run = [&](std::int64_t which) {
    if ((which & 1) != 0)
      rig.queues[0].enqueueWriteBuffer(target, CL_FALSE, 0, bytes, words.data());
    if ((which & 2) != 0) rig.queues[1].enqueueNDRangeKernel(idle, cl::NullRange, {250'000});
    if ((which & 4) != 0) rig.queues[2].enqueueReadBuffer(source, CL_FALSE, 0, bytes, found.data());
    for (const cl::CommandQueue& queue : rig.queues) queue.flush();
    for (const cl::CommandQueue& queue : rig.queues) queue.finish();
  };
  run(7);
  while (state.KeepRunning()) run(state.range(0));
  expect(found == words);
  rig.verify(target, words, 0);
}
BENCHMARK(together)->Arg(1)->Arg(2)->Arg(4)->Arg(7)->Iterations(2)->UseRealTime();

// One step of a chain of launches that changes device at every step. Argument: the buffer's bytes.
void hop(benchmark::State& state) {
  const Words words = incompressible(state.range(0));
  Rig rig(2);
  const cl::Buffer buffer = rig.warm(words);
  const auto chain = [&](std::int64_t steps) {
    std::vector<cl::Event> previous;
    for (std::int64_t step = 1; step <= steps; ++step) {
      cl::Event done;
      rig.tick(buffer, step % 2, &previous, &done);
      previous = {done};
    }
    for (const cl::CommandQueue& queue : rig.queues) queue.flush();
    cl::Event::waitForEvents(previous);
  };
  chain(2);
  while (state.KeepRunningBatch(state.max_iterations)) chain(state.max_iterations);
  rig.verify(buffer, words, 3 + state.iterations());
}
BENCHMARK(hop)->Name("hop_4k")->Arg(small)->Iterations(1000)->UseRealTime();
BENCHMARK(hop)->Name("hop_64m")->Arg(large)->Iterations(6)->UseRealTime();

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 2;
} catch (const cl::Error& error) {
  std::fprintf(stderr, "bench-calls: %s failed with error %d\n", error.what(), error.err());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-calls: %s\n", error.what());
  return 1;
}
