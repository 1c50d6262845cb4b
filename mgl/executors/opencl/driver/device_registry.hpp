#pragma once

#include <mgl/context.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "mgl/backend/backend.hpp"
#include "mgl/backend/opencl/platform.hpp"

namespace MGL::detail {

/// The context's devices, and the state of each. A device keeps its index for good: when its node
/// comes back, the new handle takes the *seat* of the lost one. Guarded by the hub's mutex.
class Roster {
 public:
  struct Snapshot {
    std::vector<DeviceInfo> devices;
    std::uint64_t version = 0;
    std::size_t members = 0;  ///< How many handles there have ever been.
  };

  /// Makes the OpenCL context. Throws Error if there is no device, or the platform fails.
  Roster(BackendHub& hub, const Options& options);

  // These need no lock.
  [[nodiscard]] const Platform& platform() const { return platform_; }
  [[nodiscard]] cl_context context() const { return context_.get(); }
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const;

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return devices_; }
  [[nodiscard]] cl_device_id handle(DeviceIndex device) const { return seats_[device].handle; }
  /// Rises with every change, which also rings the hub's background bell.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// The devices that are in `state` or a better one.
  [[nodiscard]] DeviceList at_least(DeviceState state) const;
  /// Why a device is DEVICE_DRAINED, such as "is too hot". Empty if it is only retired.
  [[nodiscard]] std::string_view why_drained(DeviceIndex device) const;

  /// Asks the platform for the states. That costs no round trip.
  void refresh();
  /// The same, if the platform has told of a change.
  void refresh_on_news();

  /// The lost devices of which the planner and the lanes may still have something.
  [[nodiscard]] const DeviceList& fresh_losses() const { return fresh_losses_; }
  /// They have nothing now, so those seats can be taken.
  void vacate();

  /// Drains a node for this context alone, or ends that.
  void set_retired(const std::string& node, bool retired);

  [[nodiscard]] bool knows(cl_device_id handle) const;
  /// Whether a device of that node is lost, but not yet vacated.
  [[nodiscard]] bool is_clearing(const std::string& node) const;
  /// The seat for a device that joins, given that `taken` are promised to others.
  [[nodiscard]] DeviceIndex seat_for(const DeviceInfo& info, const DeviceList& taken) const;
  void seat(const Member& member);

 private:
  struct Seat {
    cl_device_id handle = nullptr;
    cl_node_flags_vcl flags = 0;
    bool avoided = false;  // for its load
    bool retired = false;
  };

  void publish();

  BackendHub& hub_;
  Platform platform_;  // settled once the context is made
  cl::Context context_;
  std::vector<DeviceInfo> devices_;
  std::vector<Seat> seats_;
  DeviceList fresh_losses_;
  Clock::time_point loads_changed_;
  std::uint64_t news_seen_ = 0;
  std::uint64_t version_ = 0;
  std::size_t members_ = 0;

  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace MGL::detail
