#pragma once

#include <map>

#include "vcl-daemon/driver/device.hpp"

namespace vcl::daemon {

/// Addresses at which kernels see memory that the client knows by the same addresses. Thread-safe.
class Arena : public std::enable_shared_from_this<Arena> {
 public:
  /// For all devices of Addressing::worker. Throws ClError if the addresses are taken.
  Arena(std::uint64_t address, std::uint64_t size);
  /// For one device, where its driver chooses. With `cleared` it starts as zeros.
  Arena(const std::shared_ptr<Device>& device, std::uint64_t size, bool cleared);

  [[nodiscard]] std::byte* base() const { return memory_.get(); }

  /// The memory for a storage on `device`. Two storages may have the same, and it keeps its bytes
  /// while either does. Throws ProtocolError unless all of it is in the arena.
  std::shared_ptr<std::byte> place(const Device& device, std::uint64_t address, std::uint64_t size);
  /// How far before `address` a buffer over it must start: a driver's memory takes one only at its
  /// first byte.
  [[nodiscard]] std::uint64_t lead_of(std::uint64_t address) const {
    return owner_ ? address - reinterpret_cast<std::uintptr_t>(base()) : 0;
  }

 private:
  struct Run {
    std::uint64_t end;
    std::weak_ptr<std::byte> memory;
  };

  void vacate(std::uint64_t offset);

  const std::shared_ptr<Device> owner_;  // null unless its driver chose
  const std::uint64_t size_;
  std::shared_ptr<std::byte> memory_;
  Guarded<std::map<std::uint64_t, Run>> runs_;  // by their offsets; they never overlap
};

}  // namespace vcl::daemon
