#include "mgl-programs/kmeans/seeding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace app {
namespace {

void add_point(Points& to, std::span<const float> point) {
  to.coordinates.insert(to.coordinates.end(), point.begin(), point.end());
}

/// Adds centres until there are `clusters`, or every point is one. Each is the best of a few
/// points, drawn by their squared distance from the centres so far.
void add_centres(const Points& points, std::size_t clusters, std::mt19937_64& random,
                 Points& centres) {
  std::vector<double> nearest(points.size(), std::numeric_limits<double>::max());
  std::vector<double> running(points.size());
  const int tries = 2 + static_cast<int>(std::log(static_cast<double>(clusters)));
  for (std::size_t counted = 0; centres.size() < clusters;) {
    for (; counted < centres.size(); ++counted) {
      for (std::size_t at = 0; at < points.size(); ++at) {
        nearest[at] = std::min(nearest[at], squared_distance(points[at], centres[counted]));
      }
    }
    std::partial_sum(nearest.begin(), nearest.end(), running.begin());
    if (running.back() == 0) return;

    std::size_t best = 0;
    double least = std::numeric_limits<double>::max();
    for (int attempt = 0; attempt < tries; ++attempt) {
      const double draw = static_cast<double>((random() >> 11U) + 1) * 0x1p-53 * running.back();
      const std::size_t drawn = std::ranges::lower_bound(running, draw) - running.begin();
      double cost = 0;
      for (std::size_t at = 0; at < points.size(); ++at) {
        cost += std::min(nearest[at], squared_distance(points[at], points[drawn]));
      }
      if (cost < least) {
        least = cost;
        best = drawn;
      }
    }
    add_point(centres, points[best]);
  }
}

}  // namespace

Points first_centres(const Points& points, std::size_t clusters, std::size_t seed) {
  std::mt19937_64 random(seed);
  Points centres{points.dimensions};
  add_point(centres, points[random() % points.size()]);
  if (const std::size_t wanted = std::max<std::size_t>(16384, 4 * clusters);
      points.size() > wanted) {
    Points sample{points.dimensions};
    while (sample.size() < wanted) add_point(sample, points[random() % points.size()]);
    add_centres(sample, clusters, random, centres);
  }
  // Rare values may have missed the sample.
  if (centres.size() < clusters) add_centres(points, clusters, random, centres);
  return centres;
}

}  // namespace app
