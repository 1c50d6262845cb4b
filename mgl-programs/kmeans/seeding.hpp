#pragma once

#include <cstddef>

#include "mgl-programs/kmeans/lloyd.hpp"

namespace app {

/// Starting centres that lie far apart, by greedy k-means++ on a sample. They are the same
/// everywhere for the same seed. There are fewer than `clusters` only if the points have fewer
/// different values.
Points first_centres(const Points& points, std::size_t clusters, std::size_t seed);

}  // namespace app
