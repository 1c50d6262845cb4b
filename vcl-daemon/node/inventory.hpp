#pragma once

#include <string>
#include <vector>

#include "vcl-wire/protocol/greeting.hpp"

namespace vcl::daemon {

/// The node's devices, as its newest worker found them. A device keeps its DeviceId for as long as
/// the daemon runs, also while it is gone, and a new device gets the next id.
class Inventory {
 public:
  explicit Inventory(SessionLimits limits) : limits_(limits) {}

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

  const SessionLimits limits_;
  std::vector<DeviceFacts> devices_;
  std::vector<DeviceIdentity> identities_;  // of all that have been here
  std::vector<std::string> problems_;
  bool is_first_ = true;
};

}  // namespace vcl::daemon
