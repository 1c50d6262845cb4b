#pragma once

#include <mgl/profile.hpp>
#include <mgl/task.hpp>

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "mgl/core/failure.hpp"
#include "mgl/core/lane.hpp"
#include "mgl/core/work.hpp"

namespace MGL::detail {

struct KernelModel;
class Repartition;

/// The sort key of a ready job. The smallest starts first.
struct Precedence {
  auto operator<=>(const Precedence&) const = default;

  std::int64_t minus_priority = 0;
  double rank = 0;
  std::uint64_t id = 0;
};

/// The dispatcher's state for a job of kernels.
struct DispatchState {
  /// A point in the queue of a device. See Backlog.
  struct Mark {
    DeviceIndex device = 0;
    double seconds = 0;
    double expected_at = 0;  ///< When the device should get there.
  };

  void follow(const DispatchState& earlier) {
    const Mark& last = earlier.end.seconds != 0 ? earlier.end : earlier.inputs;  // of an exchange
    if (last.expected_at > inputs.expected_at) inputs = last;
  }

  KernelModel* model = nullptr;
  std::uint64_t variant = 0;  ///< See variant_of.
  double items = 0;           ///< Of all its kernels and parts, times its weight.
  Mark end;                   ///< Where it ends, once it has started.
  Mark inputs;                ///< Where its last predecessor ends.
  bool empty = false;         ///< It has no work-items.
  bool chosen = false;        ///< A policy or round robin chose its device, so it cannot move.
  bool follows_move = false;  ///< Its data may have just been repartitioned.
  bool would_leave = false;   ///< Only its attachment keeps it at home.
  bool in_flight = false;
  bool unmeasured = false;  ///< Nothing like it has been measured, so it may take any time.
  std::shared_ptr<Balance> balance;          ///< If it is scattered.
  std::shared_ptr<Repartition> repartition;  ///< If it was repartitioned. Its exchanges must match.
  std::vector<Operand> host_operands;        ///< For its function, if it has both implementations.
};

/// A node of the dependency graph: one run of a task, or an internal job. Once submitted it is
/// guarded by the scheduler's mutex, except where its executor says otherwise.
struct Job {
  enum class Kind : std::uint8_t {
    kernels,
    function,
    // Internal jobs:
    exchange,  ///< Refreshes the halos of the parts of `origin`.
    fetch,     ///< Brings its buffers to the host, and is done.
    visit,     ///< Then lends them to the thread that submitted it.
  };

  struct Edge {
    Job* job;             ///< The successor. It finishes later, so the pointer stays valid.
    bool needs_result;    ///< It fails if this one does.
    bool blocks;          ///< It is not released yet because of this one.
    bool until_finished;  ///< Being in the devices' queues is not enough to release it.
  };

  explicit Job(Kind job_kind) : kind(job_kind) {}

  [[nodiscard]] bool is_task() const { return kind == Kind::kernels || kind == Kind::function; }
  [[nodiscard]] bool on_devices() const { return kind == Kind::kernels || kind == Kind::exchange; }
  [[nodiscard]] bool is_over() const { return state >= STATE_FINISHED; }
  [[nodiscard]] bool is_forgettable_reader() const { return is_over() && !recorded; }
  [[nodiscard]] bool is_forgettable_writer() const { return is_forgettable_reader() && !failure; }

  static bool supersedes(const Job& /*earlier*/) { return false; }

  [[nodiscard]] Precedence precedence() const { return {-std::int64_t{priority}, rank, id}; }

  /// Makes a job that has both implementations run on the host.
  void become_function() {
    kind = Kind::function;
    work.stages.clear();
    work.stages.push_back({.operands = std::move(dispatch.host_operands)});
  }

  /// Keeps the first cause.
  void fail(const Error& cause) {
    if (failure) return;
    failure = is_task() ? Failure::of(name, cause) : std::make_shared<Failure>(Failure{cause});
  }

  Kind kind;
  TaskState state = STATE_QUEUED;
  bool released = false;  ///< See Scheduler.
  bool issued = false;    ///< In the devices' queues, which will keep later kernels behind it.
  bool awaited = false;   ///< A thread waits for its state to change.
  bool urgent = false;    ///< Something waits for it, so its end must be noticed at once.
  bool prints_failure = false;    ///< Its failure goes to stderr.
  bool recorded = false;          ///< It is part of a profile.
  bool ignores_failures = false;  ///< It runs even if its data's writers failed.
  bool is_unordered = false;      ///< It follows no job, and none follows it.
  bool executor_owned = false;    ///< The scheduler does not know of it.
  bool open_ended = false;        ///< Started but not fully enqueued, so it blocks its successors.
  bool deferred = false;          ///< Started, but the executor has yet to enqueue it.
  int priority = 0;
  double rank = 0;  ///< Among ready jobs of its priority.
  std::uint64_t id = 0;
  std::size_t load = 0;  ///< Its parts, as counted against Options::window.

  std::size_t blockers = 0;      ///< Predecessors that keep it from being released.
  std::size_t predecessors = 0;  ///< Those that are not over.
  std::size_t outstanding = 0;   ///< Operations or parts that an executor has pending.
  std::list<std::shared_ptr<Job>>::iterator place;
  boost::container::small_vector<Edge, 1> successors;

  std::shared_ptr<HostFunction> function;  ///< Of kernels too, if they have a host implementation.
  std::shared_ptr<Failure> failure;
  boost::container::small_vector<Execution, 1> executions;
  Work work;  ///< Its operands are dropped when it is over.

  // A host thread does not touch the rest, so those cache lines stay with the submitting thread.
  std::string name;  ///< Empty for an internal job.
  std::shared_ptr<const Job> origin;
  DeviceList devices;  ///< Of its parts.
  OperationList operations;
  DispatchState dispatch;
  std::uint64_t position = 0;               ///< In the Journal.
  std::uint64_t iterations = 0;             ///< That its loop has run.
  std::unique_ptr<Error> interruption;      ///< Its first error, if a lost device may be the cause.
  std::vector<std::uint64_t> dependencies;  ///< Only if `recorded`, or traced.
  std::vector<dataflow::Extent>
      fetched;                     ///< The blocks of wrapped memory that it brings up to date.
  std::uint64_t waits_before = 0;  ///< The program's, when it was submitted.
};

/// An internal job on `uses`, not yet submitted.
inline std::shared_ptr<Job> make_internal_job(Job::Kind kind, std::vector<Operand> uses) {
  auto job = std::make_shared<Job>(kind);
  job->work.stages.push_back({.operands = std::move(uses)});
  return job;
}

}  // namespace MGL::detail
