// Turning shares of a scattered task into whole rows, or whole parts.
#pragma once

#include <cstddef>
#include <vector>

#include "mgl/core/cut.hpp"
#include "mgl/core/work.hpp"
#include "mgl/sched/scaling.hpp"

namespace MGL::detail {

/// Which device gets what of a scattered task.
struct Division {
  [[nodiscard]] bool same_as(const Division& other) const {
    return devices == other.devices && cut == other.cut;
  }

  std::vector<Worker> workers;  ///< Those that get anything, by rising index, with their shares.
  DeviceList devices;           ///< Of each part.
  Cut cut;                      ///< Of no parts, if the task keeps its own.
};

/// Assigns parts evenly, with neighbours together, starting at `devices[first]` and wrapping.
DeviceList deal(std::size_t parts, const DeviceList& devices, std::size_t first = 0);

/// Gives out `parts` equal parts so that the last is done soonest. `workers` have had share_out().
Division assign_parts(std::size_t parts, std::vector<Worker> workers);

/// Cuts `units` into one part for each of `workers`, which have had share_out(). Every part but the
/// last is a multiple of `group` units. There must be at least as many groups as workers.
Division size_parts(std::size_t units, std::size_t group, std::vector<Worker> workers);

}  // namespace MGL::detail
