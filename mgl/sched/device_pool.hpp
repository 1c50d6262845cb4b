#pragma once

#include <mgl/device.hpp>

#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/sched/links.hpp"

namespace MGL::detail {

/// The devices, as the dispatcher sees them. Every call is made under the scheduler's mutex.
class DevicePool {
 public:
  DevicePool() = default;
  DevicePool(const DevicePool&) = delete;
  DevicePool& operator=(const DevicePool&) = delete;

  /// The list only grows.
  [[nodiscard]] virtual const std::vector<DeviceInfo>& devices() const = 0;

  /// The pool times its transfers with this. The dispatcher adds the devices.
  [[nodiscard]] virtual Links& links() = 0;
  /// Seconds on the clock of Execution.
  [[nodiscard]] virtual double now() const = 0;

  /// Leaves in `work.eligible` the devices that should get it now: at least one.
  virtual void filter_eligible(Work& work) = 0;
  /// The devices that new work of any kind should go to: at least one.
  [[nodiscard]] virtual DeviceList usable() const = 0;
  /// Other jobs wait for this started job's device, so its end must be noticed at once.
  virtual void watch(Job& job) = 0;
  /// Frees the copies that other divisions have left of the scattered data of a job that is over.
  virtual void free_stale_copies(const Job& job) = 0;

 protected:
  ~DevicePool() = default;
};

}  // namespace MGL::detail
