#pragma once

#include "mgl/core/job.hpp"
#include "mgl/core/sync.hpp"

namespace MGL::detail {

/// What backends share with the scheduler. It outlives them and their drivers' callbacks.
class BackendHub {
 public:
  BackendHub() = default;
  BackendHub(const BackendHub&) = delete;
  BackendHub& operator=(const BackendHub&) = delete;

  /// The backend has brought `job.outstanding` to zero. Call it with `mutex` held, and not from
  /// within Backend::start, which it may call. The job may be gone afterwards.
  virtual void done(Job& job) = 0;
  /// Fleet::narrow or Backend::accepting may answer otherwise from now on. The same rules apply.
  virtual void devices_changed() = 0;
  /// Call it every few milliseconds while work waits for a device. The same rules apply.
  virtual void time_passed() = 0;

  /// The estimated seconds of work that is ready, and waits for a device. Needs `mutex`.
  [[nodiscard]] virtual double backlog_seconds() const = 0;

  Mutex mutex;      ///< Guards all jobs, and is held for every call of a Backend.
  Bell callers;     ///< Threads of the program sleep on it, and poll the backends when it rings.
  Bell background;  ///< A backend's own thread may sleep on it.

 protected:
  ~BackendHub() = default;
};

/// Runs jobs. No call may block on anything that needs the hub's mutex, which the destructor alone
/// is called without, once no job is left.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// While it is not, no job may be started. BackendHub::devices_changed follows.
  [[nodiscard]] virtual bool accepting() const { return true; }

  /// Starts its share of `job`, and counts what remains of that in `job.outstanding`. What goes
  /// wrong is put in `job.failure`, never thrown.
  virtual void start(Job& job) = 0;

  /// Reports what has been done by now. Returns whether that was anything.
  virtual bool poll() { return false; }

  /// Somebody waits for a started job: a bell must ring as soon as poll() would find it done.
  virtual void hurry(Job& /*job*/) {}

  /// The calling thread is about to sleep until other jobs are done, or has woken from that.
  virtual void set_blocked(bool /*blocked*/) {}

  /// The priorities of started jobs have risen.
  virtual void reorder() {}

  /// No job is using these bytes of a buffer, and copies of them are of no more use.
  virtual void forget(Storage& /*storage*/, Range /*bytes*/) {}
};

}  // namespace MGL::detail
