#pragma once

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Each device has several lanes, so that transfers overlap kernels and no read waits behind a
/// checkpoint. A lane runs its operations in order. A copy between devices runs in the inbound lane
/// of its target.
enum class LaneKind : std::uint8_t { compute, inbound, outbound, saving };
using Lane = std::uint32_t;
inline constexpr Lane lanes_per_device = 4;

constexpr Lane lane_of(DeviceIndex device, LaneKind kind) {
  return (device * lanes_per_device) + static_cast<Lane>(kind);
}
constexpr DeviceIndex device_of(Lane lane) { return lane / lanes_per_device; }
constexpr LaneKind kind_of_lane(Lane lane) {
  return static_cast<LaneKind>(lane % lanes_per_device);
}

struct OperationId {
  auto operator<=>(const OperationId&) const = default;

  Lane lane = 0;
  std::uint64_t number = 0;  ///< From 1 in each lane.
};
using OperationList = boost::container::small_vector<OperationId, 4>;

}  // namespace MGL::detail
