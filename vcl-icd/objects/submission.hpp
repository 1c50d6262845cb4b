#pragma once

#include "vcl-icd/executor/executor.hpp"
#include "vcl-icd/objects/request.hpp"

namespace vcl::icd {

class Queue;

/// One attempt to start a command: it puts the request to the planner, and has the plan run.
///
/// Where it cannot yet tell which copy of some bytes is the newest, it plans nothing and sets
/// `obstacle`. The command is then *postponed*, and is submitted again when that has ended.
class Submission {
 public:
  /// In moments of the runtime's.
  struct Position {
    std::uint64_t enqueued;
    std::uint64_t planned;
    std::uint64_t horizon;  ///< It follows no command of another device that was planned later.
  };

  Submission(Queue& queue, const Origin& origin, Position position, std::size_t member = 0);

  void run(const Request& request);
  /// Has the command end only when shared host memory holds all that its queue has written.
  void write_back();

  [[nodiscard]] const StepRef& obstacle() const { return obstacle_; }

  struct Result {
    std::vector<StepRef> work;     ///< The command is done when these are.
    std::vector<StepRef> uploads;  ///< Its host memory is free when these are done.

    /// An operation on the queue's node that ends after all that the command and those before it do
    /// on any node; null if there is nothing to wait for.
    StepRef tail;
  };

  Result finish() &&;

  // ---- For a Distributor ----

  struct Delegated {
    StepRef last;  ///< On the member, if it had anything to do.
    std::vector<Crossing> crossings;
  };

  /// Makes `request` part of the command's work, on one member. It waits for its data and for the
  /// queue's earlier work there, but not for that on other members.
  Delegated delegate(std::size_t member, const Request& request, bool is_timed = false);
  /// Must come before that. Returns false if the command is postponed.
  bool settle(const Footprint& footprint);
  /// Returns whether it is postponed: not if `obstacle` is null. What has been delegated runs even
  /// so, but the command does not wait for it.
  bool postpone(const StepRef& obstacle);

  // ---- For a SequenceGroup ----

  /// Sets `obstacle` if the sequence cannot be planned yet.
  void settle(const Recording& recording);
  /// Plans it whatever has been planned since that, and returns its run.
  StepRef plan_settled(const Recording& recording, std::optional<Membership> membership);

 private:
  /// Work that is planned on the device, and is yet to be issued.
  struct Bound {
    dataflow::Compute command;
    std::vector<dataflow::Operation> plan;

    [[nodiscard]] dataflow::AllocationId memory(std::size_t object) const {
      return std::get<dataflow::Launch>(plan.back().action).allocations[object];
    }
    Dependencies& dependencies() { return plan.back().target.dependencies; }
    [[nodiscard]] StepRef step() const { return Step::of(plan.back().target.completion); }
  };
  struct Touch {
    Store& store;
    Box box;
    bool reads;
    bool writes;
    std::optional<Range> window;  ///< On the device; none if it is made on the host.
  };

  void plan_here(const Request& request);
  void plan(std::monostate /*nothing*/) {}
  void plan(const LaunchRequest& request);
  void plan(const DriverRequest& request);
  void plan(const SequenceRequest& request);
  void plan(const CopyRequest& request);
  void plan(const ReadRequest& request);
  void plan(const WriteRequest& request);
  void plan(const MapRequest& request);
  void plan(const UnmapRequest& request);
  void plan(const MigrateRequest& request);

  /// These return whether the command can be planned now.
  bool settle(const Touch& touch);
  bool settle_evictions(std::span<const dataflow::Use> uses);
  bool check_suspects(Store& store, const Suspects::Concern& concern);
  [[nodiscard]] SharedMemory* shared_here(const Store& store) const;
  void note_write(Store& store, const Box& box);

  [[nodiscard]] dataflow::Copy::Side side_of(const Portion& portion) const;
  void copy(const dataflow::Copy& command, CallerMemory memory = {});

  [[nodiscard]] dataflow::Compute compute_of(const Footprint& footprint) const;
  bool settle(const Footprint& footprint, const dataflow::Compute& command);
  void bind(const Footprint& footprint, Bound& bound);
  View view_of(const Footprint& footprint, std::size_t object, Bound& bound) const;
  void issue(Bound& bound, Action action, std::string_view name, std::size_t weight = 1);

  Queue& queue_;
  PhysicalDevice& device_;
  const Position position_;
  Executor executor_;
  bool is_delegate_ = false;  // its command has already settled all that it touches
  StepRef obstacle_;
  Result result_;
  Dependencies node_work_;
  StepRef ordered_;  // the last of `node_work_`, which waits for what the command does
};

}  // namespace vcl::icd
