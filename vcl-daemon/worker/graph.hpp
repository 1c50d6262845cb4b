#pragma once

#include <deque>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "vcl-daemon/driver/device.hpp"
#include "vcl-daemon/worker/reporter.hpp"
#include "vcl-daemon/worker/sharing.hpp"

namespace vcl::daemon {

/// Work for a native queue. It may throw ClError. It is kept, with all that it holds, until what it
/// enqueued has completed.
using DriverCommand = std::function<Enqueued(cl_command_queue)>;

/// Any other work. It must not block. If `doomed`, it only passes the failure on.
using Activity = std::function<void(bool doomed, Ended)>;

using Work = std::variant<DriverCommand, Activity>;

struct Task;
struct TaskTable;

/// A native in-order queue and the tasks on their way through it. Only Graph looks inside.
struct NativeQueue {
  /// `whole` is the whole device, if `on` is part of one.
  NativeQueue(std::shared_ptr<Device> on, DeviceId whole, bool timing, Sharing& sharing)
      : device(std::move(on)), root(whole), profiling(timing), throttle(sharing, whole) {}

  /// Tasks are numbered as they are queued.
  struct Backlog {
    std::deque<Task*> queued;
    std::deque<Task*> submitted;
    std::uint64_t last_number = 0;
    std::uint64_t completed = 0;  // the driver has finished all up to this one
    bool submitting = false;
    bool retiring = false;            // one thread at a time ends tasks, so they end in order
    std::set<std::uint64_t> wanted;   // those for which something outside the queue waits
    std::set<std::uint64_t> watched;  // those whose end will call `retire`
    /// The last event, if any, of each slice of a task that still has its permit from the throttle.
    Events slices;
    std::function<void(Pause)> more;  // of the first queued task, after a slice
  };

  const std::shared_ptr<Device> device;
  const DeviceId root;
  const bool profiling;
  Throttle throttle;
  Native<cl_command_queue> native;  // made by the first submission, and again after a failure
  std::atomic<bool> failed = false;
  Spinner spinner;
  GuardedBy<Backlog, TaskTable> backlog;
};

struct Task {
  struct Edge {
    Task* to;
    bool passes_failure;
    bool same_queue;  // then it is enough for this task to be queued first
  };

  OpId id{};
  bool timed = false;
  bool runs_kernels = false;           // and so needs a turn on the device
  std::shared_ptr<NativeQueue> queue;  // null for an Activity
  Work work;
  Outcome outcome;
  std::size_t blockers = 0;
  std::vector<Edge> dependents;
  std::uint64_t number = 0;  // in its queue; 0 until it is queued
  std::uint64_t started = 0;
  RunningKernels::Mark kernel;
  Native<cl_event> first_event;  // of a task that has several
  Native<cl_event> event;
  std::optional<Times> times;
};

/// The tasks that have not ended. Its lock also guards their edges and each queue's backlog.
struct TaskTable {
  std::unordered_map<OpId, Task> by_id;
  std::unordered_set<OpId> failed;
  OpId last{};
};

/// The worker's dependency graph. A driver gets only commands that are ready or next in their own
/// queue, and never learns of a failure: some drivers hang or abort when an event fails.
/// Thread-safe, for threads of the pool.
class Graph {
 public:
  explicit Graph(Reporter& reporter) : reporter_(reporter) {}

  /// Only the operation's id, edges, flags and kind are read. A DriverCommand needs a queue.
  void add(const Operation& operation, Work work, std::shared_ptr<NativeQueue> queue);

  void forget_failure(OpId id) { tasks_.lock()->failed.erase(id); }

 private:
  using Lock = Locked<TaskTable>;
  using QueueRef = std::shared_ptr<NativeQueue>;

  /// Why a queue's first task has not been submitted in full.
  enum class Halt : std::uint8_t { none, throttled, unfinished };

  void link(const Lock& tasks, Task& task, OpId prerequisite, bool passes_failure);
  void make_ready(const Lock& tasks, Task& first);
  void end(const Lock& tasks, Task& task);
  void start_activities();

  void post_submit(const QueueRef& queue);
  void submit(const QueueRef& queue);
  static Halt submit_first(Lock& tasks, NativeQueue& queue);
  void watch(const Lock& tasks, const QueueRef& queue);
  void retire(const QueueRef& queue, std::uint64_t number);
  void watch_slices(const Lock& tasks, const QueueRef& queue);
  void retire_slices(NativeQueue& queue);

  Reporter& reporter_;
  Guarded<TaskTable> tasks_;
};

}  // namespace vcl::daemon
