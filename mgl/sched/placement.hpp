#pragma once

#include <mgl/scheduling.hpp>

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <optional>

#include "mgl/sched/fleet.hpp"
#include "mgl/sched/locality.hpp"
#include "mgl/sched/speeds.hpp"
#include "mgl/sched/stations.hpp"

namespace MGL::detail {

/// The least that a job takes of a device's time, and of the client's.
inline constexpr double least_job_seconds = 10e-6;

/// What it would mean to run one part of a job on one device.
struct Offer : Candidate {
  [[nodiscard]] DeviceIndex index() const { return static_cast<DeviceIndex>(device); }

  Reading reading;
  TransferCost fetch;
};
using Offers = boost::container::small_vector<Offer, 8>;

/// The eligible devices that the task prefers. There may be none.
DeviceList preferred_devices(const Work& work, const std::vector<DeviceInfo>& devices);

/// The default policy for a task of one part: the device that would finish it first.
class EarliestFinish {
 public:
  EarliestFinish(Fleet& fleet, const Speeds& speeds, const Stations& stations)
      : fleet_(fleet), speeds_(speeds), stations_(stations) {}

  /// One for each of `devices`, behind their agendas; but first in that of `holder`, if given.
  [[nodiscard]] Offers offers(const Job& job, std::size_t part, const DeviceList& devices,
                              double now, std::optional<DeviceIndex> holder = {}) const;

  /// Ties go round, so that data spreads; but trifles stay together.
  [[nodiscard]] const Offer& best(const Offers& offers) const;
  /// The best has been taken.
  void note_choice(DeviceIndex device) { last_ = device; }

 private:
  void allow_for_ignorance(const Job& job, const Locality& data, Offers& offers) const;
  void discount_noise(Offers& offers) const;
  void try_equals(const Job& job, Offers& offers) const;
  [[nodiscard]] bool awaits_trial(const Offer& offer) const;

  Fleet& fleet_;
  const Speeds& speeds_;
  const Stations& stations_;
  DeviceIndex last_ = on_host;
};

}  // namespace MGL::detail
