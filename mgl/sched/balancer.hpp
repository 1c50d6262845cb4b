#pragma once

#include <mgl/scheduling.hpp>

#include <memory>
#include <vector>

#include "mgl/sched/fleet.hpp"
#include "mgl/sched/speeds.hpp"
#include "mgl/sched/spread.hpp"

namespace MGL::detail {

/// The default policy for scattered tasks: which devices take part, and how much each gets.
///
/// Moving data costs, and measurements are noisy. So a division changes only when the time that the
/// better one has saved, or is about to, pays for the move. Not thread-safe.
class Balancer {
 public:
  Balancer(Fleet& fleet, const Speeds& speeds);

  /// The division that a ready job would get now, among `candidates`. Cheap while nothing is new.
  const Division& review(Job& job, const DeviceList& candidates, double now);
  /// Cuts the job as last reviewed, and gives it its devices. Returns false if it does not take
  /// that cut. It then needs another review, after which this cannot fail.
  static bool commit(Job& job);
  /// A job that was committed is over. Copies of its data that an earlier division left are freed.
  void ended(const Job& job);

  /// What review() would choose, and why. Changes nothing.
  [[nodiscard]] Estimate estimate(const Job& job, const DeviceList& candidates, double now) const;

 private:
  /// All that a choice rests on.
  struct Outlook {
    std::vector<Worker> workers;  // the best first
    Freight freight;
    double serial = 0;
    double noise = 0;      // of the kernels' times, as a fraction
    bool measured = true;  // every one of the workers
    bool known = true;     // the job's own kernel, on any
    bool one_kind = true;
    std::vector<double> by_count;
    Division best;
  };

  [[nodiscard]] std::shared_ptr<Spread> spread_for(const Job& job,
                                                   const DeviceList& candidates) const;
  [[nodiscard]] Outlook look(Spread& spread, const Job& job, const DeviceList& candidates,
                             double now) const;
  void rate_workers(Spread& spread, const Job& job, double now, Outlook& outlook) const;
  void decide(Spread& spread, const Job& job, const DeviceList& candidates,
              const Outlook& outlook) const;
  [[nodiscard]] double cost_of_moving(const Outlook& outlook) const;

  Fleet& fleet_;
  const Speeds& speeds_;
  std::uint64_t id_;
};

}  // namespace MGL::detail
