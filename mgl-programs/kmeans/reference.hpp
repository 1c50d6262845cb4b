// Generated points, and k-means on the host to compare with.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "mgl-programs/kmeans/lloyd.hpp"

namespace app {

/// Points of three dimensions in `clouds` clouds, some of which overlap. Always the same.
Points cloud_points(std::size_t count, std::size_t clouds);

/// Does as many iterations from `centres` on the host, in double precision, and says how `found`
/// differs, if by more than rounding would make it.
std::optional<std::string> compare_with_host(const Points& points, const Points& centres,
                                             const Clustering& found);

}  // namespace app
