#pragma once

#include <mgl/context.hpp>

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "mgl/executors/executor.hpp"
#include "mgl/executors/opencl/driver/commands.hpp"
#include "mgl/executors/opencl/driver/device_registry.hpp"
#include "mgl/executors/opencl/driver/sequences.hpp"
#include "mgl/plan/planner.hpp"
#include "mgl/sched/links.hpp"

namespace MGL::detail {

/// Enqueues the planner's operations in the drivers' queues, and collects their completions.
///
/// An operation that fails after a device was lost does not fail its jobs. It *interrupts* them,
/// and is kept for Recovery as an Aborted.
///
/// Guarded by the hub's mutex. Work that must wait for a driver, such as an eviction, is *deferred*
/// to the executor's thread, which releases the mutex while it waits. Later plans queue behind it.
class Lanes {
 public:
  using Allocations = boost::container::small_vector<AllocationId, 2>;
  struct Aborted {
    DeviceIndex device;
    std::uint64_t position = 0;  ///< Of its job.
    bool is_launch = false;
    std::optional<std::size_t> part;       ///< If it is a launch for a task of the program's.
    std::unique_ptr<Operation> operation;  ///< Unless it is a launch.
    Allocations corrupted;
  };

  /// `on_end` is called when a job's `outstanding` reaches zero, and may destroy the job.
  Lanes(ExecutorHub& hub, DeviceRegistry& registry, Planner& planner, Links& links,
        const Options& options, Clock::time_point epoch, std::function<void(Job&)> on_end);

  /// Resets the lanes of a slot of the registry that has a new device.
  void renew(DeviceIndex device);

  /// Counts the plan's operations in `job.outstanding`, and records errors in the job.
  void run(const Plan& plan, Job& job);
  /// For a plan that only frees.
  void run(const Plan& plan) { run(plan, frees_); }
  /// Only for the executor's thread, outside any call of the hub. Returns whether there was any.
  bool run_deferred();
  /// No task may be planned while this is true, since an earlier plan may yet be undone.
  [[nodiscard]] bool has_deferred() const { return runs_deferred_ || !deferred_.empty(); }

  /// Retires finished operations. Returns whether there were any.
  bool poll();
  void flush();
  /// See Executor::expedite.
  void expedite(Job& job);
  /// Sets callbacks that wake the background thread when each lane has made more progress.
  void watch();

  [[nodiscard]] bool is_idle() const { return pending_ == 0 && deferred_.empty(); }
  /// Whether a device holds no data, and no operation may still use its queues or memory.
  [[nodiscard]] bool is_vacant(DeviceIndex device) const;
  /// Whether a device has had a kernel since this was last asked of it.
  bool take_activity(DeviceIndex device);
  /// The positions of the jobs that wait for an operation.
  [[nodiscard]] std::set<std::uint64_t> unfinished() const;

  /// Includes aborted operations that have not retired yet.
  [[nodiscard]] bool has_aborted() const { return has_aborted_; }
  /// The lanes must be idle.
  std::vector<Aborted> take_aborted() {
    has_aborted_ = false;
    return std::exchange(aborted_, {});
  }
  /// The snapshots that a download has failed to fill.
  std::vector<std::shared_ptr<dataflow::Buffer>> take_broken_snapshots() {
    return std::exchange(broken_snapshots_, {});
  }
  [[nodiscard]] std::uint64_t sequences() const { return sequences_run_; }

 private:
  struct Pending {
    OperationId id;
    std::size_t count = 1;  // chained launches are one entry, with the last one's id
    cl::Event event;        // null if the driver took nothing
    cl::Event sequence;     // if `event` only reads its count
    cl::Event first;        // of a launch that takes several commands
    boost::container::small_vector<Job*, 1> waiters;  // the first is the job that it belongs to
    std::unique_ptr<Operation> to_undo;               // if it fails; null for a launch
    std::shared_ptr<const Script> script;
    std::shared_ptr<PlainLoop> loop;  // unless the nodes run the script
    std::size_t member = 0;           // of the script
    std::unique_ptr<Error> error;
    Allocations written;  // by a launch
    std::optional<Links::Timed> timed;
    OperationId reader;  // of a transfer to a device: the first launch there that follows it
    std::size_t part = 0;
    double enqueued_at = 0;
    bool watched = false;
    bool interrupted = false;
  };
  struct LaneState {
    cl::Queue queue;  // made when it is first needed
    cl::Event hold;   // a user event, which the next flush sets
    std::deque<Pending> pending;
    std::uint64_t watched = 0;  // the operation whose callback wakes the background thread
    std::uint64_t wanted = 0;   // the last operation that has any callback
    double next_link_sample = 0;
    bool looping = false;  // some PlainLoop in it may have more to enqueue
    bool flushed = true;
    bool active = false;
    bool wants_timing = false;  // for the last transfer of the current plan
  };
  using Events = boost::container::small_vector<cl_event, 4>;

  [[nodiscard]] bool commands_may_wait() const { return check_ || memory_.has_paged_out(); }
  [[nodiscard]] bool may_wait(const Operation& operation) const;
  void defer(std::function<void()> work);
  void issue(const Plan& plan, Job& job);
  void allocate(const Operation& operation, Job& job);
  void restore(const Operation& operation, Job& job);
  void enqueue(std::span<const Operation> operations, const std::shared_ptr<const Script>& script,
               Job& job);
  Pending make_pending(std::span<const Operation> operations, Events& after);
  void add_to_lane(Pending pending, const Operation& operation, const Target& target, Job& job);
  void issue(const Operation& operation, Job& job, const Target& target, Pending& pending);
  void issue_script(Job& job, std::span<const Target> targets, std::span<Pending> members);
  void hold_until_flush(Lane lane, Events& after);
  void note_reader(const Operation& launch);
  [[nodiscard]] bool is_implied(const Pending& pending);
  void start_timing(const Operation& operation, LaneState& lane);
  void expedite(Pending& pending);
  bool record_error(const Error& error, Job& job);
  void await(Pending& pending, Job& job);
  void wait_for(const OperationList& operations);
  void wait_for_lane(Lane lane);
  void replace_queue(Lane lane);
  [[nodiscard]] cl_command_queue queue_of(Lane lane);
  [[nodiscard]] Pending* find(OperationId operation);
  void add_events(const OperationList& operations, Events& events);
  [[nodiscard]] static bool has_more_batches(const Pending& pending);
  void advance_loop(Pending& pending);
  bool retire_front(LaneState& lane);
  void note_failure(Pending& done, cl_int status);
  void note_round_trip(LaneState& lane, const Pending& done);
  void note_time(const Pending& done);

  ExecutorHub& hub_;
  const std::function<void(Job&)> on_end_;
  DeviceRegistry& registry_;
  Planner& planner_;
  Links& links_;
  const bool check_;
  const Clock::time_point epoch_;
  DeviceMemory memory_;
  Commands commands_{memory_};
  Launcher launcher_;
  std::optional<Sequences> sequences_;
  std::deque<LaneState> lanes_;
  std::vector<Operation> refused_;  // operations of the current plan that the driver refused
  Job frees_{Job::Kind::exchange};
  std::deque<std::function<void()>> deferred_;  // the first stays here while it runs
  std::vector<cl::Event> retired_events_;       // that the running one may still name
  bool runs_deferred_ = false;
  std::vector<Aborted> aborted_;
  std::vector<std::shared_ptr<dataflow::Buffer>> broken_snapshots_;
  bool has_aborted_ = false;
  std::size_t pending_ = 0;
  std::uint64_t sequences_run_ = 0;
};

}  // namespace MGL::detail
