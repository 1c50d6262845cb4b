// usage: nbody [BODIES [STEPS]]
//
// A gravitational N-body simulation on one device. It is ordinary OpenCL, and knows nothing of VCL.

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr std::size_t group_size = 64;

// A body is its position and its mass.
constexpr const char* source = R"(
kernel void advance(global const float4* bodies, global float4* moved, global float4* speeds, int n) {
  const int i = get_global_id(0);
  if (i >= n) return;
  const float4 own = bodies[i];
  float3 pull = 0;
  for (int j = 0; j < n; ++j) {
    const float3 way = bodies[j].xyz - own.xyz;
    const float nearness = rsqrt(dot(way, way) + 0.01f);
    pull += way * (bodies[j].w * nearness * nearness * nearness);
  }
  speeds[i] += (float4)(pull * 0.01f, 0);
  moved[i] = own + speeds[i] * 0.01f;
})";

void simulate(int count, int steps) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> place(-1, 1);
  std::vector<cl_float4> bodies(count);
  for (cl_float4& body : bodies) {
    body = {{place(random), place(random), place(random), 1 / static_cast<float>(count)}};
  }
  std::vector<cl_float4> at_rest(count);

  const cl::Program program(source, true);
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer, int> advance(program, "advance");
  const cl::EnqueueArgs grid((count + group_size - 1) / group_size * group_size, group_size);

  const auto start = std::chrono::steady_clock::now();
  cl::Buffer before(bodies.begin(), bodies.end(), false);
  cl::Buffer after(CL_MEM_READ_WRITE, count * sizeof(cl_float4));
  const cl::Buffer speeds(at_rest.begin(), at_rest.end(), false);
  for (int step = 0; step < steps; ++step) {
    advance(grid, before, after, speeds, count);
    std::swap(before, after);
  }
  cl::copy(before, bodies.begin(), bodies.end());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  double inertia = 0;
  for (const cl_float4& body : bodies) {
    inertia += body.s[3] * ((body.s[0] * body.s[0]) + (body.s[1] * body.s[1]));
  }
  std::printf("%.3f s on %s\nmoment of inertia: %.9f\n", time.count(),
              cl::Device::getDefault().getInfo<CL_DEVICE_NAME>().c_str(), inertia);
}

}  // namespace

int main(int count, char** words) try {
  const int bodies = count > 1 ? std::stoi(words[1]) : 16384;
  const int steps = count > 2 ? std::stoi(words[2]) : 4;
  if (bodies < 1 || steps < 0 || count > 3) throw std::invalid_argument("arguments");
  simulate(bodies, steps);
} catch (const cl::Error& error) {
  std::fprintf(stderr, "nbody: %s failed with %d\n", error.what(), error.err());
  return 1;
} catch (const std::logic_error&) {
  std::fprintf(stderr, "usage: nbody [BODIES [STEPS]]\n");
  return 2;
}
