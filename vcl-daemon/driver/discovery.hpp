#pragma once

#include <map>
#include <span>

#include "vcl-daemon/driver/device.hpp"
#include "vcl-wire/protocol/greeting.hpp"

namespace vcl::daemon {

/// Loads the drivers, and finds the devices of every native platform that the settings choose. One
/// for each process.
class Discovery {
 public:
  Discovery();

  /// It leaves out the image formats of the `described` devices. Asking for those takes a context,
  /// which would keep a running program off a device that allows only one.
  [[nodiscard]] DriverReport report(std::span<const DeviceIdentity> described) const;

  /// For an unknown identity it returns a device on which everything fails.
  std::shared_ptr<Device> take(DeviceIdentity identity);

  /// A line for each device, served or not, with what names it in the settings.
  [[nodiscard]] std::string listing() const;
  [[nodiscard]] const std::vector<std::string>& problems() const { return report_.broken; }

 private:
  void load_libraries();
  void add_platform(cl_platform_id platform);
  void choose_devices();

  std::vector<DeviceFacts> found_;
  DriverReport report_;
  std::map<DeviceIdentity, std::shared_ptr<Device>> devices_;
};

}  // namespace vcl::daemon
