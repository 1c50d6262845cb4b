#pragma once

#include <fmt/core.h>

#include "kernel-analysis/summary/summary.hpp"
#include "tests/icd/rig.hpp"

namespace vcl::test {

using Sizes = std::vector<std::size_t>;
using Words = std::vector<cl_uint>;

/// By the real analyser, with no cache.
analysis::Analysis analysed(const analysis::Request& request);

/// Runs `body` in a child process, as a client of `cluster` under `merge = always` unless `changes`
/// say otherwise. Returns its stderr, which ends with the profile. Its failures are the test's.
std::string profile_of(const Cluster& cluster, const std::function<void()>& body,
                       const Environment& changes = {});

/// The profile's lines for one kernel.
std::string lines_for(const std::string& profile, const std::string& kernel);

/// A context and a queue on the first device, and a program.
struct OneDevice {
  explicit OneDevice(const std::string& source, const std::string& options = "")
      : program(build_program(context, source, options)) {}

  /// An empty `local` leaves it to the driver.
  template <class... Args>
  void run(const std::string& name, const Sizes& global, const Sizes& local, const Args&... args) {
    const Kernel kernel = make_kernel(program, name);
    set_args(kernel, args...);
    ok(clEnqueueNDRangeKernel(queue, kernel, global.size(),
                              offset.empty() ? nullptr : offset.data(), global.data(),
                              local.empty() ? nullptr : local.data(), 0, nullptr, nullptr));
  }

  template <class T = cl_uint>
  std::vector<T> contents(cl_mem buffer) const {
    return read<T>(queue, buffer);
  }

  cl_device_id device = devices().front();
  Context context = make_context({device});
  Queue queue = make_queue(context, device);
  Program program;
  Sizes offset;
};

/// The same source, compiled and then linked. VCL does not analyse that, so it runs whole.
Program unanalysed_program(cl_context context, const std::string& source, const char* options = "");

Words random_words(std::size_t count, std::uint64_t seed = 1);

/// An interpreter: it compiles in no time, and reports any access out of bounds.
inline const NodeSpec interpreted{.drivers = {oclgrind()},
                                  .environment = {{"OCLGRIND_NUM_THREADS", "1"}}};

}  // namespace vcl::test
