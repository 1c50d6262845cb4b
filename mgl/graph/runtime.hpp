#pragma once

#include <mgl/context.hpp>

#include <memory>
#include <mutex>
#include <vector>

#include "mgl/executors/host/host_executor.hpp"
#include "mgl/executors/opencl/opencl_executor.hpp"
#include "mgl/graph/scheduler.hpp"

namespace MGL::detail {

/// What lives from CreateContext to Destroy.
struct Session {
  /// Throws Error if the options cannot be met.
  Session(ExecutorHub& hub, const Options& wanted);

  /// The executor for kernels. Throws ERROR_NO_DEVICE with the reason that there is none.
  [[nodiscard]] OpenClExecutor& devices() const;

  const Options options;
  const Clock::time_point epoch = Clock::now();
  std::unique_ptr<OpenClExecutor> opencl;
  std::string why_no_devices;
  Ranking ranking{options.order, options.policy};
  std::unique_ptr<Dispatcher> dispatcher;  ///< There is one if there are devices.
  HostExecutor host;
  std::vector<TaskProfile> profile;  ///< Guarded by the scheduler's mutex.
};

/// The process's one scheduler, and the life of its context. Thread-safe.
class Runtime {
 public:
  /// Is never destroyed, so that buffers and tasks can be static.
  static Runtime& get();

  [[nodiscard]] Scheduler& scheduler() { return scheduler_; }
  [[nodiscard]] Lock lock() { return Lock(scheduler_.mutex); }

  void create(const Options& options);
  void destroy();

  /// The context, which is made now if there has never been one. Throws ERROR_CONTEXT after
  /// destroy(). It may release the lock meanwhile. Never destroy a copy of the pointer under the
  /// lock.
  const std::shared_ptr<Session>& session(Lock& held);

  /// Waits for all tasks and reports on them, but leaves the context for static destructors.
  void shut_down();

 private:
  Runtime() = default;

  void open(const Options& options);
  void close();
  void drain(Lock& held);
  void report_on(const Session& session);

  Scheduler scheduler_;
  std::mutex life_;  // held while a context is made or destroyed; taken before the other mutex
  std::shared_ptr<Session> session_;
  bool destroyed_ = false;
  std::atomic<int> process_ = 0;
};

/// The records of a session's finished tasks, by id. Needs the lock.
std::vector<TaskProfile> sorted_profile(const Session& session);

}  // namespace MGL::detail
