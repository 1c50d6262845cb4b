#pragma once

#include <mgl/context.hpp>
#include <mgl/device.hpp>

#include <string>
#include <vector>

#include "mgl/backend/opencl/cl.hpp"

namespace MGL::detail {

/// The OpenCL platform that a context runs on, and those of its devices that it uses.
struct Platform {
  /// Chooses as Options::platform says. Throws ERROR_NO_DEVICE, with what it did find.
  static Platform choose(const Options& options);

  [[nodiscard]] bool has_extension(std::string_view extension) const;

  cl_platform_id id = nullptr;
  std::string name;
  std::vector<cl_device_id> devices;
  std::vector<DeviceInfo> infos;  ///< One for each of `devices`.
};

bool is_available(cl_device_id device);

/// The device's name, and its node's if it has one.
std::string describe(const DeviceInfo& device);

}  // namespace MGL::detail
