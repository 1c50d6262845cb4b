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

/// A native in-order queue and the tasks on their way through it. Only Graph looks inside.
struct Lane {
  /// `root` is the whole device, if `on` is part of one.
  Lane(std::shared_ptr<Device> on, DeviceId root, bool timing, Sharing& sharing)
      : device(std::move(on)), profiling(timing), ration(sharing, root) {}

  const std::shared_ptr<Device> device;
  const bool profiling;
  Ration ration;
  Native<cl_command_queue> native;  // made by the first submission, and anew after a failure
  std::atomic<bool> failed = false;
  Spinner spinner;
  std::mutex retiring;  // keeps endings in order; taken before the graph's mutex

  // Under the graph's mutex. Tasks are numbered as they are queued.
  std::deque<Task*> queued;
  std::deque<Task*> submitted;
  std::uint64_t last_number = 0;
  bool submitting = false;
  std::set<std::uint64_t> wanted;        // those for which something outside the lane waits
  std::multiset<std::uint64_t> awaited;  // those for which a thread waits
};

struct Task {
  struct Edge {
    Task* to;
    bool passes_failure;
    bool same_lane;  // then it is enough for this task to be queued first
  };

  OpId id{};
  bool timed = false;
  bool rationed = false;       // it runs kernels, and so needs its turn on the device
  std::shared_ptr<Lane> lane;  // null for an Activity
  Work work;
  Outcome outcome;
  std::size_t blockers = 0;
  std::vector<Edge> dependents;
  std::uint64_t number = 0;  // in its lane; 0 until it is queued
  std::uint64_t started = 0;
  RunningKernels::Mark kernel;
  Native<cl_event> first_event;  // of a task that has several
  Native<cl_event> event;
  std::optional<Times> times;
};

/// The worker's dependency graph. A driver gets only commands that are ready or next in their own
/// queue, and never learns of a failure: some drivers hang or abort when an event fails.
/// Thread-safe, for threads of the Crew.
class Graph {
 public:
  explicit Graph(Reporter& reporter) : reporter_(reporter) {}

  /// Only the operation's id, edges, flags and kind are read. A DriverCommand needs a lane.
  void add(const Operation& operation, Work work, std::shared_ptr<Lane> lane);

  void forget_failure(OpId id);

 private:
  void link(Task& task, OpId prerequisite, bool passes_failure);
  void make_ready(Task& first);
  void end(Task& task);
  void start_activities();

  /// Why a lane's first task stays in its queue.
  enum class Halt : std::uint8_t { none, refused, unfinished };

  void submit(const std::shared_ptr<Lane>& lane);
  static Halt submit_first(Lane& lane, std::unique_lock<std::mutex>& lock);
  void tend(const std::shared_ptr<Lane>& lane);
  void await(const std::shared_ptr<Lane>& lane, std::uint64_t number,
             const Native<cl_event>& event);

  Reporter& reporter_;
  std::mutex mutex_;
  std::unordered_map<OpId, Task> tasks_;  // those that have not ended
  std::unordered_set<OpId> failed_;
  OpId last_{};
};

}  // namespace vcl::daemon
