// What the planner asks of the devices, as plain data.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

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
  bool operator==(const OperationId&) const = default;

  Lane lane = 0;
  std::uint64_t number = 0;  ///< From 1 in each lane.
};
using OperationList = boost::container::small_vector<OperationId, 4>;

/// Memory on a device. Ids are never used twice.
enum class AllocationId : std::uint64_t { host = 0 };

/// Takes effect at once, in no lane.
struct Allocate {
  AllocationId allocation;
  DeviceIndex device;
  std::size_t size;
};

/// In no lane. What follows may count on the room, so it blocks until those before it are done.
struct Free {
  AllocationId allocation;
};

struct Zero {
  AllocationId allocation;
  std::size_t size;
};

/// Copies `rows` runs of `size` bytes. One from an image to the host is in no lane, and blocks.
struct Transfer {
  struct End {
    AllocationId allocation;
    std::size_t offset;
    std::size_t pitch;  ///< Zero if there is one row.
  };

  std::shared_ptr<Storage> storage;
  End from;
  End to;
  std::size_t size;
  std::size_t rows;
  Segment bytes;                   ///< Which bytes of the buffer these are.
  std::shared_ptr<Storage> image;  ///< Takes the host's place: at the first end that is the host.
  std::optional<DeviceIndex> source;  ///< The device of `from`.
};

struct Launch {
  std::size_t step;
  std::size_t part;
  /// For each buffer among the step's operands. `host` stands for an empty one.
  boost::container::small_vector<AllocationId, 6> allocations;
};

struct Operation {
  std::variant<Allocate, Free, Zero, Transfer, Launch> action;
  OperationId id;
  OperationList after;  ///< Unfinished operations of other lanes that it must wait for.
};

/// The planner's answer to one request.
struct Plan {
  void clear() {
    operations.clear();
    awaited.clear();
    fault.clear();
    joined = false;
  }

  std::vector<Operation> operations;
  OperationList awaited;  ///< Operations of earlier plans that must also be done before this is.
  std::string fault;      ///< Why the request cannot be met. The transfers must run even so.
  bool joined = false;    ///< Each part's launches are adjacent, and are to run as one command.
};

}  // namespace MGL::detail
