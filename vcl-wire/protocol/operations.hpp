// The nodes of the dependency graph that a worker runs.
#pragma once

#include "vcl-wire/protocol/actions.hpp"
#include "vcl-wire/protocol/sequence.hpp"

namespace vcl {

/// Edges name only earlier operations of the same worker, so the graph has no cycle.
struct Operation {
  OpId id{};
  QueueId queue{};          ///< the native queue for its driver commands, if any
  std::vector<OpId> needs;  ///< it waits for these, and fails if one does
  std::vector<OpId> after;  ///< it only waits for these
  bool doomed = false;      ///< something that it needs is already known to have failed
  bool timed = false;       ///< its Times are wanted
  Action action;
  void serialize(auto& archive) { archive(id, queue, needs, after, doomed, timed, action); }
};

}  // namespace vcl
