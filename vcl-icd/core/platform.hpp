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

  /// Takes up nodes that are new or have come back, and returns how many devices they show. May
  /// release the lock.
  std::size_t find_more();

  [[nodiscard]] const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }

  /// If the settings ask for it. For the end of the process, and so it takes no lock.
  static void print_statistics();

 private:
  void discover();
  DeviceList shown_devices(Node& node);

  bool discovered_ = false;
  std::vector<std::unique_ptr<Node>> nodes_;
  DeviceList devices_;
  DeviceList replaced_;                                   // their handles stay valid
  std::map<std::uint32_t, std::uint32_t> first_devices_;  // by node index, for device_index
  std::uint32_t counted_devices_ = 0;
};

}  // namespace vcl::icd
