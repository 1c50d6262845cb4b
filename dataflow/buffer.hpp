#pragma once

#include <cstddef>
#include <map>

#include "dataflow/directory.hpp"

namespace dataflow {

/// Some data, and all its copies. It starts unwritten. Users of the planner derive from it, own it
/// through a shared_ptr, and release its allocations before they drop it.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  explicit Buffer(std::uint64_t size) : directory(size), host(*this, size), size_(size) {}
  virtual ~Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// The memory that `host` stands for. It may be made at first use, and throw.
  virtual std::byte* host_memory() = 0;

  /// Null if there is none.
  Allocation* find(const Device& device, const Layout& layout) {
    const auto layouts = allocations.find(&device);
    if (layouts == allocations.end()) return nullptr;
    const auto found = layouts->second.find(layout);
    return found != layouts->second.end() ? &found->second : nullptr;
  }

  /// A copy of the list, so that the caller can release them.
  std::vector<Allocation*> on_devices() {
    std::vector<Allocation*> all;
    for (auto& [device, layouts] : allocations) {
      for (auto& [layout, allocation] : layouts) all.push_back(&allocation);
    }
    return all;
  }

  /// The host has written `box`, outside any plan.
  void claim_for_host(const Box& box) {
    directory.claim(host, {box});
    host.hazards.clear_poison(box);
  }

  /// It lies at the same address on every device, and is held whole. Devices that use one node's
  /// memory therefore have one allocation of it, which passes to whichever needs it.
  bool has_fixed_address = false;
  Directory directory;
  Allocation host;
  std::map<const Device*, std::map<Layout, Allocation>> allocations;

 private:
  std::uint64_t size_;
};

/// A run of bytes of one buffer.
struct Extent {
  std::shared_ptr<Buffer> buffer;
  Range bytes;
};

}  // namespace dataflow
