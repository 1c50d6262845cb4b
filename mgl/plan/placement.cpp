#include "mgl/plan/placement.hpp"

#include <algorithm>
#include <limits>

namespace MGL::detail {
namespace {

// How many times over a transfer to a busy device must pay for itself. Queues are only estimates,
// and data should not go back and forth for small differences between them.
constexpr double reluctance = 4;

}  // namespace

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
    const double start = std::max(queue, inputs) + (transfer * (queue > 0 ? reluctance : 1));
    if (start < earliest) {
      earliest = start;
      best = place;
    }
  }
  turn_ = best + 1;
  return devices[best];
}

}  // namespace MGL::detail
