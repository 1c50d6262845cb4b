#pragma once

#include <mgl/context.hpp>

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "mgl/backend/backend.hpp"
#include "mgl/backend/opencl/commands.hpp"
#include "mgl/backend/opencl/roster.hpp"
#include "mgl/backend/opencl/sequences.hpp"
#include "mgl/plan/planner.hpp"
#include "mgl/sched/links.hpp"

namespace MGL::detail {

/// Gives the planner's operations to the drivers' queues, and takes in their ends.
///
/// An operation that fails while the roster has a fresh loss does not fail its jobs. It
/// *interrupts* them, and is kept as a casualty. Guarded by the hub's mutex.
class Lanes {
 public:
  class Listener {
   public:
    /// `job.outstanding` has come to zero. The job may be gone afterwards.
    virtual void ended(Job& job) = 0;

   protected:
    ~Listener() = default;
  };

  using Allocations = boost::container::small_vector<AllocationId, 2>;
  struct Casualty {
    DeviceIndex device;
    std::uint64_t position = 0;  ///< Of its job.
    bool is_launch = false;
    std::optional<std::size_t> part;       ///< If it is a launch for a task of the program's.
    std::unique_ptr<Operation> operation;  ///< Unless it is a launch.
    Allocations spoiled;
  };

  Lanes(BackendHub& hub, Listener& listener, Roster& roster, Planner& planner, Links& links,
        const Options& options, Clock::time_point epoch);

  /// A device has taken this seat of the roster's.
  void renew(DeviceIndex device);

  /// Counts what is enqueued in `job.outstanding`, and puts what goes wrong in the job.
  void run(const Plan& plan, Job& job);
  /// For a plan that only frees.
  void run(const Plan& plan);

  /// Takes in what has ended. Returns whether that was anything.
  bool poll();
  void flush();
  /// See Backend::hurry.
  void hurry(Job& job);
  /// Has the background bell rung when some more of each lane is done.
  void watch();

  [[nodiscard]] bool is_idle() const { return pending_ == 0; }
  /// Whether some operation may still use a device's queues or memory.
  [[nodiscard]] bool may_use(DeviceIndex device) const;
  /// Whether a device has had a kernel since this was last asked of it.
  bool take_activity(DeviceIndex device);
  /// The positions of the jobs that wait for an operation.
  [[nodiscard]] std::set<std::uint64_t> unfinished() const;

  /// Those that have yet to end count too.
  [[nodiscard]] bool has_casualties() const { return has_casualties_; }
  /// The lanes must be idle.
  std::vector<Casualty> take_casualties() {
    has_casualties_ = false;
    return std::exchange(casualties_, {});
  }
  /// The snapshots that a download has failed to fill.
  std::vector<std::shared_ptr<dataflow::Buffer>> take_broken_snapshots() {
    return std::exchange(broken_snapshots_, {});
  }
  [[nodiscard]] std::uint64_t sequences() const { return sequences_run_; }

 private:
  struct Pending {
    OperationId id;
    std::size_t count = 1;  // joined launches are pending as one, under the last one's id
    cl::Event event;        // null if the driver took nothing
    cl::Event sequence;     // if `event` only reads its count
    boost::container::small_vector<Job*, 1> waiters;  // the first is the job that it belongs to
    std::unique_ptr<Operation> to_undo;               // should it fail; null for a launch
    std::unique_ptr<PlainLoop> loop;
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
    std::deque<Pending> pending;
    std::uint64_t watched = 0;  // the number of the operation that rings the background bell
    std::uint64_t wanted = 0;   // that of the last which rings either bell
    double next_look_at_link = 0;
    bool looping = false;  // some PlainLoop in it may have more to enqueue
    bool flushed = true;
    bool active = false;
    bool wants_timing = false;  // of the plan in hand's last transfer
  };
  using Events = boost::container::small_vector<cl_event, 4>;

  void allocate(const Operation& operation, Job& job);
  void restore(const Operation& operation, Job& job);
  void enqueue(std::span<const Operation> operations, bool joined, Job& job);
  void issue(const Operation& operation, Job& job, const Target& target, Pending& pending);
  void issue_joined(std::span<const Operation> operations, Job& job, const Target& target,
                    Pending& pending);
  void note_reader(const Operation& launch);
  [[nodiscard]] bool is_implied(const Pending& pending);
  void start_timing(const Operation& operation, LaneState& lane);
  void hurry(Pending& pending);
  bool blame(const Error& error, Job& job);
  void await(Pending& pending, Job& job);
  void wait_for(const OperationList& operations);
  void finish();
  void replace_queue(Lane lane);
  [[nodiscard]] cl_command_queue queue_of(Lane lane);
  [[nodiscard]] Pending* find(OperationId operation);
  void add_events(const OperationList& operations, Events& events);
  bool advance_loop(Pending& pending);
  bool retire_front(LaneState& lane);
  void note_failure(Pending& done, cl_int status);
  void note_round_trip(LaneState& lane, const Pending& done);
  void note_time(const Pending& done);

  BackendHub& hub_;
  Listener& listener_;
  Roster& roster_;
  Planner& planner_;
  Links& links_;
  const bool check_;
  const Clock::time_point epoch_;
  DeviceMemory memory_;
  Commands commands_;
  std::optional<Sequences> sequences_;
  std::deque<LaneState> lanes_;
  std::vector<Operation> refused_;  // by the driver, from the plan in hand
  std::vector<Casualty> casualties_;
  std::vector<std::shared_ptr<dataflow::Buffer>> broken_snapshots_;
  bool has_casualties_ = false;
  std::size_t pending_ = 0;
  std::uint64_t sequences_run_ = 0;
};

}  // namespace MGL::detail
