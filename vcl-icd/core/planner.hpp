#pragma once

#include "vcl-icd/core/mover.hpp"
#include "vcl-icd/core/recording.hpp"

namespace vcl::icd {

class Queue;

/// Turns one command into steps. Boxes count from the start of their store.
class Planner {
 public:
  /// `on_host` holds the commands that it waits for, and `on_nodes` their tails.
  Planner(Queue& queue, plan::Edges on_nodes, plan::Edges on_host, bool timed, trace::TaskId task);

  /// `memory` with `host_box` is the program's, and has the shape of `box`.
  void write(Store& store, const Box& box, const void* memory, const Box& host_box);
  void read(Store& store, const Box& box, void* memory, const Box& host_box);

  void run(const CopyRequest& request);
  void run(const FillRequest& request);
  void run(const FillImageRequest& request);
  void run(const LaunchRequest& request);
  void run(const Recording& recording);

  void map(Store& store, const Box& box, cl_map_flags flags);
  static void unmap_written(Store& store, const Box& box);
  void migrate(const std::vector<std::shared_ptr<Memory>>& objects, cl_mem_migration_flags flags);

  struct Result {
    std::vector<StepRef> work;     ///< the command is done when these are
    std::vector<StepRef> uploads;  ///< its host memory is free when these are done

    /// An operation on the queue's node that ends after all that the command and those before it do
    /// on any node; null if there is nothing to wait for.
    StepRef tail;
  };

  Result finish() &&;

 private:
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
  const bool timed_;
  Issuer issuer_;
  Mover mover_{issuer_};
  Result result_;
  plan::Edges node_work_;
  StepRef ordered_;  // the last of `node_work_` that waits for `on_nodes_`
};

}  // namespace vcl::icd
