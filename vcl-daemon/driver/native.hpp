// Native OpenCL handles and calls, made safe.
#pragma once

#include <CL/cl.h>

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "vcl-daemon/node/running_kernels.hpp"
#include "vcl-wire/protocol/facts.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {

template <class Handle>
using Native = std::shared_ptr<std::remove_pointer_t<Handle>>;

using Events = std::vector<Native<cl_event>>;

/// What one piece of work has put in a native queue.
struct Enqueued {
  Native<cl_event> last;   ///< null if nothing
  Native<cl_event> first;  ///< may be null if it is the same
  bool more = false;       ///< it is to be called again when these have completed
  RunningKernels::Mark kernel;
};

inline void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw ClError(status, std::string(call) + ": " + status_name(status));
}

/// The whole answer of `get(handles and name..., size, value, size_ret)`.
template <class T, class Get, class... Arguments>
std::vector<T> query_list(Get get, Arguments... arguments) {
  std::size_t size = 0;
  check(get(arguments..., 0, nullptr, &size), "a query");
  std::vector<T> values(size / sizeof(T));
  if (!values.empty()) check(get(arguments..., size, values.data(), nullptr), "a query");
  return values;
}

/// Empty if the driver does not answer.
template <class Get, class... Arguments>
std::string query_text(Get get, Arguments... arguments) {
  std::size_t size = 0;
  if (get(arguments..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size + 1, '\0');
  if (size > 0) get(arguments..., size, text.data(), nullptr);
  text.resize(text.find('\0'));
  return text;
}

/// Zero if the driver does not answer.
template <class T, class Get, class... Arguments>
T query(Get get, Arguments... arguments) {
  T value{};
  return get(arguments..., sizeof value, &value, nullptr) == CL_SUCCESS ? value : T{};
}

/// While one lives, its thread's native releases are put off until its end. A release can wait for
/// the device, which a thread that is reading a socket must not do.
class DeferredReleases {
 public:
  DeferredReleases() { current_ = this; }
  ~DeferredReleases() {
    current_ = nullptr;
    for (const auto& release : releases_) release();
  }
  DeferredReleases(const DeferredReleases&) = delete;
  DeferredReleases& operator=(const DeferredReleases&) = delete;

  static void run(auto release) {
    if (current_ == nullptr) return release();
    current_->releases_.emplace_back(std::move(release));
  }

 private:
  static inline thread_local DeferredReleases* current_ = nullptr;
  std::vector<std::function<void()>> releases_;
};

/// One native platform. It lasts as long as the process.
class Driver {
 public:
  /// Runs a job that may block, once the calling thread's present work is done.
  using Defer = void (*)(std::function<void()>);

  // Oclgrind's runtime has no locks.
  Driver(PlatformFacts named, Defer deferring)
      : platform(std::move(named)), defer(deferring), thread_safe_(platform.name != "Oclgrind") {}

  const PlatformFacts platform;
  const Defer defer;

  /// To be held across every call. It locks only a driver that is not thread-safe.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> guard() {
    return thread_safe_ ? std::unique_lock<std::recursive_mutex>() : std::unique_lock(mutex_);
  }

  template <class Handle>
  Native<Handle> own(Handle handle) {
    if (handle == nullptr) return nullptr;
    return {handle, [this](Handle unused) {
              DeferredReleases::run([this, unused] {
                const auto lock = guard();
                release(unused);
              });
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
    cl_int status = CL_QUEUED;
    const cl_int asked = clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS,
                                        sizeof status, &status, nullptr);
    return asked == CL_SUCCESS ? status : asked;
  }

  /// Waits for a command that has been flushed, and returns CL_COMPLETE or its error. Only the
  /// event is believed: ROCm's waits report success for a command that failed.
  cl_int await(const Native<cl_event>& event) {
    const auto lock = guard();
    if (status_of(event) == CL_COMPLETE) return CL_COMPLETE;
    cl_event handle = event.get();
    clWaitForEvents(1, &handle);
    const cl_int status = status_of(event);
    return status > CL_COMPLETE ? CL_OUT_OF_RESOURCES : status;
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
};

}  // namespace vcl::daemon
