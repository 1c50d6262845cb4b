#pragma once

#include "vcl-icd/core/device.hpp"

namespace vcl::icd {

class Platform final : public ApiObject<Platform, cl_platform_id, CL_INVALID_PLATFORM> {
 public:
  static Platform& get();

  /// Null stands for this platform too.
  static Platform& from_or_default(cl_platform_id handle) {
    return handle == nullptr ? get() : from(handle);
  }

  /// False with no node configured, and inside a worker.
  static bool is_offered();

  [[nodiscard]] bool inherited() const override { return false; }

  /// The devices of `type` that the settings show, in the order that they ask for. The first call
  /// asks the nodes.
  DeviceList devices(cl_device_type type);

  /// The devices for clCreateContextFromType. May release the lock.
  DeviceList allocate(cl_device_type type);

  /// If the settings ask for it. For the end of the process, and so it takes no lock.
  static void print_statistics();

 private:
  void discover();

  bool discovered_ = false;
  std::vector<std::unique_ptr<Node>> nodes_;
  DeviceList devices_;
};

}  // namespace vcl::icd
