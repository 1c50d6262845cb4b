// Finds the primes below about four million on all the devices of a platform, and checks them with
// a sieve. This is ordinary OpenCL. It runs on any platform, and uses VCL only to name the nodes.

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/cl_vcl.h>

#include <CL/opencl.hpp>
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr const char* source = R"(
kernel void mark_primes(global uchar* is_prime, uint first) {
  const uint n = first + get_global_id(0);
  bool prime = n == 2 || (n > 2 && n % 2 == 1);
  for (uint d = 3; prime && d * d <= n; d += 2) prime = n % d != 0;
  is_prime[n - first] = prime;
})";

std::string node_of(const cl::Device& device) {
  std::string name;
  try {
    device.getInfo(CL_DEVICE_NODE_NAME_VCL, &name);
  } catch (const cl::Error&) {
    name = "this machine";  // the platform is not VCL
  }
  return name;
}

std::vector<cl_uchar> sieve(std::size_t limit) {
  std::vector<cl_uchar> is_prime(limit, 1);
  is_prime.at(0) = is_prime.at(1) = 0;
  for (std::size_t n = 2; n * n < limit; ++n) {
    for (std::size_t multiple = n * n; multiple < limit; multiple += n) is_prime[multiple] = 0;
  }
  return is_prime;
}

bool find_primes() {
  const cl::Platform platform = cl::Platform::getDefault();
  std::vector<cl::Device> devices;
  platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  if (devices.empty()) throw cl::Error(CL_DEVICE_NOT_FOUND, "clGetDeviceIDs");
  std::printf("Platform %s has %zu device(s).\n", platform.getInfo<CL_PLATFORM_NAME>().c_str(),
              devices.size());

  const cl::Context context(devices);
  const cl::Program program(context, source, /*build=*/true);
  cl::KernelFunctor<cl::Buffer, cl_uint> mark_primes(program, "mark_primes");

  // Every device gets its share before anything is waited for, so they all work at once.
  const std::size_t share = (4096 / devices.size() + 1) * 1024;
  std::vector<cl_uchar> is_prime(share * devices.size());
  std::vector<cl::Event> launches(devices.size());
  std::vector<cl::Event> reads(devices.size());
  for (std::size_t i = 0; i < devices.size(); ++i) {
    cl::CommandQueue queue(context, devices[i], CL_QUEUE_PROFILING_ENABLE);
    const cl::Buffer marks(context, CL_MEM_WRITE_ONLY, share);
    launches[i] = mark_primes({queue, cl::NDRange(share)}, marks, static_cast<cl_uint>(i * share));
    queue.enqueueReadBuffer(marks, CL_FALSE, 0, share, &is_prime[i * share], nullptr, &reads[i]);
    queue.flush();
  }
  cl::WaitForEvents(reads);

  for (std::size_t i = 0; i < devices.size(); ++i) {
    const cl_uchar* marks = &is_prime[i * share];
    const cl_ulong nanoseconds = launches[i].getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                 launches[i].getProfilingInfo<CL_PROFILING_COMMAND_START>();
    std::printf("\n%s, %s\n  found %td primes from %zu to %zu in %.0f ms\n",
                node_of(devices[i]).c_str(), devices[i].getInfo<CL_DEVICE_NAME>().c_str(),
                std::count(marks, marks + share, 1), i * share, (i + 1) * share - 1,
                static_cast<double>(nanoseconds) / 1e6);
  }
  return is_prime == sieve(is_prime.size());
}

}  // namespace

int main() {
  try {
    const bool right = find_primes();
    std::printf("\nThe result is %s\n", right ? "right: a sieve on the host finds the same primes."
                                              : "WRONG: a sieve on the host disagrees.");
    return right ? 0 : 1;
  } catch (const cl::Error& error) {
    std::fprintf(stderr, "primes: %s failed with OpenCL error %d\n", error.what(), error.err());
    return 1;
  }
}
