#pragma once

#include "vcl-icd/objects/device.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {

/// This process's claim to have a root device alone. It ends with the last reference.
class DeviceLease {
 public:
  /// Asks the node, and does not wait.
  DeviceLease(Device& root, std::uint32_t patience);
  ~DeviceLease();
  DeviceLease(const DeviceLease&) = delete;
  DeviceLease& operator=(const DeviceLease&) = delete;

  /// Whether it has been refused or taken away, or was lost with its session.
  [[nodiscard]] bool is_void() const;
  [[nodiscard]] bool answered() const;

 private:
  const Device& root_;
  Link& link_;
  const Lease request_;
};

/// By a limit or by the administrator, so waiting longer would not help.
struct LeaseRefused : ClError {
  explicit LeaseRefused(const std::string& cause) : ClError(CL_DEVICE_NOT_AVAILABLE, cause) {}
};

/// Waits, with the lock released, for the leases of `devices` (for a sub-device, its root's), and
/// returns one for each, in their order. `patience` is in milliseconds, or Lease::for_ever. Throws
/// CL_DEVICE_NOT_AVAILABLE, and then holds none more than before.
std::vector<std::shared_ptr<DeviceLease>> acquire_leases(const DeviceList& devices,
                                                         std::uint32_t patience);

}  // namespace vcl::icd
