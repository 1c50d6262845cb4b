// The planner's operations, put into the devices' lanes.
#pragma once

#include "dataflow/gaps.hpp"
#include "dataflow/plan.hpp"
#include "mgl/core/lane.hpp"
#include "mgl/plan/script.hpp"

namespace MGL::detail {

using dataflow::Allocate;
using dataflow::AllocationId;
using dataflow::Clear;
using dataflow::Free;
using dataflow::Launch;
using dataflow::Transfer;

/// How long transfers are cut, where there are several nodes.
inline constexpr dataflow::Chunking chunking_between_nodes{std::size_t{256} << 10, 64};

/// A device as the planner knows it.
struct PlannedDevice final : dataflow::Device {
  PlannedDevice(DeviceIndex place, dataflow::NodeId at, const DeviceInfo& info)
      : Device(at, info.memory, info.max_allocation), index(place) {}

  const DeviceIndex index;
};

/// Null stands for the host.
inline DeviceIndex index_of(const dataflow::Device* device) {
  return device != nullptr ? static_cast<const PlannedDevice*>(device)->index : on_host;
}

/// Some are in no lane, and have the number 0: an Allocate takes effect at once, and a Free or a
/// Transfer within the host blocks until those in `after` are done.
struct Operation {
  dataflow::Action action;
  OperationId id;
  OperationList after;  ///< Unfinished operations of other lanes that it must wait for.
};

/// The planner's answer to one request.
struct Plan {
  std::vector<Operation> operations;
  OperationList awaited;  ///< Operations of earlier plans that must also be done before this is.
  std::string fault;      ///< Why the request cannot be met. The transfers must run even so.
  bool chained = false;   ///< Each part's launches are adjacent, and run as one command.
  /// Of a linked loop. Its members' launches end the plan, and each stands for all that one does.
  std::shared_ptr<const Script> script;
};

}  // namespace MGL::detail
