#pragma once

#include <string>
#include <vector>

#include "vcl-wire/protocol/greeting.hpp"

namespace vcl::daemon {

/// Has the device report no more memory than `limit`, unless that is 0. A client then moves data
/// out of the way at the limit, as it does on a device that is full.
void limit_memory(DeviceFacts& device, std::uint64_t limit);

/// The node's devices, as its newest worker found them. A device keeps its DeviceId for as long as
/// the daemon runs, also while it is gone, and a new device gets the next id.
class Inventory {
 public:
  explicit Inventory(std::uint64_t memory_limit) : memory_limit_(memory_limit) {}

  /// Logs what has changed, and returns whether a device has come or gone.
  bool take(DriverReport report);

  /// By DeviceId. Those that are gone have no identity.
  [[nodiscard]] const std::vector<DeviceFacts>& all() const { return devices_; }
  [[nodiscard]] std::vector<DeviceFacts> present() const;
  [[nodiscard]] std::vector<DeviceIdentity> numbering() const;
  /// Those whose image formats are known.
  [[nodiscard]] std::vector<DeviceIdentity> described() const;
  /// Whether there is a device, and all are described.
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

 private:
  bool take(DeviceFacts facts);

  const std::uint64_t memory_limit_;
  std::vector<DeviceFacts> devices_;
  std::vector<DeviceIdentity> identities_;  // of all that have been here
  std::vector<std::string> problems_;
  bool is_first_ = true;
};

}  // namespace vcl::daemon
