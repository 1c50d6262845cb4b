#pragma once

#include "vcl-icd/objects/request.hpp"
#include "vcl-icd/session/step.hpp"
#include "vcl-icd/trace/trace.hpp"
#include "vcl-wire/io/poller.hpp"

namespace vcl::icd {

class Command;

class Guardian;
class Queue;
class Submission;
struct Origin;
using CommandRef = std::shared_ptr<Command>;

/// What the program enqueued, or a user event. It ends only after its own work and all the commands
/// before it, on any node, so whatever they bring to the host is there by then.
///
/// A command behind a user event is *held*: it is planned only when that event is set, so that
/// commands which do not depend on it can overtake it. So is one that its Submission postpones.
class Command final : public Step {
 public:
  struct Interest {
    bool observed = false;  ///< the program can learn of its end: it blocks, or has an event
    bool timed = false;
  };

  /// A user event.
  Command() : Step(SiteId::client) {}

  Command(std::shared_ptr<Queue> queue, Interest interest);

  /// `before` is in its wait list if `passes_failure`, and otherwise ahead of it in its queue.
  void follow(const CommandRef& before, bool passes_failure);

  /// Plans it, now or when nothing holds it any more.
  void submit(Request&& request);

  void set_user_status(cl_int outcome);

  [[nodiscard]] bool held() const { return !planned_; }

  /// What the program is told. A write that has returned early is complete until it has failed.
  [[nodiscard]] cl_int shown_status() const {
    return returned_early && pending() ? CL_COMPLETE : status;
  }

  /// The program waits for it without blocking: it polls, or has set a callback.
  void watch();

  /// Blocks until its bytes have been taken from the program's memory.
  void await_uploads();

  /// `callback` runs under the lock when it ends, after those of earlier stages. It must be
  /// pending.
  void when_ended(Job callback, cl_int stage);

  // ---- For a Guardian, while it is planned and pending ----

  [[nodiscard]] Queue& queue() const { return *queue_; }
  [[nodiscard]] Interest interest() const { return {observed_, timed_}; }
  /// The commands whose failure is its failure.
  [[nodiscard]] std::vector<CommandRef> wait_list() const;
  void list_work(std::vector<StepRef>& steps) const;
  /// Its work has been done again, or had no need to be. `redo` has the times, and may be null.
  void replace_work(cl_int outcome, CommandRef redo);
  /// Ends it, if only its guardian has kept it from that.
  void resume();

  std::uint64_t queued_time = 0;
  std::uint64_t submit_time = 0;

  /// A blocking write that has returned though it is still on its way.
  bool returned_early = false;

 private:
  friend class SequenceGroup;

  void plan(const Request& request);
  void conclude(const Request& request, Submission&& submission);
  [[nodiscard]] StepRef obstacle_for(const Request& request) const;
  [[nodiscard]] Origin make_origin(const Request& request);
  void postpone(const StepRef& obstacle);
  [[nodiscard]] Guardian* guardian() const;
  void plan_held();
  void release_followers();
  void start(cl_int failure) override;
  void on_end() override;
  void settle_times();

  std::shared_ptr<Queue> queue_;      // until it ends
  std::unique_ptr<Request> request_;  // while it is held
  trace::TaskId task_ = trace::current_task();
  bool timed_ = false;
  bool observed_ = false;
  const PhysicalDevice* device_ = nullptr;
  std::uint64_t moment_ = 0;   // when it was enqueued, and then when it was planned
  std::uint64_t horizon_ = 0;  // see Submission::Position
  bool planned_ = false;
  bool watched_ = false;
  bool cancelled_ = false;  // by a failed user event, so that it never touched any data
  cl_int planning_failure_ = CL_SUCCESS;
  std::size_t predecessors_ = 0;  // the first prerequisites; the rest are its work
  std::size_t holders_ = 0;
  std::vector<CommandRef> held_followers_;
  StepRef tail_;
  std::vector<StepRef> uploads_;
  std::vector<std::pair<cl_int, Job>> callbacks_;

  std::optional<std::uint64_t> ticket_;  // its guardian's
  bool is_parked_ = false;               // its guardian has kept it from ending
  std::optional<cl_int> outcome_;        // of its work, once that is settled
  CommandRef redo_;
};

}  // namespace vcl::icd
