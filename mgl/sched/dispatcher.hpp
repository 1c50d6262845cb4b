#pragma once

#include <mgl/context.hpp>
#include <mgl/scheduling.hpp>

#include <cstddef>
#include <optional>
#include <vector>

#include "mgl/sched/balancer.hpp"
#include "mgl/sched/device_pool.hpp"
#include "mgl/sched/device_queues.hpp"
#include "mgl/sched/placement.hpp"
#include "mgl/sched/ranking.hpp"
#include "mgl/sched/speeds.hpp"
#include "mgl/sched/speeds_file.hpp"

namespace MGL::detail {

/// Decides when and where the ready jobs of kernels run. It touches no device.
///
/// An enqueued command cannot be withdrawn, so a device gets only enough to keep it busy. Every
/// other ready job waits in the ready queue of its planned device. The plan is revised as speeds
/// become known and devices come and go. Not thread-safe.
class Dispatcher {
 public:
  Dispatcher(DevicePool& pool, Ranking& ranking, const Options& options, std::size_t host_threads);

  /// Takes a job whose predecessors are all over or in the devices' queues.
  void add(Job& job);
  /// A job to start now, or null. The job has its devices, has become a function, or has failed.
  Job* next();
  /// The devices, or the host, are done with a job that next() gave and that is `in_flight`.
  void ended(Job& job);

  /// Time has passed, so a device may be overdue.
  void reconsider();
  /// Devices have come or gone, or the priority of a waiting job has changed.
  void plan_again();
  /// A host thread has blocked on other jobs, which frees a place in the pool, or has resumed.
  void set_host_blocked(bool blocked);

  /// The estimated seconds of all waiting jobs, if one device ran them.
  [[nodiscard]] double backlog_seconds();

  [[nodiscard]] std::vector<Speed> speeds_of(const Work& work, double items);
  /// For an admitted job that has not been submitted.
  [[nodiscard]] Estimate estimate(Job& job);
  [[nodiscard]] Estimate estimate(const JobShape& shape);

  /// Writes what this run has measured to the speeds file.
  void save();

 private:
  void add_devices();
  void identify(Job& job);
  [[nodiscard]] DeviceList candidates_for(const Job& job, bool with_host) const;
  [[nodiscard]] bool is_scattered(const Job& job) const;
  [[nodiscard]] bool host_is_faster(Job& job, const DeviceList& candidates);

  void plan(Job& job, std::optional<DeviceIndex> chosen, bool again);
  void plan_scattered(Job& job, bool again);
  std::optional<DeviceIndex> ask_policy(Job& job, std::size_t part, const Offers& offers);
  void assign(Job& job, const Offer& offer, bool movable);
  void replan();

  Job* next_scattered();
  Job* next_at(DeviceIndex device, DeviceQueue& queue);
  [[nodiscard]] bool has_room(DeviceIndex device, const Job& job, double seconds, bool near) const;
  [[nodiscard]] bool is_claimed(DeviceIndex device, const ReadyQueue::Entry& entry) const;
  void start(Job& job, DeviceIndex device, double seconds);
  bool start_scattered(Job& job);
  bool steal_for(DeviceIndex thief);
  void watch();
  void learn_from(const Job& job);

  DevicePool& pool_;
  Ranking& ranking_;
  const PlacementRule rule_;
  const double lookahead_;
  const SpeedsFile file_;
  Speeds speeds_;
  DeviceQueues queues_;
  EarliestFinish placement_;
  Balancer balancer_;

  ReadyQueue scattered_;
  std::vector<std::optional<Precedence>>
      claims_;  // by device: of a scattered job that waits for it
  std::vector<Job*> failed_;
  std::size_t waiting_ = 0;
  std::size_t next_device_ = 0;  // for PLACE_ROUND_ROBIN
  std::size_t blocked_threads_ = 0;

  double now_ = 0;
  bool has_changes_ = false;  // next() may find something
  bool may_steal_ = false;
  bool stale_ = false;  // the plan rests on old estimates
  double replan_after_ = 0;
  double steal_after_ = 0;
};

}  // namespace MGL::detail
