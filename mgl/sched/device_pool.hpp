#pragma once

#include <mgl/device.hpp>

#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/sched/links.hpp"

namespace MGL::detail {

/// The devices, as the dispatcher sees them. Every call is made under the scheduler's mutex.
class Fleet {
 public:
  Fleet() = default;
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  /// The list only grows.
  [[nodiscard]] virtual const std::vector<DeviceInfo>& devices() const = 0;

  /// The fleet times its transfers with this. The dispatcher adds the devices.
  [[nodiscard]] virtual Links& links() = 0;
  /// Seconds on the clock of Execution.
  [[nodiscard]] virtual double now() const = 0;

  /// Leaves in `work.eligible` the devices that should get it now: at least one.
  virtual void narrow(Work& work) = 0;
  /// The devices that new work of any kind should go to: at least one.
  [[nodiscard]] virtual DeviceList usable() const = 0;
  /// Others wait for the room that a started job takes, so its end must be noticed at once.
  virtual void watch(Job& job) = 0;
  /// Frees the copies that other divisions have left of the scattered data of a job that is over.
  virtual void shed(const Job& job) = 0;

 protected:
  ~Fleet() = default;
};

}  // namespace MGL::detail
