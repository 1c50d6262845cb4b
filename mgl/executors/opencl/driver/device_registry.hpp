#pragma once

#include <boost/thread/synchronized_value.hpp>
#include <mgl/context.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "mgl/executors/executor.hpp"
#include "mgl/executors/opencl/driver/platform.hpp"

namespace MGL::detail {

/// The context's devices, and the state of each. A device keeps its index, or *slot*: when its node
/// comes back, the new handle replaces the lost one there. Guarded by the hub's mutex.
class DeviceRegistry {
 public:
  struct Snapshot {
    std::vector<DeviceInfo> devices;
    std::uint64_t version = 0;
    std::size_t members = 0;  ///< How many handles there have ever been.
  };

  /// Makes the OpenCL context. Throws Error if there is no device, or the platform fails.
  DeviceRegistry(ExecutorHub& hub, const Options& options);

  // These need no lock.
  [[nodiscard]] const Platform& platform() const { return platform_; }
  [[nodiscard]] cl_context context() const { return context_.get(); }
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const { return snapshot_.get(); }
  /// Some task can run only on these devices.
  void note_restriction(const DeviceList& eligible) { restrictions_->insert(eligible); }

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return devices_; }
  [[nodiscard]] cl_device_id handle(DeviceIndex device) const { return slots_[device].handle; }
  /// Rises with every change. A change also notifies ExecutorHub::background.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// The devices that are in `state` or a better one.
  [[nodiscard]] DeviceList at_least(DeviceState state) const;
  /// Why a device is DEVICE_DRAINED, such as "is too hot". Empty if it is only retired.
  [[nodiscard]] std::string_view why_drained(DeviceIndex device) const;
  /// Whether its node waits for programs to leave, and the job can spare it: other nodes have a
  /// device of its type, and one for each task so far.
  [[nodiscard]] bool should_leave(DeviceIndex device) const;

  /// Asks the platform for the states. That costs no round trip.
  void refresh();
  /// The same, but only if the platform has signalled a change.
  void refresh_if_notified();

  /// The lost devices that the planner and the lanes may still refer to.
  [[nodiscard]] const DeviceList& new_losses() const { return new_losses_; }
  /// Nothing refers to those devices any more, so their slots can be reused.
  void release_lost_slots();

  /// Drains a node for this context only, or resumes it.
  void set_retired(const std::string& node, bool retired);

  [[nodiscard]] bool knows(cl_device_id handle) const;
  /// Whether a device of that node is among new_losses().
  [[nodiscard]] bool has_new_loss(const std::string& node) const;
  /// The slot for a new device. The slots in `taken` are reserved for others.
  [[nodiscard]] DeviceIndex slot_for(const DeviceInfo& info, const DeviceList& taken) const;
  void add(const Member& member);

 private:
  struct Slot {
    cl_device_id handle = nullptr;
    cl_node_flags_vcl flags = 0;
    bool avoided = false;  // because its node is overloaded
    bool retired = false;
  };

  void publish();

  ExecutorHub& hub_;
  Platform platform_;  // constant once the context is made
  cl::Context context_;
  std::vector<DeviceInfo> devices_;
  std::vector<Slot> slots_;
  DeviceList new_losses_;
  Clock::time_point loads_changed_;
  std::uint64_t events_seen_ = 0;
  std::uint64_t version_ = 0;
  std::size_t members_ = 0;

  boost::synchronized_value<std::shared_ptr<const Snapshot>, std::mutex> snapshot_;
  boost::synchronized_value<std::set<DeviceList>, std::mutex> restrictions_;
};

}  // namespace MGL::detail
