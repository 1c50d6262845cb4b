// Programs whose planning is hard to keep linear. Each ends by checking its result. Prints this
// process's CPU seconds, the seconds that passed, and the KiB of heap that the work has left.
//
//   bench-planning CASE COUNT
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#undef CL_TARGET_OPENCL_VERSION
#include <malloc.h>

#include <CL/opencl.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <map>
#include <numeric>
#include <random>
#include <ranges>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Words = std::vector<cl_uint>;

constexpr std::size_t slot_words = 256;  // enough for any alignment of sub-buffers
constexpr std::size_t slot_bytes = slot_words * sizeof(cl_uint);
constexpr std::size_t write_words = 16;

void expect(bool holds) {
  if (!holds) throw std::runtime_error("a buffer holds the wrong values");
}

class Rig {
 public:
  Rig() {
    for (const cl::Device& device : context.getInfo<CL_CONTEXT_DEVICES>()) {
      queues.emplace_back(context, device);
      tick(cl::Buffer(context, CL_MEM_READ_WRITE, slot_bytes), queues.back());
      queues.back().finish();
    }
  }

  cl::Buffer holding(Words& words) const {
    return {context, CL_MEM_COPY_HOST_PTR, words.size() * sizeof(cl_uint), words.data()};
  }
  void tick(const cl::Buffer& buffer, const cl::CommandQueue& queue, cl::Event* event = nullptr) {
    tick_.setArg(0, buffer);
    queue.enqueueNDRangeKernel(tick_, cl::NullRange, 1, 1, nullptr, event);
  }
  void expect_words(const cl::Buffer& buffer, const Words& expected) const {
    Words words(expected.size());
    queues[0].enqueueReadBuffer(buffer, CL_TRUE, 0, words.size() * sizeof(cl_uint), words.data());
    expect(words == expected);
  }

  void time(const auto& work) const {
    const std::size_t heap = heap_bytes();
    const std::clock_t cpu = std::clock();
    const auto start = std::chrono::steady_clock::now();
    work();
    for (const cl::CommandQueue& queue : queues) queue.finish();
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
    std::printf("%.4f %.4f %zu\n", static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC,
                wall.count(), (std::max(heap, heap_bytes()) - heap) >> 10);
  }

  const cl::Context context{all_devices()};
  std::vector<cl::CommandQueue> queues;

 private:
  static std::vector<cl::Device> all_devices() {
    std::vector<cl::Device> devices;
    cl::Platform::get().getDevices(CL_DEVICE_TYPE_ALL, &devices);
    return devices;
  }
  static std::size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

  cl::Kernel tick_{cl::Program(context, "kernel void tick(global uint* n) { ++*n; }", true),
                   "tick"};
};

void sub_buffers(Rig& rig, std::size_t count) {
  Words words(count * slot_words);
  cl::Buffer pool = rig.holding(words);
  rig.time([&] {
    for (std::size_t slot = 0; slot < count; ++slot) {
      const cl_buffer_region region{slot * slot_bytes, slot_bytes};
      rig.tick(pool.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region), rig.queues[0]);
      words[slot * slot_words] = 1;
    }
  });
  rig.expect_words(pool, words);
}

void write_at(Rig& rig, Words& words, const std::vector<std::size_t>& places) {
  const cl::Buffer buffer = rig.holding(words);
  std::iota(words.begin(), words.end(), 1);
  rig.time([&] {
    for (const std::size_t at : places) {
      rig.queues[0].enqueueWriteBuffer(buffer, CL_FALSE, at * sizeof(cl_uint),
                                       write_words * sizeof(cl_uint), &words[at]);
    }
  });
  Words expected(words.size());
  for (const std::size_t at : places) std::copy_n(&words[at], write_words, &expected[at]);
  rig.expect_words(buffer, expected);
}

void random_writes(Rig& rig, std::size_t count) {
  Words words(count * write_words * 16);
  std::vector<std::size_t> places(count);
  std::mt19937 random(1);  // NOLINT(cert-msc*): every run is to be the same
  for (std::size_t& at : places) at = random() % (count * 16) * write_words;
  write_at(rig, words, places);
}

void adjacent_writes(Rig& rig, std::size_t count) {
  Words words((count + 1) * write_words);
  std::vector<std::size_t> places(count);
  for (std::size_t index = 0; index < count; ++index) places[index] = index * write_words;
  write_at(rig, words, places);
}

/// The caller limits the device's memory to half of these buffers.
void evictions(Rig& rig, std::size_t count) {
  Words words(slot_words);
  std::vector<cl::Buffer> buffers(count);
  for (cl::Buffer& buffer : buffers) buffer = rig.holding(words);
  rig.time([&] {
    for (words[0] = 0; words[0] < 2; ++words[0]) {
      for (const cl::Buffer& buffer : buffers) rig.tick(buffer, rig.queues[0]);
    }
  });
  rig.expect_words(buffers.front(), words);
  rig.expect_words(buffers.back(), words);
}

/// A user event keeps them all pending.
void polls(Rig& rig, std::size_t count) {
  Words words(1);
  const cl::Buffer buffer = rig.holding(words);
  std::vector<cl::Event> events(count);
  rig.time([&] {
    cl::UserEvent start(rig.context);
    const std::vector<cl::Event> wait_list{start};
    rig.queues[0].enqueueBarrierWithWaitList(&wait_list);
    for (cl::Event& event : events) rig.tick(buffer, rig.queues[0], &event);
    for (const cl::Event& event : std::views::reverse(events)) {
      expect(event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE);
    }
    start.setStatus(CL_COMPLETE);
  });
  rig.expect_words(buffer, {static_cast<cl_uint>(count)});
}

void maps(Rig& rig, std::size_t count) {
  Words words(count * write_words);
  const cl::Buffer buffer = rig.holding(words);
  std::vector<cl_uint*> mapped(count);
  rig.time([&] {
    for (std::size_t index = 0; index < count; ++index) {
      mapped[index] = static_cast<cl_uint*>(rig.queues[0].enqueueMapBuffer(
          buffer, CL_TRUE, CL_MAP_WRITE, index * write_words * sizeof(cl_uint), sizeof(cl_uint)));
      *mapped[index] = words[index * write_words] = 1;
    }
    for (cl_uint* each : mapped) rig.queues[0].enqueueUnmapMemObject(buffer, each);
  });
  rig.expect_words(buffer, words);
}

/// Every other column of a matrix of 1,000 rows.
void columns(Rig& rig, std::size_t count) {
  constexpr std::size_t rows = 1000;
  const std::size_t pitch = 2 * count * sizeof(cl_uint);
  Words words(2 * count * rows);
  const cl::Buffer matrix = rig.holding(words);
  for (std::size_t at = 0; at < words.size(); at += 2) words[at] = at;
  rig.time([&] {
    for (std::size_t column = 0; column < count; ++column) {
      const std::array<std::size_t, 3> origin{2 * column * sizeof(cl_uint), 0, 0};
      rig.queues[0].enqueueWriteBufferRect(matrix, CL_FALSE, origin, origin,
                                           {sizeof(cl_uint), rows, 1}, pitch, 0, pitch, 0,
                                           words.data());
    }
  });
  rig.expect_words(matrix, words);
}

/// One byte in each row of a matrix that lies on another node.
void rows(Rig& rig, std::size_t count) {
  constexpr std::size_t row_words = 4;
  Words words(count * row_words);
  const cl::Buffer matrix = rig.holding(words);
  rig.tick(matrix, rig.queues.at(1));
  rig.queues[1].finish();
  const std::vector<cl_uchar> ones(count, 1);
  rig.time([&] {
    rig.queues[0].enqueueWriteBufferRect(matrix, CL_FALSE, {}, {}, {1, count, 1},
                                         row_words * sizeof(cl_uint), 0, 1, 0, ones.data());
    rig.tick(matrix, rig.queues[0]);
  });
  for (std::size_t row = 0; row < count; ++row) words[row * row_words] = row == 0 ? 2 : 1;
  rig.expect_words(matrix, words);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(Rig&, std::size_t)> cases{
      {"sub_buffers", sub_buffers},
      {"random_writes", random_writes},
      {"adjacent_writes", adjacent_writes},
      {"evictions", evictions},
      {"polls", polls},
      {"maps", maps},
      {"columns", columns},
      {"rows", rows}};
  if (argc != 3 || !cases.contains(argv[1])) {
    throw std::invalid_argument("usage: bench-planning CASE COUNT");
  }
  Rig rig;
  cases.at(argv[1])(rig, std::stoul(argv[2]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
