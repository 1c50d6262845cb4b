#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// What it would take, in estimated seconds from now, for a device to start on a part.
struct Forecast {
  double queue = 0;     ///< Until it has run the kernels that it has been given.
  double inputs = 0;    ///< Until the kernels that write the part's data are done.
  double transfer = 0;  ///< To bring in the data that it lacks.
};

/// Decides where work runs. It is called under the scheduler's mutex, once for each part, in the
/// order in which tasks become ready.
class Placement {
 public:
  using Forecaster = std::function<Forecast(DeviceIndex)>;

  Placement() = default;
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;
  virtual ~Placement() = default;

  /// One of `work.eligible`. A forecast costs a walk over the part's data, so ask only for those
  /// that matter.
  virtual DeviceIndex choose(const Work& work, std::size_t part, const Forecaster& forecast) = 0;
};

/// Gives a task to the device that could start it first. Parts and sets are dealt out evenly and
/// always alike, so that their data stays put.
class EarliestStart final : public Placement {
 public:
  DeviceIndex choose(const Work& work, std::size_t part, const Forecaster& forecast) override;

 private:
  std::size_t turn_ = 0;  // where the search starts, so that ties go round
};

}  // namespace MGL::detail
