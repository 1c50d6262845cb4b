// Times empty tasks. Prints the microseconds for each task, and the peak resident KiB.
//
//   bench-tasks {host,opencl,bare} {independent,chain} COUNT
//
// "bare" launches the same kernel through OpenCL alone, with no events and one finish.
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <mgl/mgl.hpp>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>

namespace {

const char* empty_source = "kernel void empty(global int* x) {}";

/// Runs `count` tasks to their end.
using Batch = std::function<void(long count)>;

Batch mgl_batch(bool on_host, bool chain) {
  MGL::Context::CreateContext({.backend = on_host ? "Host" : "OpenCL", .max_devices = 1});
  return [=, x = MGL::Array<int>(1), kernel = MGL::Kernel(empty_source, "empty")](long count) {
    for (long task = 0; task < count; ++task) {
      if (on_host) {
        chain ? MGL::RunOnHost([](std::span<int>) {}, inout(x)) : MGL::RunOnHost([] {});
      } else {
        chain ? MGL::Run(kernel, 1, inout(x)) : MGL::Run(kernel, 1, in(x));
      }
    }
    MGL::Context::Finish();
  };
}

// Its objects last until the process ends. A failure on the way shows in the launches.
Batch bare_batch() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &empty_source, nullptr, nullptr);
  clBuildProgram(program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "empty", nullptr);
  cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), nullptr, nullptr);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &x);
  return [=](long count) {
    const std::size_t items = 1;
    cl_int status = CL_SUCCESS;
    for (long task = 0; task < count && status == CL_SUCCESS; ++task) {
      status =
          clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr);
    }
    if (status != CL_SUCCESS || clFinish(queue) != CL_SUCCESS) {
      throw std::runtime_error("a launch failed");
    }
  };
}

// getrusage would count the parent's memory from before the exec.
long peak_kib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return std::stol(word);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[0] != "host" && words[0] != "opencl" && words[0] != "bare") ||
      (words[1] != "independent" && words[1] != "chain")) {
    throw std::invalid_argument("usage: bench-tasks {host,opencl,bare} {independent,chain} COUNT");
  }
  const long count = std::stol(words[2]);
  const Batch batch =
      words[0] == "bare" ? bare_batch() : mgl_batch(words[0] == "host", words[1] == "chain");
  batch(100);  // builds the kernel and starts the threads

  const auto start = std::chrono::steady_clock::now();
  batch(count);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::printf("%.3f %ld\n", time.count() / static_cast<double>(count), peak_kib());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
