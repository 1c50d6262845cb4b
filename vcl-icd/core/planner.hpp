#pragma once

#include "vcl-icd/core/kernel.hpp"
#include "vcl-icd/core/mover.hpp"

namespace vcl::icd {

class Queue;

/// Turns one command into steps. Boxes count from the start of their store.
class Planner {
 public:
  /// `on_host` holds the commands that it waits for, and `on_nodes` their tails.
  Planner(Queue& queue, plan::Edges on_nodes, plan::Edges on_host, bool timed);

  /// `memory` with `host_box` is the program's, and has the shape of `box`.
  void write(Store& store, const Box& box, const void* memory, const Box& host_box);
  void read(Store& store, const Box& box, void* memory, const Box& host_box);
  void copy(Store& from, const Box& source, Store& to, const Box& target);

  void fill(Store& store, const Box& box, std::string pattern);
  void fill_image(Memory& image, const Box& box, FillImage fill);
  void launch(const LaunchRequest& request);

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
  void issue_main(const StepRef& step, plan::Edges edges, Action action);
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
