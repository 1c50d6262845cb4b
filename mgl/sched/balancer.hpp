#pragma once

#include <mgl/scheduling.hpp>

#include <memory>
#include <vector>

#include "mgl/sched/balance.hpp"
#include "mgl/sched/device_pool.hpp"
#include "mgl/sched/speeds.hpp"

namespace MGL::detail {

/// The default policy for scattered tasks: which devices take part, and how much each gets.
///
/// Moving data costs, and measurements are noisy. So a division changes only when the time that the
/// better one has saved, or is about to, pays for the move. Not thread-safe.
class Balancer {
 public:
  Balancer(DevicePool& pool, const Speeds& speeds);

  /// The division that a ready job would get now, among `candidates`. Cheap while nothing is new.
  const Division& review(Job& job, const DeviceList& candidates, double now);
  /// Cuts the job as last reviewed, and sets its devices. Returns false if the job cannot take that
  /// cut. It then needs another review, after which this cannot fail.
  static bool commit(Job& job);
  /// A job that was committed is over. Copies of its data that an earlier division left are freed.
  void ended(const Job& job);

  /// What review() would choose, and why. Changes nothing.
  [[nodiscard]] Estimate estimate(const Job& job, const DeviceList& candidates, double now) const;

 private:
  /// The inputs to the choice of a division.
  struct Forecast {
    std::vector<Worker> workers;  // the best first
    DataVolume volume;
    double serial = 0;
    double noise = 0;      // of the kernels' times, as a fraction
    bool measured = true;  // on every worker
    bool known = true;     // the job's kernel has been measured on some device
    bool one_kind = true;
    std::vector<double> by_count;
    Division best;
  };

  [[nodiscard]] std::shared_ptr<Balance> balance_for(const Job& job,
                                                     const DeviceList& candidates) const;
  [[nodiscard]] Forecast forecast_for(Balance& balance, const Job& job,
                                      const DeviceList& candidates, double now) const;
  void rate_workers(Balance& balance, const Job& job, double now, Forecast& forecast) const;
  void decide(Balance& balance, const Job& job, const DeviceList& candidates,
              const Forecast& forecast) const;
  [[nodiscard]] double cost_of_moving(const Forecast& forecast) const;

  DevicePool& pool_;
  const Speeds& speeds_;
  std::uint64_t id_;
};

}  // namespace MGL::detail
