#pragma once

#include <boost/intrusive/list.hpp>

#include "dataflow/hazards.hpp"
#include "dataflow/layout.hpp"

namespace dataflow {

class Buffer;
class Device;
struct Replicas;

/// Devices of one node exchange data without the network.
enum class NodeId : std::uint32_t { host = 0 };

/// Never used twice by one Residency.
enum class AllocationId : std::uint64_t { host = 0 };

/// Memory that holds one layout of one buffer: on a device, or the buffer's own on the host.
struct Allocation {
  using Hook = boost::intrusive::list_member_hook<
      boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
  template <Hook Allocation::* Member>
  using List =
      boost::intrusive::list<Allocation, boost::intrusive::member_hook<Allocation, Hook, Member>,
                             boost::intrusive::constant_time_size<false>>;

  Allocation(Buffer& owner, std::uint64_t size) : buffer(owner), hazards(size) {}

  [[nodiscard]] bool on_host() const { return device == nullptr; }
  /// The bytes of the buffer that a device's allocation with a plain layout has.
  [[nodiscard]] Range window() const { return layout->read.global().hull(); }

  /// How that allocation, or the host's, holds them.
  [[nodiscard]] View plain_view() const {
    return {.shift = on_host() ? 0 : 0 - layout->read.global_offset};
  }

  Buffer& buffer;
  std::shared_ptr<Device> device;  ///< Null on the host, as `layout` is.
  const Layout* layout = nullptr;
  AllocationId id = AllocationId::host;
  Hazards hazards;               ///< By offsets in this memory, not in the buffer.
  std::uint64_t launches = 0;    ///< That have used it since bytes last came to it.
  std::uint64_t written_at = 0;  ///< That count, when one last wrote it.
  /// Bytes that a kernel may have written, though it was planned to read them. They are saved
  /// before an eviction, as if it had.
  Range unverified;

  // The planner's own.
  std::uint64_t last_round = 0;
  Hook age;
  Hook crowding;

  // The directory's own.
  std::shared_ptr<const Replicas> sole;  ///< The entry for bytes that only this holds.
  Piece current;                         ///< Bytes that it is known to hold,
  std::uint64_t current_version = 0;     ///< in this version of the directory.
};

/// The account of one device's memory. Executors derive from it, and own it through a shared_ptr.
class Device : public std::enable_shared_from_this<Device> {
 public:
  Device(NodeId at, std::uint64_t memory, std::uint64_t largest)
      : node(at), capacity(memory), largest_allocation(std::min(memory, largest)) {}
  virtual ~Device() = default;

  /// What a lost device holds is used only if there is no other copy.
  [[nodiscard]] virtual bool is_lost() const { return false; }

  NodeId node;
  std::uint64_t capacity;
  std::uint64_t largest_allocation;
  /// It works in its node's own memory, where an address means the same to all such devices.
  bool uses_node_memory = false;
  std::uint64_t used = 0;
  Allocation::List<&Allocation::age> allocations;  ///< The least recently used comes first.
};

/// `device` may be null, for the host.
inline NodeId node_of(const Device* device) {
  return device != nullptr ? device->node : NodeId::host;
}

}  // namespace dataflow
