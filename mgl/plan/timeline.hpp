#pragma once

#include <deque>

#include "mgl/plan/operation.hpp"

namespace MGL::detail {

/// Numbers the operations of each lane, and tells the planner which of them are done.
class Timeline {
 public:
  void add_device();

  /// For a new operation at the end of `lane`.
  dataflow::CompletionRef append(Lane lane);
  /// It is done, as are all before it in its lane.
  void complete(OperationId operation);

  /// Of what `append` has made.
  static OperationId id_of(const dataflow::CompletionRef& completion);
  static void list(const dataflow::Dependencies& dependencies, OperationList& ids);

  /// Drops the waits of `operation` that the order of the lanes already implies. Each one left
  /// may cost a message between nodes.
  void prune(Operation& operation);

 private:
  struct Entry : dataflow::Completion {
    OperationId id;
  };
  struct LaneState {
    std::uint64_t issued = 0;
    std::deque<std::shared_ptr<Entry>> pending;
    std::vector<std::uint64_t> awaited;  // the latest that it has waited for, of each other lane
  };

  std::vector<LaneState> lanes_;
};

}  // namespace MGL::detail
