// usage: bench-one-device WORKLOAD SIZE LAUNCHES
//
// Ordinary programs for one device. It prints the seconds from the first upload to the last
// download, those of the launches alone, and a checksum.
#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <numeric>

#include "tests/support/opencl.hpp"

namespace {

using namespace vcl::test;

constexpr const char* source = R"(
#define X get_global_id(0)
#define Y get_global_id(1)
kernel void product(global const float* a, global float* b, global const float* c, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[Y * n + k] * c[k * n + X];
  b[Y * n + X] = sum;
}
kernel void stencil(global const float* a, global float* b, global const float* c, int n) {
  const size_t i = Y * n + X;
  if (X == 0 || Y == 0 || X == n - 1 || Y == n - 1) return;
  b[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}
kernel void transpose(global const float* a, global float* b, global const float* c, int n) {
  b[X * n + Y] = a[Y * n + X];
}
kernel void scale(global const float* a, global float* b, global const float* c, int n) {
  b[Y * n + X] = 0.5f * a[Y * n + X] + 1;
})";

struct Workload {
  const char* kernel;
  bool swaps = false;    // its input and its output
  bool waits = false;    // after each launch
  bool streams = false;  // it uploads before each launch, and downloads after it
};

const std::map<std::string, Workload> workloads{{"product", {"product"}},
                                                {"stencil", {"stencil", true}},
                                                {"transposes", {"transpose", true}},
                                                {"launches", {"scale", true}},
                                                {"waits", {"scale", true, true}},
                                                {"streams", {"scale", false, false, true}}};

double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void measure(const Workload& workload, std::size_t n, int launches) {
  cl_device_id device = devices().front();
  const Context context = make_context({device});
  const Queue queue = make_queue(context, device);
  const Kernel kernel = make_kernel(build_program(context, source), workload.kernel);
  std::vector<float> values(n * n);
  for (std::size_t index = 0; float& value : values)
    value = static_cast<float>(index++ * 2654435761U % 1021) / 1021;
  const std::size_t bytes = values.size() * sizeof(float);
  const bool has_factor = workload.kernel == std::string("product");
  Memory a = make_buffer(context, bytes);
  Memory b = make_buffer(context, bytes);
  const Memory c = make_buffer(context, has_factor ? bytes : 1);
  const auto download = [&](cl_mem from) {
    ok(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr));
  };

  const double start = seconds();
  write(queue, a, values);
  if (has_factor) write(queue, c, values);
  if (workload.swaps) ok(clEnqueueCopyBuffer(queue, a, b, 0, 0, bytes, 0, nullptr, nullptr));
  ok(clFinish(queue));
  const double uploaded = seconds();
  const std::array<std::size_t, 4> sizes{n, n, 16, 16};
  for (int launch = 0; launch < launches; ++launch) {
    if (workload.streams) write(queue, a, values);
    set_args(kernel, a, b, c, static_cast<cl_int>(n));
    ok(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, sizes.data(), &sizes[2], 0, nullptr,
                              nullptr));
    if (workload.waits) ok(clFinish(queue));
    if (workload.streams) download(b);
    if (workload.swaps) std::swap(a, b);
  }
  ok(clFinish(queue));
  const double computed = seconds();
  download(workload.swaps ? a : b);
  std::printf("%.6f %.6f %.17g\n", seconds() - start, computed - uploaded,
              std::accumulate(values.begin(), values.end(), 0.0));
}

}  // namespace

int main(int count, char** words) {
  if (count != 4 || !workloads.contains(words[1])) return 2;
  measure(workloads.at(words[1]), std::stoul(words[2]), std::stoi(words[3]));
}
