// Lets the temperature of a rod settle between a cold end and a hot one. The loop, its test for
// convergence and the swapping of its two buffers all run on the node, from one message.
//
//   vcl run --local 1 -- build/examples/sequence

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/cl_vcl.h>

#include <CL/opencl.hpp>
#include <cmath>
#include <cstdio>
#include <vector>

namespace {

constexpr const char* source = R"(
kernel void relax(global const float* before, global float* after, global uint* moved) {
  const size_t i = get_global_id(0);
  after[i] = (before[i - 1] + before[i + 1]) / 2;
  if (fabs(after[i] - before[i]) > 1e-6f) *moved = 1;
})";

template <class Function>
Function find(const char* name) {
  void* address = clGetExtensionFunctionAddressForPlatform(cl::Platform::getDefault()(), name);
  if (address == nullptr) throw cl::Error(CL_INVALID_PLATFORM, name);
  return reinterpret_cast<Function>(address);
}

void check(cl_int status) {
  if (status != CL_SUCCESS) throw cl::Error(status, "a call of cl_vcl_sequence");
}

#define VCL(name) find<name##_fn>(#name)

bool settle() {
  constexpr std::size_t cells = 33;
  constexpr std::size_t bytes = cells * sizeof(float);
  std::vector<float> rod(cells);
  rod.back() = 1;

  const cl::CommandQueue queue = cl::CommandQueue::getDefault();
  const cl::Buffer now(CL_MEM_COPY_HOST_PTR, bytes, rod.data());
  const cl::Buffer next(CL_MEM_COPY_HOST_PTR, bytes, rod.data());
  const cl::Buffer result(CL_MEM_READ_WRITE, bytes);
  const cl::Buffer moved(CL_MEM_READ_WRITE, sizeof(cl_uint));
  const cl::Buffer count(CL_MEM_READ_WRITE, sizeof(cl_ulong));
  cl::Kernel relax(cl::Program(source, /*build=*/true), "relax");
  relax.setArg(0, now);
  relax.setArg(1, next);
  relax.setArg(2, moved);

  const std::size_t first = 1;
  const std::size_t inner = cells - 2;
  const cl_uint zero = 0;
  cl_int status = CL_SUCCESS;
  cl_sequence_vcl loop = VCL(clCreateSequenceVCL)(queue(), &status);
  check(status);
  check(VCL(clSequenceBeginLoopVCL)(loop, 1'000'000));
  check(VCL(clSequenceFillBufferVCL)(loop, moved(), &zero, sizeof zero, 0, sizeof zero));
  check(VCL(clSequenceKernelVCL)(loop, relax(), 1, &first, &inner, nullptr, 0, nullptr));
  check(VCL(clSequenceSwapVCL)(loop, now(), next()));
  check(
      VCL(clSequenceExitIfVCL)(loop, moved(), 0, CL_NUMBER_UINT_VCL, CL_COMPARE_EQUAL_VCL, &zero));
  check(VCL(clSequenceEndLoopVCL)(loop, count(), 0));
  check(VCL(clSequenceCopyBufferVCL)(loop, now(), result(), 0, 0, bytes));
  check(VCL(clEnqueueSequenceVCL)(queue(), loop, 0, nullptr, nullptr));
  check(VCL(clReleaseSequenceVCL)(loop));

  cl_ulong turns = 0;
  queue.enqueueReadBuffer(count, CL_FALSE, 0, sizeof turns, &turns);
  queue.enqueueReadBuffer(result, CL_TRUE, 0, bytes, rod.data());
  std::printf("After %lu turns the middle of the rod is at %.3f.\n", turns, rod[cells / 2]);
  return std::abs(rod[cells / 2] - 0.5F) < 1e-3F;
}

}  // namespace

int main() {
  try {
    return settle() ? 0 : 1;
  } catch (const cl::Error& error) {
    std::fprintf(stderr, "sequence: %s failed with OpenCL error %d\n", error.what(), error.err());
    return 1;
  }
}
