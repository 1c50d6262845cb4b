#pragma once

#include <cstddef>
#include <vector>

#include "mgl/sched/backlog.hpp"
#include "mgl/sched/links.hpp"
#include "mgl/sched/ready_queue.hpp"

namespace MGL::detail {

/// The work of one device: what it has been given, and what waits for it in MGL.
struct DeviceQueue {
  Backlog backlog;
  ReadyQueue ready_queue;
  const Job* watched = nullptr;  ///< Of the backlog. See DevicePool::watch.
};

/// One for each device, and one for the host's threads.
class DeviceQueues {
 public:
  DeviceQueues(const Links& links, std::size_t host_threads)
      : links_(links), threads_(host_threads) {}

  void add_device() { queues_.emplace_back(); }
  [[nodiscard]] DeviceIndex devices() const { return static_cast<DeviceIndex>(queues_.size() - 1); }
  [[nodiscard]] std::size_t host_threads() const { return threads_; }

  /// `device` may be `on_host`.
  DeviceQueue& operator[](DeviceIndex device) { return queues_[table_index(device)]; }
  const DeviceQueue& operator[](DeviceIndex device) const { return queues_[table_index(device)]; }

  /// Calls `visit(device, queue)` for each, the host last, until one returns true.
  template <class Visit>
  bool any_of(const Visit& visit) {
    for (DeviceIndex device = 0; device < devices(); ++device) {
      if (visit(device, (*this)[device])) return true;
    }
    return visit(on_host, (*this)[on_host]);
  }

  /// Seconds until the device could start the first job of its ready queue.
  [[nodiscard]] double until_free(DeviceIndex device, double now) const {
    const Backlog& backlog = (*this)[device].backlog;
    if (device != on_host) return backlog.until_idle(now, slack(device));
    if (backlog.flights().size() < threads_) return 0;
    return backlog.until_idle(now, poll_delay) / static_cast<double>(threads_);
  }
  /// The same for a job behind all those of at least `priority` in the ready queue.
  [[nodiscard]] double until_start(DeviceIndex device, int priority, double now) const {
    const double lanes = device == on_host ? static_cast<double>(threads_) : 1;
    return until_free(device, now) + ((*this)[device].ready_queue.seconds(priority) / lanes);
  }
  [[nodiscard]] double until(const DispatchState::Mark& mark, double now) const {
    if (mark.seconds == 0) return 0;
    return (*this)[mark.device].backlog.until(mark.seconds, now, slack(mark.device));
  }

 private:
  static constexpr double poll_delay = 3e-3;  // until a finished job is noticed

  [[nodiscard]] double slack(DeviceIndex device) const {
    return poll_delay + links_.round_trip(device);
  }

  const Links& links_;
  std::size_t threads_;
  std::vector<DeviceQueue> queues_{1};
};

}  // namespace MGL::detail
