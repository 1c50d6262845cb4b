#pragma once

#include <algorithm>

#include "vcl-icd/objects/virtual_memory.hpp"

namespace vcl::icd {

class Distributor;
class Guardian;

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

  /// For clLeaveNodeVCL. Releases the lock.
  void leave_node_of(const Device& device) const;

  Context(std::vector<cl_context_properties> properties, Notify notify);
  ~Context() override;

  [[nodiscard]] const DeviceList& devices() const { return devices_; }
  [[nodiscard]] const std::vector<cl_context_properties>& properties() const { return properties_; }

  /// These throw CL_INVALID_DEVICE for a device that is not one of its own.
  [[nodiscard]] Device& device(cl_device_id handle) const;
  [[nodiscard]] const std::shared_ptr<Binding>& binding(const Device& device) const;
  [[nodiscard]] const std::vector<std::shared_ptr<Binding>>& bindings() const { return bindings_; }

  /// Opens all that it needs to work on `device` in place of `shown`, or throws. Releases the lock.
  static Member open_member(const std::shared_ptr<Device>& device, const Device& shown);
  /// How many threads are between opening a session and becoming its observer.
  static inline unsigned opening = 0;

  /// Changes the members of one of its bindings. It still observes the links of the old ones.
  void rebind(Binding& changed, std::vector<Member> members);
  /// Whether some member is on that link, or is that device.
  [[nodiscard]] bool uses(const Link& link) const;
  [[nodiscard]] bool uses(const PhysicalDevice& device) const;
  /// See CL_CONTEXT_PINNED_VCL.
  [[nodiscard]] bool is_pinned() const { return is_pinned_; }
  [[nodiscard]] bool can_move() const override { return !is_pinned_ && settings().move; }

  /// A command has been postponed until `obstacle`, which does not depend on the program, ends.
  void note_obstacle(const StepRef& obstacle) { obstacle_ = obstacle; }
  /// After each enqueue. Blocks while too many commands wait behind such a one.
  void throttle();

  template <class Test>
  [[nodiscard]] bool any_device(Test test) const {
    return std::ranges::any_of(devices_, [&](const auto& device) { return test(*device); });
  }

  /// Throws CL_INVALID_BUFFER_SIZE. If a node's limit is the cause, it says which.
  [[noreturn]] void refuse_size(std::uint64_t size) const;

  void on_destruction(Job callback) { destructors_.push_back(std::move(callback)); }
  void on_fault(const std::string& text) override;
  bool on_loss(const std::string& text) override;

  /// `callback` is the program's, for when its devices' flags change. It may be empty.
  void on_node_change(Job callback);

  VirtualMemory pointers{*this};
  /// Set once it has had a memory object whose host memory is shared.
  bool has_shared_memory = false;
  std::uint64_t memory_bytes = 0;            ///< Of its living buffers and images.
  std::unique_ptr<Distributor> distributor;  ///< Usually null.
  std::shared_ptr<Guardian> guardian;        ///< Only while it is to survive its nodes.
  StepRef pause;  ///< While it is pending, none of the program's commands is planned.

 private:
  using NativeContexts = std::vector<std::shared_ptr<NativeContext>>;
  /// One for each device, once all have been answered.
  static NativeContexts open_on_nodes(const DeviceList& devices);
  [[nodiscard]] DeviceList reach(const DeviceList& shown) const;
  void on_node_news() override;
  [[nodiscard]] std::vector<cl_node_flags_vcl> flags() const;

  DeviceList devices_;
  std::vector<std::shared_ptr<Binding>> bindings_;  // for each of those
  const std::vector<cl_context_properties> properties_;
  const Notify notify_;
  bool is_pinned_ = false;
  std::vector<Job> destructors_;
  StepRef obstacle_;
  std::size_t behind_obstacle_ = 0;

  Job node_callback_;
  std::vector<cl_node_flags_vcl> known_flags_;
  bool watching_ = false;
};

}  // namespace vcl::icd
