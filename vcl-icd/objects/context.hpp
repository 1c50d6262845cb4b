#pragma once

#include <algorithm>
#include <deque>

#include "vcl-icd/objects/device.hpp"

namespace vcl::icd {

class Distributor;
class NativeContext;

/// A real device behind one that the program sees.
struct Member {
  std::shared_ptr<Device> device;
  std::shared_ptr<PhysicalDevice> physical;
};

/// Any devices of any nodes. A worker has one native context for each device, whatever contexts the
/// program has.
class Context final : public ApiObject<Context, cl_context, CL_INVALID_CONTEXT>,
                      public FaultObserver,
                      public NodeObserver {
 public:
  using Notify = std::function<void(const char* text)>;

  /// These three open the sessions that the devices need, and wait for their leases if the settings
  /// ask for that, with the lock released. They fail if every device's driver refuses a context.
  static Context& open(const DeviceList& devices, std::vector<cl_context_properties> properties,
                       Notify notify);
  /// On those of `candidates` that are best for new work, and that do not refuse.
  static Context& open_best(DeviceList candidates, std::vector<cl_context_properties> properties,
                            Notify notify);
  void add(const DeviceList& shown);

  Context(std::vector<cl_context_properties> properties, Notify notify);
  ~Context() override;

  [[nodiscard]] const DeviceList& devices() const { return devices_; }
  [[nodiscard]] const std::vector<cl_context_properties>& properties() const { return properties_; }

  /// These throw CL_INVALID_DEVICE for a device that is not one of its own.
  [[nodiscard]] Device& device(cl_device_id handle) const;
  /// The one place where a logical device is bound to physical ones: to one, unless it is the
  /// merged device. The first is its *home*. The reference lasts as long as the context.
  [[nodiscard]] const std::vector<Member>& members(const Device& device) const;

  template <class Test>
  [[nodiscard]] bool any_device(Test test) const {
    return std::ranges::any_of(devices_, [&](const auto& device) { return test(*device); });
  }

  void on_destruction(Job callback) { destructors_.push_back(std::move(callback)); }
  void on_fault(const std::string& text) override;

  /// `callback` is the program's, for when its devices' flags change. It may be empty.
  void on_node_change(Job callback);

  /// Set once it has had a memory object whose host memory is shared.
  bool has_shared_memory = false;
  std::uint64_t memory_bytes = 0;            ///< Of its living buffers and images.
  std::unique_ptr<Distributor> distributor;  ///< Only for the merged device.

 private:
  using NativeContexts = std::vector<std::shared_ptr<NativeContext>>;
  /// One for each device, once all have been answered.
  static NativeContexts open_on_nodes(const DeviceList& devices);
  [[nodiscard]] bool uses(const Link& link) const;
  void on_node_news() override;
  [[nodiscard]] std::vector<cl_node_flags_vcl> flags() const;

  DeviceList devices_;
  std::deque<std::vector<Member>> members_;  // for each of those
  std::vector<std::shared_ptr<DeviceLease>> leases_;
  NativeContexts native_;  // ended before the leases are
  const std::vector<cl_context_properties> properties_;
  const Notify notify_;
  std::vector<Job> destructors_;

  Job node_callback_;
  std::vector<cl_node_flags_vcl> known_flags_;
  bool watching_ = false;
};

}  // namespace vcl::icd
