#pragma once

#include "vcl-icd/core/mover.hpp"
#include "vcl-icd/core/recording.hpp"

namespace vcl::icd {

class Queue;

/// Turns one command into steps. Boxes count from the start of their store.
///
/// Where it cannot yet tell which copy of some bytes is the newest, it plans nothing and sets
/// `obstacle`. The command is then *postponed*, and is planned again when that has ended.
class Planner {
 public:
  /// In moments of the runtime's.
  struct Position {
    std::uint64_t enqueued;
    std::uint64_t planned;
    std::uint64_t horizon;  ///< it follows no command of another device that was planned later
  };

  /// `on_host` holds the commands that it waits for, and `on_nodes` their tails.
  Planner(Queue& queue, plan::Edges on_nodes, plan::Edges on_host, Position position, bool timed,
          trace::TaskId task);

  /// `memory` with `host_box` is the program's, and has the shape of `box`.
  void write(Store& store, const Box& box, const void* memory, const Box& host_box);
  void read(Store& store, const Box& box, void* memory, const Box& host_box);

  void run(const CopyRequest& request);
  void run(const FillRequest& request);
  void run(const FillImageRequest& request);
  void run(const LaunchRequest& request);
  void run(const Recording& recording);

  void map(Store& store, const Box& box, cl_map_flags flags);
  void unmap_written(Store& store, const Box& box);
  void migrate(const std::vector<std::shared_ptr<Memory>>& objects, cl_mem_migration_flags flags);

  /// Has the command end only when shared host memory holds all that its queue has written.
  void write_back();

  [[nodiscard]] const StepRef& obstacle() const { return obstacle_; }

  struct Result {
    std::vector<StepRef> work;     ///< the command is done when these are
    std::vector<StepRef> uploads;  ///< its host memory is free when these are done

    /// An operation on the queue's node that ends after all that the command and those before it do
    /// on any node; null if there is nothing to wait for.
    StepRef tail;
  };

  Result finish() &&;

 private:
  /// Returns whether the access can be planned now. `on_host` is for one that is made there.
  bool settle(const Access& access, bool on_host = false);
  bool settle(std::span<const Access> accesses);
  void check_before_eviction(std::span<const Access> accesses);
  bool check_suspects(Store& store, const Suspects::Concern& concern);
  bool postpone(const StepRef& obstacle);
  [[nodiscard]] SharedMemory* shared_here(const Store& store) const;
  void note_write(Store& store, const Box& box);

  void transfer(const End& from, const End& to);
  void pull(Store& store, const Box& source, plan::Place place, const End& to);
  StepRef plan_accesses(const std::vector<Access>& accesses, plan::Edges& edges);
  void issue_main(const StepRef& step, plan::Edges edges, Action action, std::string_view name,
                  std::size_t weight = 1);
  [[nodiscard]] StepRef make_main_step() const;
  View view_of(Memory& memory, plan::Edges& edges) const;

  Queue& queue_;
  const plan::Place place_;
  const plan::Edges on_nodes_;
  const plan::Edges on_host_;
  const Position position_;
  const bool timed_;
  Issuer issuer_;
  Mover mover_{issuer_};
  StepRef obstacle_;
  Result result_;
  plan::Edges node_work_;
  StepRef ordered_;  // the last of `node_work_` that waits for `on_nodes_`
};

}  // namespace vcl::icd
