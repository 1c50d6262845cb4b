// How long one step of a job takes on 1, 2, 3... devices, and how many are worth using.
#pragma once

#include <mgl/scheduling.hpp>

#include <cstddef>
#include <span>
#include <vector>

#include "mgl/core/work.hpp"
#include "mgl/sched/links.hpp"
#include "mgl/sched/locality.hpp"

namespace MGL::detail {

/// A device that takes part in a step, or might.
struct Worker {
  DeviceIndex device = 0;
  double solo_seconds = 0;  ///< If it did all the parallel work.
  double max_share = 1;     ///< The largest share that it has the memory for.
  double share = 0;         ///< The share that it gets.
};

struct StepTime {
  [[nodiscard]] double total() const { return serial + parallel + overhead; }

  double serial = 0;
  double parallel = 0;
  double overhead = 0;
};

/// Shares the work so that all finish together, as far as their room allows. Returns false if they
/// cannot hold it.
bool share_out(std::span<Worker> workers);

/// The model of a step: serial work, then data to the devices, the kernels, and halos.
class Scaling {
 public:
  Scaling(const Links& links, double serial_seconds, const DataVolume& volume)
      : links_(links), serial_(serial_seconds), volume_(volume) {}

  /// With the shares that the workers have.
  [[nodiscard]] StepTime time_on(std::span<const Worker> workers) const;

  /// Puts the best workers first, and keeps the order of equal ones.
  void rank(std::vector<Worker>& workers) const;
  /// The total on the first 1, 2, 3... of them. It is infinite for too few to hold the data.
  [[nodiscard]] std::vector<double> seconds_by_count(std::vector<Worker> ranked) const;
  /// What a change from a step of `seconds` must gain to count.
  [[nodiscard]] double tolerance(double seconds) const;
  /// The fewest that come close to the best time.
  [[nodiscard]] std::size_t worthwhile(std::span<const double> seconds_by_count) const;

  /// Of `steps` steps on `chosen`, among the counts that could have been.
  [[nodiscard]] Estimate estimate(std::span<const Worker> chosen, std::vector<double> by_count,
                                  std::size_t steps = 1) const;

 private:
  [[nodiscard]] double broadcast_seconds(std::span<const Worker> workers) const;
  [[nodiscard]] double exchange_seconds(std::span<const Worker> workers) const;

  const Links& links_;
  double serial_;
  DataVolume volume_;
};

/// Such as "3.2 ms".
std::string duration_text(double seconds);

}  // namespace MGL::detail
