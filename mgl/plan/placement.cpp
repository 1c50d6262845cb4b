#include "mgl/plan/placement.hpp"

#include <algorithm>
#include <limits>

namespace MGL::detail {

DeviceIndex EarliestStart::choose(const Work& work, std::size_t part, const Forecaster& forecast) {
  const DeviceList& devices = work.eligible;
  const std::size_t count = devices.size();
  if (work.parts > 1 || work.set || count == 1) {
    // Neighbouring parts share a device, so that most boundaries stay on it.
    const std::size_t place = work.parts > count ? part * count / work.parts : part;
    return devices[((work.set.value_or(0) % count) + place) % count];
  }

  std::size_t best = 0;
  double earliest = std::numeric_limits<double>::infinity();
  for (std::size_t tried = 0; tried < count; ++tried) {
    const std::size_t place = (turn_ + tried) % count;
    const auto [queue, inputs, transfer] = forecast(devices[place]);
    // A transfer can overlap the queue, but counts in full, since it takes the link from others.
    const double start = std::max(queue, inputs) + transfer;
    if (start < earliest) {
      earliest = start;
      best = place;
    }
  }
  turn_ = best + 1;
  return devices[best];
}

}  // namespace MGL::detail
