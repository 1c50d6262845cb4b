#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "mgl/sched/agenda.hpp"
#include "mgl/sched/backlog.hpp"
#include "mgl/sched/links.hpp"

namespace MGL::detail {

/// The work of one device: what it has been given, and what waits for it in MGL.
struct Station {
  Backlog backlog;
  Agenda agenda;
  const Job* watched = nullptr;  ///< Of the backlog. See Fleet::watch.
};

/// One for each device, and one for the host's threads.
class Stations {
 public:
  Stations(const Links& links, std::size_t host_threads) : links_(links), threads_(host_threads) {}

  void add_device() { stations_.emplace_back(); }
  [[nodiscard]] DeviceIndex devices() const {
    return static_cast<DeviceIndex>(stations_.size() - 1);
  }
  [[nodiscard]] std::size_t host_threads() const { return threads_; }

  /// `device` may be `on_host`.
  Station& operator[](DeviceIndex device) { return stations_[slot_of(device)]; }
  const Station& operator[](DeviceIndex device) const { return stations_[slot_of(device)]; }

  /// Calls `visit(device, station)` for each, the host last, until one returns true.
  template <class Visit>
  bool any_of(const Visit& visit) {
    for (DeviceIndex device = 0; device < devices(); ++device) {
      if (visit(device, (*this)[device])) return true;
    }
    return visit(on_host, (*this)[on_host]);
  }

  /// Seconds until the device could start another job, were that the first of its agenda.
  [[nodiscard]] double until_free(DeviceIndex device, double now) const {
    const Backlog& backlog = (*this)[device].backlog;
    if (device != on_host) return backlog.until_idle(now, slack(device));
    if (backlog.flights().size() < threads_) return 0;
    return backlog.until_idle(now, noticing) / static_cast<double>(threads_);
  }
  /// The same behind the whole agenda, less the jobs of a lower priority.
  [[nodiscard]] double until_turn(DeviceIndex device, int priority, double now) const {
    const double lanes = device == on_host ? static_cast<double>(threads_) : 1;
    return until_free(device, now) + ((*this)[device].agenda.seconds(priority) / lanes);
  }
  [[nodiscard]] double until(const Booking::Mark& mark, double now) const {
    if (mark.seconds == 0) return 0;
    return (*this)[mark.device].backlog.until(mark.seconds, now, slack(mark.device));
  }

 private:
  static constexpr double noticing = 3e-3;  // that it may take to look at what has finished

  static std::size_t slot_of(DeviceIndex device) { return static_cast<DeviceIndex>(device + 1); }
  [[nodiscard]] double slack(DeviceIndex device) const {
    return noticing + links_.round_trip(device);
  }

  const Links& links_;
  std::size_t threads_;
  std::vector<Station> stations_{1};
};

}  // namespace MGL::detail
