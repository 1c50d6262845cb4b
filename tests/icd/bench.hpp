#pragma once

#include <CL/cl_vcl.h>

#include <mutex>
#include <stdexcept>

#include "tests/support/opencl.hpp"

namespace vcl::test {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// One context over all devices of the first platform, with a queue on each, and a few kernels.
class Bench {
 public:
  explicit Bench(cl_command_queue_properties properties = 0) {
    const auto on_fault = [](const char* text, const void*, std::size_t, void* data) {
      const std::lock_guard lock(static_cast<Faults*>(data)->mutex);
      (static_cast<Faults*>(data)->text += text) += '\n';
    };
    context = own(clCreateContext(nullptr, all.size(), all.data(), on_fault, faults_, Checked()));
    const auto free_faults = [](cl_context, void* data) { delete static_cast<Faults*>(data); };
    ok(clSetContextDestructorCallback(context, free_faults, faults_));
    for (cl_device_id device : all) queues.push_back(make_queue(context, device, properties));
    program = build_program(context, R"(
        kernel void add(global uint* p, uint n) { p[get_global_id(0)] += n; }
        kernel void sum(global uint* p, global const uint* q) { p[0] += q[0]; }
        kernel void store(global uint* p, ulong at) { *(volatile global uint*)at = p[0]; }
        kernel void spin(volatile global uint* p) { while (p[0] == 0) {} })");
    add_ = make_kernel(program, "add");
  }

  /// Adds 1 to the first word, and makes no event unless it is asked for one.
  void add(std::size_t queue, cl_mem buffer, const std::vector<cl_event>& after = {},
           cl_event* event = nullptr) {
    const std::size_t one = 1;
    set_args(add_, buffer, cl_uint{1});
    ok(clEnqueueNDRangeKernel(queues[queue], add_, 1, nullptr, &one, &one, after.size(),
                              after.empty() ? nullptr : after.data(), event));
  }

  /// Passes the buffer from queue to queue, adding 1 each time, and returns the last event.
  Event hop(cl_mem buffer, std::size_t hops) {
    Event last;
    for (std::size_t i = 0; i < hops; ++i) {
      Event next;
      add(i % queues.size(), buffer, std::vector<cl_event>(i > 0 ? 1 : 0, last), next.out());
      ok(clFlush(queues[i % queues.size()]));
      last = std::move(next);
    }
    return last;
  }

  cl_int try_first_word(std::size_t queue, cl_mem buffer, cl_uint& word) const {
    return clEnqueueReadBuffer(queues[queue], buffer, CL_TRUE, 0, sizeof word, &word, 0, nullptr,
                               nullptr);
  }

  cl_uint first_word(std::size_t queue, cl_mem buffer) const {
    cl_uint word = 0;
    ok(try_first_word(queue, buffer, word));
    return word;
  }

  Memory counter(std::size_t bytes = 4096) const {
    return make_buffer(context, std::vector<cl_uint>(bytes / sizeof(cl_uint)));
  }

  void finish() const {
    for (const Queue& queue : queues) ok(clFinish(queue));
  }

  cl_node_traffic_vcl traffic(std::size_t device) const {
    return info<cl_node_traffic_vcl>(clGetDeviceInfo, all[device], CL_DEVICE_NODE_TRAFFIC_VCL);
  }

  /// What the context's callback has been told.
  std::string faults() {
    const std::lock_guard lock(faults_->mutex);
    return faults_->text;
  }

  std::vector<cl_device_id> all = devices();
  Context context;
  std::vector<Queue> queues;
  Program program;

 private:
  struct Faults {
    std::mutex mutex;
    std::string text;
  };

  Kernel add_;
  Faults* faults_ = new Faults;  // the context's, since its callback may run until it is gone
};

template <class Function>
Function extension(const char* name) {
  void* address = clGetExtensionFunctionAddressForPlatform(platform(), name);
  if (address == nullptr) throw std::runtime_error(std::string("the platform has no ") + name);
  return reinterpret_cast<Function>(address);
}

inline cl_int declare_access(cl_kernel kernel, cl_uint index,
                             const std::vector<cl_access_range_vcl>& ranges) {
  const auto set = extension<clSetKernelArgAccessVCL_fn>("clSetKernelArgAccessVCL");
  return set(kernel, index, ranges.size(), ranges.data());
}

}  // namespace vcl::test
