#pragma once

#include "mgl/core/job.hpp"
#include "mgl/core/sync.hpp"

namespace MGL::detail {

/// What executors share with the scheduler. It outlives them and their drivers' callbacks.
class ExecutorHub {
 public:
  ExecutorHub() = default;
  ExecutorHub(const ExecutorHub&) = delete;
  ExecutorHub& operator=(const ExecutorHub&) = delete;

  /// `job.outstanding` has reached zero. Call it with `mutex` held, and not from within
  /// Executor::start, which it may call. It may destroy the job.
  virtual void done(Job& job) = 0;
  /// A job that Executor::start has deferred is now enqueued. No job may be accepted yet.
  virtual void started(Job& job) = 0;
  /// DevicePool::filter_eligible may have a new result. Same rules as done().
  virtual void devices_changed() = 0;
  /// Call it every few milliseconds while work waits for a device. Same rules as done().
  virtual void time_passed() = 0;

  /// The estimated seconds of work that is ready, and waits for a device. Needs `mutex`.
  [[nodiscard]] virtual double backlog_seconds() const = 0;

  Mutex mutex;            ///< Guards all jobs, and is held for every call of an Executor.
  EventCount callers;     ///< Wakes the program's threads, which then poll the executors.
  EventCount background;  ///< Wakes an executor's own thread.

 protected:
  ~ExecutorHub() = default;
};

/// Runs jobs. Every call has the hub's mutex held, and must not block on anything that needs it.
/// The exception is the destructor, which runs without it once no job is left.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// No job may start while this is false. A call of the hub follows the end of that.
  [[nodiscard]] virtual bool accepting() const { return true; }

  /// Starts this executor's part of `job`, and counts the pending work in `job.outstanding`. Errors
  /// are put in `job.failure`, never thrown.
  virtual void start(Job& job) = 0;

  /// Reports finished jobs to the hub.
  virtual void poll() {}

  /// A thread waits for this started job, so wake one as soon as poll() would find it done.
  virtual void expedite(Job& /*job*/) {}

  /// The calling thread is about to sleep until other jobs are done, or has woken from that.
  virtual void set_blocked(bool /*blocked*/) {}

  /// The priorities of started jobs have risen.
  virtual void reorder() {}

  /// Frees the devices' copies of these bytes, which no job is using.
  virtual void forget(Storage& /*storage*/, Range /*bytes*/) {}
};

}  // namespace MGL::detail
