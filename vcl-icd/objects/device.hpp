#pragma once

#include <CL/cl_vcl.h>

#include "vcl-icd/objects/object.hpp"
#include "vcl-icd/session/link.hpp"

namespace vcl::icd {

class Device;
class DeviceLease;
class PhysicalDevice;
using DeviceList = std::vector<std::shared_ptr<Device>>;

class Device final : public ApiObject<Device, cl_device_id, CL_INVALID_DEVICE> {
 public:
  /// `facts` are the driver's. What is not forwarded is taken out of them. A sub-device has a
  /// parent, and an id in its session.
  Device(Node& node, DeviceFacts facts, std::shared_ptr<Device> parent = nullptr, DeviceId id = {});
  /// The merged device.
  explicit Device(DeviceList all);
  ~Device() override;

  [[nodiscard]] bool is_merged() const { return !members.empty(); }
  /// Itself, or the member that answers for the merged device wherever one node must.
  [[nodiscard]] Device& lead() { return is_merged() ? *members.front() : *this; }
  /// The same for devices of one kind, under one version of their driver.
  [[nodiscard]] std::string model() const;

  [[nodiscard]] bool inherited() const override { return parent_ && Object::inherited(); }

  [[nodiscard]] Node& node() const { return node_; }
  /// In the node's present session. A daemon that has restarted may number its devices otherwise.
  [[nodiscard]] DeviceId id() const;
  /// False once its node is lost, or no longer has it.
  [[nodiscard]] bool is_available() const;
  /// Whether its node no longer has it.
  [[nodiscard]] bool is_gone() const;
  /// Whether this process has a context on it.
  [[nodiscard]] bool has_context() const;
  /// Its name and its node, for messages.
  [[nodiscard]] std::string describe() const;
  /// CL_DEVICE_NAME, as the program is told it.
  [[nodiscard]] std::string shown_name() const;
  [[nodiscard]] Device* parent() const { return parent_.get(); }
  [[nodiscard]] Device& root() { return parent_ ? parent_->root() : *this; }
  [[nodiscard]] const DeviceFacts& facts() const { return facts_; }

  /// As its node was last heard to stand.
  [[nodiscard]] cl_node_flags_vcl flags() const;

  template <class T>
  [[nodiscard]] T fact(cl_device_info name) const {
    return facts_.value<T>(name);
  }

  [[nodiscard]] bool supports_images() const { return fact<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) != 0; }
  /// Whether it has shared virtual memory, and with that unified shared memory.
  [[nodiscard]] bool has_pointers() const {
    return fact<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES) != 0;
  }
  [[nodiscard]] std::span<const ImageFormat> image_formats(cl_mem_flags access,
                                                           cl_mem_object_type type) const;

  /// How its own driver behaves, whatever the device is shown as.
  struct Limits {
    bool is_of_version_2;
    bool allows_empty_launch;
    bool allows_uneven_groups;
    bool has_sub_groups;
    bool shares_host_memory;  ///< that of CL_MEM_USE_HOST_PTR
    /// The work-items of a group that it may run, whatever a kernel reports; or 0.
    std::uint64_t unreported_group_size;
    std::uint64_t local_memory;
    std::uint64_t sub_buffer_alignment;  ///< in bytes
    std::uint64_t largest_size;          ///< of a size_t on the device
    std::vector<std::size_t> work_item_sizes;
  };
  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// What it is in the node's present session, or for a sub-device in the one that made it. Throws
  /// CL_DEVICE_NOT_AVAILABLE if there is no such session.
  std::shared_ptr<PhysicalDevice> physical();

  /// The driver's present answer to a query.
  std::string ask(cl_device_info name);

  /// Asks the node. Makes sub-devices only if there is `room` for them, and returns their number.
  std::size_t partition(const std::vector<std::int64_t>& properties, std::size_t room,
                        DeviceList& parts);

  DeviceList members;  ///< only of the merged device
  double speed = 1;    ///< only of such a member, against the others

  bool passes_filters = true;  ///< those of the settings
  /// Where its work has last moved to.
  std::weak_ptr<Device> stand_in;

  std::weak_ptr<DeviceLease> lease;                    ///< only of a root device
  std::vector<std::shared_ptr<DeviceLease>> acquired;  ///< one for each clAcquireLeasesVCL

 private:
  Link& open_link();
  void attach(Link& link);

  Node& node_;
  const DeviceId sub_device_id_;
  const Limits limits_;
  const DeviceFacts facts_;

  const std::shared_ptr<Device> parent_;
  std::shared_ptr<PhysicalDevice> physical_;
};

/// With the merged device's members in its place.
DeviceList real_devices(const DeviceList& devices);

/// Each once, in order. Throws CL_INVALID_DEVICE.
DeviceList distinct_devices(std::span<const cl_device_id> handles);

}  // namespace vcl::icd
