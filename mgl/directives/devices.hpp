#pragma once

#include <mgl/context.hpp>

#include <algorithm>
#include <string_view>

namespace MGL::directives {

/// The argument of a `device` clause.
inline DeviceType device_type_named(std::string_view name) {
  if (name == "cpu") return DEVICE_CPU;
  if (name == "gpu") return DEVICE_GPU;
  return name == "accelerator" ? DEVICE_ACCELERATOR : DEVICE_ANY;
}

inline std::size_t count_devices(DeviceType type, bool needs_double) {
  return static_cast<std::size_t>(
      std::ranges::count_if(Context::GetDevices(), [&](const DeviceInfo& device) {
        return (device.type & type) != 0 && device.state != DEVICE_LOST &&
               (device.double_precision || !needs_double);
      }));
}

}  // namespace MGL::directives
