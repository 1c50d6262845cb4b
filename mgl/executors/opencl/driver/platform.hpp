#pragma once

#include <mgl/context.hpp>
#include <mgl/device.hpp>

#include <string>
#include <vector>

#include "mgl/core/work.hpp"
#include "mgl/executors/opencl/driver/cl.hpp"

namespace MGL::detail {

/// A device of a context.
struct Member {
  DeviceIndex index = 0;
  cl_device_id handle = nullptr;
  DeviceInfo info;
};

/// The OpenCL platform that a context runs on, and those of its devices that it starts with.
struct Platform {
  /// Chooses as Options::platform says. Throws ERROR_NO_DEVICE, with what it did find.
  static Platform choose(const Options& options);

  [[nodiscard]] bool has_extension(std::string_view extension) const;
  /// Sets `function` to the extension's function of that name.
  template <class Function>
  void find(const char* function_name, Function& function) const {
    function =
        reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(id, function_name));
  }

  /// The devices that can run kernels now, and take a new context.
  [[nodiscard]] std::vector<cl_device_id> usable_devices() const;
  [[nodiscard]] DeviceInfo info_of(cl_device_id device, const Options& options) const;
  [[nodiscard]] cl_node_flags_vcl flags_of(cl_device_id device) const;
  /// Seconds, as the platform has measured it; zero if it has not.
  [[nodiscard]] double round_trip_to(cl_device_id device) const;
  /// Whether its devices are on nodes, which can be lost.
  [[nodiscard]] bool has_nodes() const { return has_extension("cl_vcl_node_info"); }

  cl_platform_id id = nullptr;
  std::string name;
  std::vector<cl_device_id> devices;
  std::vector<DeviceInfo> infos;  ///< One for each of `devices`.
  bool has_states = false;        ///< It reports its nodes' states, and finds new nodes.
};

bool is_available(cl_device_id device);

/// Whether one build serves both.
bool is_same_model(const DeviceInfo& a, const DeviceInfo& b);

/// `error`, with the device's name added if it is an ERROR_DEVICE.
Error on_device(const Error& error, const DeviceInfo& device);

/// The device's name, and its node's if it has one.
std::string describe(const DeviceInfo& device);

}  // namespace MGL::detail
