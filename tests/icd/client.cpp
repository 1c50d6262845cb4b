// icd-client JOB: an ordinary OpenCL program that does one of the jobs below.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>

#include "tests/icd/sequences.hpp"
#include "tests/support/scratch.hpp"

namespace vcl::test {
namespace {

void print_nodes(const std::vector<cl_device_id>& list) {
  for (cl_device_id device : list) {
    std::cout << info<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_NODE_INDEX_VCL);
  }
  std::cout << '\n' << std::flush;
}

void hold() {
  std::cout << "holding\n" << std::flush;
  ::sleep(300);
}

/// Prints how many devices added to one counter, its threads, and the most round trips to a node.
void count() {
  Bench bench;
  const Memory counter = bench.counter();
  const Event last = bench.hop(counter, bench.all.size());
  ok(clWaitForEvents(1, last.list()));
  std::cout << bench.first_word(bench.all.size() - 1, counter) << " devices\n";
  const std::filesystem::directory_iterator tasks("/proc/self/task");
  cl_ulong round_trips = 0;
  for (std::size_t i = 0; i < bench.all.size(); ++i) {
    round_trips = std::max(round_trips, bench.traffic(i).round_trips);
  }
  std::cout << std::distance(tasks, {}) << " threads\n" << round_trips << " round trips\n";
}

void hop_64_mebibytes() {
  Bench bench;
  auto bytes = random_bytes(64 * mebibyte);
  bytes[0] = 0;
  const Memory buffer = make_buffer(bench.context, bytes);
  const Event last = bench.hop(buffer, 24);
  ok(clWaitForEvents(1, last.list()));

  // The check runs on a node, so that the buffer need not come back.
  const Program program = build_program(bench.context, R"(
      kernel void hash(global const uchar* p, uint n, global uint* out) {
        uint h = 0;
        for (uint i = 0; i < n; ++i) h = h * 31 + p[i];
        *out = h;
      })");
  const Kernel hash = make_kernel(program, "hash");
  const Memory result = bench.counter();
  set_args(hash, buffer, static_cast<cl_uint>(bytes.size()), result);
  launch(bench.queues[1], hash, {1});
  bytes[0] = 24;
  cl_uint expected = 0;
  for (const std::uint8_t byte : bytes) expected = expected * 31 + byte;
  std::cout << (bench.first_word(1, result) == expected ? "right\n" : "wrong\n");
}

void crash() {
  const Bench bench;
  const Kernel store = make_kernel(bench.program, "store");
  const Memory counter = bench.counter();
  set_args(store, counter, cl_ulong{8});
  launch(bench.queues[0], store, {1});
  std::cout << error_name(clFinish(bench.queues[0])) << '\n';
}

void spin_forever() {
  const Bench bench;
  const Kernel spin = make_kernel(bench.program, "spin");
  const Memory zero = bench.counter();
  set_args(spin, zero);
  launch(bench.queues[0], spin, {1});
  ok(clFlush(bench.queues[0]));
  hold();
}

void exchange_forever() {
  const Bench bench;
  const Kernel add = make_kernel(bench.program, "add");
  Group group(bench.queues);
  for (const cl_uint member : {0, 1}) {
    const Memory word = bench.counter();
    set_args(add, word, cl_uint{1});
    group.begin(member, CL_ULONG_MAX);
    group.send(member, 1 - member, word, bytes_at(0, 4));
    group.kernel(member, add);
    group.receive(member, 1 - member, word, bytes_at(4, 4));
    group.end(member);
  }
  group.run();
}

/// Leaves its context and buffer to the daemon.
void visit() {
  cl_device_id device = devices().front();
  cl_context context = make_context({device}).release();
  cl_mem buffer = make_buffer(context, mebibyte).release();
  const Queue queue = make_queue(context, device);
  write(queue, buffer, std::vector<char>(mebibyte));
  ok(clFinish(queue));
  print_nodes({device});
}

/// Four tasks with awkward names, each of which follows the last on the next device.
void chain_tasks() {
  Bench bench;
  const auto enter = extension<clEnterTaskVCL_fn>("clEnterTaskVCL");
  const Memory counter = bench.counter();
  for (cl_ulong task = 1; task <= 4; ++task) {
    const cl_ulong before = task - 1;
    const std::string name = "\"}]\\\n\x1b[2J\xff" + std::to_string(task);
    ok(enter(task, name.c_str(), task > 1 ? 1 : 0, task > 1 ? &before : nullptr));
    bench.add(task % 2, counter);
    ok(enter(0, nullptr, 0, nullptr));
    bench.finish();
  }
  std::cout << bench.first_word(0, counter) << '\n';
}

void chatter() {
  const Bench bench;
  for (int turn = 0; turn < 3000; ++turn) {
    ok(clRetainCommandQueue(bench.queues[0]));
    ok(clFlush(bench.queues[0]));
    ok(clReleaseCommandQueue(bench.queues[0]));
  }
}

/// Keeps its binary in the file $BINARY_CACHE, as programs with a cache of their own do.
void run_cached() {
  cl_device_id device = devices().front();
  const Context context = make_context({device});
  const std::string file = std::getenv("BINARY_CACHE");
  std::string binary = read_file(file);
  Program program;
  std::cout << (binary.empty() ? "built " : "loaded ");
  if (binary.empty()) {
    program = build_program(context, "kernel void k(global int* p) { *p = 7; }");
    binary.resize(info<std::size_t>(clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES));
    char* into = binary.data();
    ok(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof into, static_cast<void*>(&into),
                        nullptr));
    std::ofstream(file, std::ios::binary) << binary;
  } else {
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    program =
        own(clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, Checked()));
    ok(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  }
  const Queue queue = make_queue(context, device);
  const Memory word = make_buffer(context, sizeof(int));
  const Kernel kernel = make_kernel(program, "k");
  set_args(kernel, word);
  launch(queue, kernel, {1});
  std::cout << read<int>(queue, word).front() << '\n';
}

void print_default() {
  cl_device_id device = nullptr;
  ok(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr));
  print_nodes({device});
}

const std::map<std::string, std::function<void()>> jobs{
    {"cached", run_cached},
    {"default", print_default},
    {"chatter", chatter},
    {"count", count},
    {"crash", crash},
    {"exchange", exchange_forever},
    {"hop", hop_64_mebibytes},
    {"spin", spin_forever},
    {"tasks", chain_tasks},
    {"visit", visit},
    {"stay", [] { visit(), hold(); }},
    {"list", [] { print_nodes(devices()); }},
    {"names",
     [] {
       for (cl_device_id device : devices()) {
         std::puts(info<std::string>(clGetDeviceInfo, device, CL_DEVICE_NAME).c_str());
       }
     }},
    {"from-type",
     [] {
       const auto context =
           own(clCreateContextFromType(nullptr, CL_DEVICE_TYPE_ALL, nullptr, nullptr, Checked()));
       print_nodes(info_list<cl_device_id>(clGetContextInfo, context.get(), CL_CONTEXT_DEVICES));
     }},
};

}  // namespace
}  // namespace vcl::test

int main(int argc, char** argv) {
  try {
    vcl::test::jobs.at(argc == 2 ? argv[1] : "")();
    return 0;
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
}
