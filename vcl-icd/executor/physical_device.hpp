#pragma once

#include "dataflow/plan.hpp"
#include "vcl-icd/executor/issuer.hpp"

namespace vcl::icd {

class NativeContext;

/// A device of one session, on which commands really run. The program knows only logical devices,
/// which its Context binds to these.
class PhysicalDevice final : public dataflow::Device {
 public:
  /// `id` is the one that it has in the session. `label` is for traces.
  PhysicalDevice(Link& link, DeviceId id, const DeviceFacts& facts, std::string label);

  /// Every Device that the planner knows is one of these.
  static PhysicalDevice& of(dataflow::Device& device) {
    return static_cast<PhysicalDevice&>(device);
  }

  [[nodiscard]] Link& link() const { return link_; }
  [[nodiscard]] SiteId site() const { return link_.site(); }
  [[nodiscard]] DeviceId id() const { return id_; }
  [[nodiscard]] const std::string& label() const { return label_; }
  /// For messages.
  [[nodiscard]] std::string describe() const { return label_ + " on node " + link_.node().name; }
  [[nodiscard]] Addressing addressing() const { return addressing_; }
  [[nodiscard]] bool is_lost() const override { return link_.lost(); }

  /// These follow the plans. New storage is not used until the room that it takes is really free,
  /// and the `earlier` users of its addresses have ended.
  void allocated(dataflow::AllocationId allocation, std::uint64_t size, Dependencies earlier,
                 Issuer& issuer);
  void freed(dataflow::AllocationId allocation, std::uint64_t size, Dependencies users);

  /// Tells the node that the storage has sub-buffers. A GPU's driver may track those apart from it,
  /// so all that follows waits for its present `users`.
  void subdivide(dataflow::AllocationId allocation, Dependencies users, Issuer& issuer);

  /// Has `step`, which is about to be issued, use such a storage alone, whatever bytes it touches.
  void isolate(const dataflow::Allocation& memory, const StepRef& step, Dependencies& dependencies);

  /// The node's name for an allocation. What its use must wait for is added to `dependencies`.
  StorageId storage(dataflow::AllocationId allocation, Dependencies& dependencies) const;

  std::weak_ptr<NativeContext> native_context;

 private:
  struct Freed {
    std::uint64_t size;
    Dependencies users;
  };

  /// A step that ends after `dependencies` and `earlier`, or that one if there are none.
  StepRef fence_after(Dependencies dependencies, StepRef earlier, Issuer& issuer) const;

  Link& link_;
  const DeviceId id_;
  const bool is_cpu_;
  const Addressing addressing_;
  const std::string label_;
  std::uint64_t held_ = 0;  // bytes, with those that are freed and may still be in use
  std::deque<Freed> freed_;
  StepRef room_;  // ends once all that has made room is really gone
  std::unordered_map<dataflow::AllocationId, StepRef> fences_;
};

/// `device` is null for the host.
inline SiteId site_of(const dataflow::Device* device) {
  return SiteId{raw(dataflow::node_of(device))};
}

}  // namespace vcl::icd
