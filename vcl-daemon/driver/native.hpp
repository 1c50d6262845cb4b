// Native OpenCL handles and calls, made safe.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <mutex>
#include <vector>

#include "common/opencl.hpp"
#include "vcl-daemon/node/running_kernels.hpp"
#include "vcl-daemon/threads/job_queue.hpp"
#include "vcl-wire/protocol/facts.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {

template <class Handle>
using Native = std::shared_ptr<std::remove_pointer_t<Handle>>;

using Events = std::vector<Native<cl_event>>;

/// The time between two slices of work that goes to the driver in several.
struct Pause {
  Spinner& spinner;  ///< for waits in the driver
  Job idle;          ///< says that the work now waits for something other than its device
  Job resume;        ///< ends the pause, once
};

/// What one piece of work has put in a native queue.
struct Enqueued {
  Native<cl_event> last;   ///< null if nothing
  Native<cl_event> first;  ///< may be null if it is the same
  /// If set, it is called once these are flushed, and the work is called again when it resumes.
  std::function<void(Pause)> more;
  RunningKernels::Mark kernel;
};

inline void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw ClError(status, std::string(call) + ": " + status_name(status));
}

/// One native platform. It lasts as long as the process.
class Driver {
 public:
  // Oclgrind's runtime has no locks.
  explicit Driver(PlatformFacts named)
      : platform(std::move(named)), thread_safe_(platform.name != "Oclgrind") {}

  const PlatformFacts platform;

  [[nodiscard]] bool is_pocl() const { return platform.name == "Portable Computing Language"; }

  /// To be held across every call. It locks only a driver that is not thread-safe.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> guard() {
    return thread_safe_ ? std::unique_lock<std::recursive_mutex>() : std::unique_lock(mutex_);
  }

  template <class Handle>
  Native<Handle> own(Handle handle) {
    if (handle == nullptr) return nullptr;
    return {handle, [this](Handle unused) {
              ThreadPool::outside_handler([this, unused] { release_soon(unused); });
            }};
  }

  /// Calls `make(arguments..., errcode_ret)`, and owns what it makes.
  template <class Make, class... Arguments>
  auto create(const char* call, Make make, Arguments... arguments) {
    const auto lock = guard();
    cl_int status = CL_SUCCESS;
    auto made = own(make(arguments..., &status));
    check(status, call);
    return made;
  }

  /// Calls `put(arguments..., an empty wait list, event)`, and owns the event.
  template <class Put, class... Arguments>
  Native<cl_event> enqueue(const char* call, Put put, Arguments... arguments) {
    const auto lock = guard();
    cl_event event = nullptr;
    check(put(arguments..., 0, nullptr, &event), call);
    return own(event);
  }

  /// A command's execution status. One that the driver cannot tell counts as a failure.
  cl_int status_of(const Native<cl_event>& event) {
    const auto lock = guard();
    return vcl::status_of(event.get());
  }

  /// Waits for a command that has been flushed, and returns CL_COMPLETE or its error. Only the
  /// event is trusted: ROCm's waits report success for a command that failed.
  cl_int await(const Native<cl_event>& event) {
    const auto lock = guard();
    if (status_of(event) == CL_COMPLETE) return CL_COMPLETE;
    cl_event handle = event.get();
    clWaitForEvents(1, &handle);
    const cl_int status = status_of(event);
    return status > CL_COMPLETE ? CL_OUT_OF_RESOURCES : status;
  }

  /// Waits for a command that has been flushed, spinning first if such waits have been short.
  void await(const Native<cl_event>& event, Spinner& spinner) {
    spinner.wait([&] { return status_of(event) <= CL_COMPLETE; },
                 [&] { return await(event) == CL_COMPLETE; });
  }

  /// The first error among them.
  cl_int await(const Events& events) {
    cl_int first = CL_COMPLETE;
    // The last comes first, so that one wake-up serves them all.
    for (std::size_t index = events.size(); index-- > 0;) {
      if (const cl_int status = await(events[index]); status != CL_COMPLETE) first = status;
    }
    return first;
  }

  void flush(const Native<cl_command_queue>& queue) {
    const auto lock = guard();
    clFlush(queue.get());
  }

  void finish(cl_command_queue queue) {
    const auto lock = guard();
    clFinish(queue);
  }

 private:
  /// A driver that is not thread-safe may be held for a whole kernel. Releases wait for it in a
  /// queue, since each would otherwise keep a thread that no limit counts.
  template <class Handle>
  void release_soon(Handle unused) {
    if (thread_safe_) return release(unused);
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) return release(unused);
    releases_.post([this, unused] {
      const auto lock = guard();
      release(unused);
    });
  }

  static void release(cl_device_id handle) { clReleaseDevice(handle); }
  static void release(cl_context handle) { clReleaseContext(handle); }
  static void release(cl_command_queue handle) { clReleaseCommandQueue(handle); }
  static void release(cl_mem handle) { clReleaseMemObject(handle); }
  static void release(cl_sampler handle) { clReleaseSampler(handle); }
  static void release(cl_program handle) { clReleaseProgram(handle); }
  static void release(cl_kernel handle) { clReleaseKernel(handle); }
  static void release(cl_event handle) { clReleaseEvent(handle); }

  const bool thread_safe_;
  std::recursive_mutex mutex_;
  JobQueue releases_{1};
};

}  // namespace vcl::daemon
