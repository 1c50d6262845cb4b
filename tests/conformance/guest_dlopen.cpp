// Loads the ICD loader as a plug-in would, uses it from a thread that outlives it, and unloads it.
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdio>
#include <thread>

#define CALL(function) reinterpret_cast<decltype(&(function))>(::dlsym(loader, #function))

namespace {

bool load_use_and_unload() {
  void* loader = ::dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  CALL(clGetPlatformIDs)(1, &platform, nullptr);
  CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = CALL(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue =
      CALL(clCreateCommandQueueWithProperties)(context, device, nullptr, nullptr);
  cl_mem buffer = CALL(clCreateBuffer)(context, 0, sizeof(int), nullptr, nullptr);

  const int sent = 42;
  int received = 0;
  CALL(clEnqueueFillBuffer)(queue, buffer, &sent, sizeof sent, 0, sizeof sent, 0, nullptr, nullptr);
  CALL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, sizeof sent, &received, 0, nullptr, nullptr);
  CALL(clReleaseMemObject)(buffer);
  CALL(clReleaseCommandQueue)(queue);
  CALL(clReleaseContext)(context);
  return ::dlclose(loader) == 0 && received == sent;
}

}  // namespace

int main() {
  for (int round = 0; round < 3; ++round) {
    std::thread([] { std::puts(load_use_and_unload() ? "right" : "wrong"); }).join();
  }
}
