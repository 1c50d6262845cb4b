// What the environment asks of the paced device. README.md in this folder lists the variables.
#pragma once

#include <CL/cl.h>

#include <optional>
#include <string>
#include <vector>

namespace vcl::paced {

struct DeviceSettings {
  double ns_per_item = 0;
  cl_device_type type = CL_DEVICE_TYPE_CPU;
};

struct Settings {
  std::vector<DeviceSettings> devices;
  bool skip_kernels = false;
  std::optional<cl_ulong> memory;  // bytes on each device
  std::string node_file;           // empty if this process has the devices to itself
  std::string pace_file;           // while it exists, it stands in for PACED_NS_PER_ITEM

  /// The pace of a device at this moment.
  [[nodiscard]] double ns_per_item(std::size_t device) const;
};

/// Throws std::invalid_argument, naming the variable, if one is malformed.
Settings settings_from_environment();

}  // namespace vcl::paced
