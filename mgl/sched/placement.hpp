#pragma once

#include <mgl/scheduling.hpp>

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <optional>

#include "mgl/sched/device_pool.hpp"
#include "mgl/sched/device_queues.hpp"
#include "mgl/sched/locality.hpp"
#include "mgl/sched/speeds.hpp"

namespace MGL::detail {

/// The least time that a job costs a device, and the client.
inline constexpr double least_job_seconds = 10e-6;

/// The predicted cost of running one part of a job on one device.
struct Offer : Candidate {
  [[nodiscard]] DeviceIndex index() const { return static_cast<DeviceIndex>(device); }

  Prediction prediction;
  TransferCost fetch;
  double surcharge = 0;  ///< What `finish` has for taking the job from its home.
};
using Offers = boost::container::small_vector<Offer, 8>;

/// The eligible devices that the task prefers. There may be none.
DeviceList preferred_devices(const Work& work, const std::vector<DeviceInfo>& devices);

/// The default policy for a task of one part: the device that would finish it first.
class EarliestFinish {
 public:
  EarliestFinish(DevicePool& pool, const Speeds& speeds, const DeviceQueues& queues)
      : pool_(pool), speeds_(speeds), queues_(queues) {}

  /// One for each of `devices`, with the job last in that ready queue, but first in `holder`'s.
  [[nodiscard]] Offers offers(const Job& job, std::size_t part, const DeviceList& devices,
                              double now, std::optional<DeviceIndex> holder = {}) const;

  /// Ties are broken round-robin, so that data spreads, but tiny jobs stay on one device.
  [[nodiscard]] const Offer& best(const Offers& offers) const;
  /// Records the chosen device, for breaking ties.
  void note_choice(DeviceIndex device) { last_ = device; }

 private:
  void adjust_unmeasured(const Job& job, const Locality& data, Offers& offers) const;
  void add_surcharges(const Job& job, const Locality& data, Offers& offers) const;
  void discount_noise(Offers& offers) const;
  void try_equals(const Job& job, Offers& offers) const;
  [[nodiscard]] bool awaits_trial(const Offer& offer) const;

  DevicePool& pool_;
  const Speeds& speeds_;
  const DeviceQueues& queues_;
  DeviceIndex last_ = on_host;
};

}  // namespace MGL::detail
