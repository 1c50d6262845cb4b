#pragma once

#include <mgl/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/executors/executor.hpp"
#include "mgl/graph/wrapped_memory.hpp"
#include "mgl/sched/dispatcher.hpp"

namespace MGL::detail {

/// Orders jobs by the bytes that they read and write, and hands them to the executors.
///
/// A job is *ready* when each predecessor is over or already in the devices' queues. It is then
/// *released*, at once or, if it has kernels, when the dispatcher says so: its operations are
/// planned and queued behind theirs. A job that needs the host runs there once those operations and
/// all its predecessors are over. So nothing in a device's queue ever waits for the host, and a job
/// that is held lets independent ones pass.
///
/// Every call needs `mutex` held. Calls that take the lock release it while they wait.
class Scheduler final : public ExecutorHub {
 public:
  /// The parts of a context. Without one, internal jobs still run, with all data on the host.
  struct Setup {
    Executor* host = nullptr;
    Executor* devices = nullptr;
    Dispatcher* dispatcher = nullptr;  ///< There is one if there are devices.
    Ranking* ranking = nullptr;
    std::size_t window = 1;
    bool one_at_a_time = false;
    std::vector<TaskProfile>* profile = nullptr;  ///< Gets each task's record as it ends.
  };

  /// No job may be unfinished.
  void configure(const Setup& setup);

  /// Adds a job, behind those that its buffers imply and those in `after`.
  void submit(const std::shared_ptr<Job>& job, std::span<const std::shared_ptr<Job>> after = {});

  /// The program may now know that some jobs are over, and so may change their memory.
  void note_wait() { wrapped_memory.note_wait(); }

  /// Submits a job that follows every job on a buffer, and then fetches all of it to the host,
  /// even if some of them failed.
  std::shared_ptr<Job> start_saving(const std::shared_ptr<Storage>& storage);
  /// Ends a visit that has reached STATE_RUNNING.
  void end_visit(Job& job);

  /// Collects what the devices have finished.
  void poll() const;

  void wait_for(Lock& lock, Job& job, TaskState state = STATE_FINISHED);
  /// Counts as one wait of the program's.
  void wait_for_each(Lock& lock, std::span<const std::shared_ptr<Job>> jobs);
  /// Also throws the job's failure, which then counts as reported.
  void wait_or_throw(Lock& lock, Job& job, TaskState state = STATE_FINISHED);
  /// Waits while the window is full, and then until it is half empty, so that it blocks seldom.
  void wait_for_room(Lock& lock);
  /// Waits for the jobs submitted so far.
  void wait_for_all(Lock& lock);
  [[nodiscard]] bool is_idle() const { return unfinished_.empty(); }

  /// The last handle of a buffer has gone.
  void close(Storage& storage) const;
  /// Frees the devices' copies of bytes that a visit is overwriting.
  void discard(Storage& storage, Range bytes) const;

  /// The earliest failure that the user has not been told of, which then counts as told.
  std::shared_ptr<Failure> take_unreported();

  /// The estimated seconds of the ready kernels that wait, if one device ran them all.
  [[nodiscard]] double backlog_seconds() const override;

  void done(Job& job) override;
  void started(Job& job) override;
  void devices_changed() override;
  void time_passed() override;

  WrappedMemory wrapped_memory;

 private:
  void add(const std::shared_ptr<Job>& job, std::span<const std::shared_ptr<Job>> after = {});
  std::shared_ptr<Job> add_fetch(const Use& use);
  void link(const std::shared_ptr<Job>& job);
  void follow(Job& job, Job& predecessor, bool needs_result, bool until_finished = false);
  void expedite(Job& job) const;
  void raise_predecessors();
  [[nodiscard]] bool is_paused() const {
    return setup_.devices != nullptr && !setup_.devices->accepting();
  }
  void make_ready(Job& job);
  void release(Job& job);
  void leave_devices(Job& job) const;
  void advance(Job& job);
  void finish(Job& job);
  void note_failure(const Job& job);
  void unblock(Job::Edge& edge);
  void process_ready();
  void set_blocked(bool blocked);
  template <class Condition>
  void wait_until(Lock& lock, const Condition& condition);

  Setup setup_;
  std::uint64_t last_id_ = 0;
  std::list<std::shared_ptr<Job>> unfinished_;  // in the order of submission
  // Each is destroyed by a later submit(), since freeing is far faster on the allocating thread.
  std::list<std::shared_ptr<Job>> finished_;
  std::size_t load_ = 0;  // the parts of unfinished jobs
  std::size_t waiting_for_room_ = 0;
  bool outranks_predecessor_ = false;  // the job that is being submitted
  // Work lists, since a chain of jobs can be longer than the stack is deep.
  std::deque<Job*> to_ready_;
  std::deque<Job*> to_advance_;
  std::deque<Job*> paused_;  // ready again when the devices accept jobs again
  std::shared_ptr<Job> last_task_;
  std::vector<std::shared_ptr<Failure>> unreported_;
};

/// The record of a job, as far as it has come.
TaskProfile profile_of(const Job& job);

}  // namespace MGL::detail
