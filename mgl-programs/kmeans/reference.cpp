#include "mgl-programs/kmeans/reference.hpp"

#include <fmt/core.h>

#include <cmath>
#include <random>

namespace app {
namespace {

void iterate_on_host(const Points& points, Clustering& state) {
  const std::size_t dimensions = points.dimensions;
  std::vector<double> sums(state.centres.coordinates.size());
  std::vector<double> sizes(state.centres.size());
  for (std::size_t point = 0; point < points.size(); ++point) {
    std::uint32_t& label = state.labels[point];
    double least = HUGE_VAL;
    for (std::uint32_t cluster = 0; cluster < sizes.size(); ++cluster) {
      const double distance = squared_distance(points[point], state.centres[cluster]);
      if (distance >= least) continue;
      least = distance;
      label = cluster;
    }
    ++sizes[label];
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      sums[(label * dimensions) + axis] += points[point][axis];
    }
  }
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const double size = sizes[at / dimensions];
    if (size != 0) state.centres.coordinates[at] = static_cast<float>(sums[at] / size);
  }
}

}  // namespace

Points cloud_points(std::size_t count, std::size_t clouds) {
  constexpr std::size_t dimensions = 3;
  std::mt19937 random(1);
  const auto uniform = [&] { return (static_cast<float>(random()) * 0x1p-31F) - 1; };
  std::vector<float> middles(clouds * dimensions);
  for (float& middle : middles) middle = 0.5F * uniform();
  Points points{dimensions, std::vector<float>(count * dimensions)};
  for (std::size_t at = 0; at < points.coordinates.size(); ++at) {
    const float first = uniform();
    points.coordinates[at] = middles[at % middles.size()] + (0.2F * (first + uniform()));
  }
  return points;
}

std::optional<std::string> compare_with_host(const Points& points, const Points& centres,
                                             const Clustering& found) {
  Clustering expected{centres, std::vector<std::uint32_t>(points.size())};
  for (std::size_t iteration = 0; iteration < found.iterations; ++iteration)
    iterate_on_host(points, expected);

  // A point that is all but halfway between two centres may go to either, and moves both a little.
  for (std::size_t cluster = 0; cluster < centres.size(); ++cluster) {
    const double off =
        std::sqrt(squared_distance(expected.centres[cluster], found.centres[cluster]));
    if (!(off < 2e-4)) return fmt::format("centre {} is {:.2g} from the host's", cluster, off);
  }
  std::size_t wrong = 0;
  for (std::size_t point = 0; point < points.size(); ++point) {
    wrong += expected.labels[point] != found.labels.at(point) ? 1 : 0;
  }
  if (wrong <= points.size() / 5000) return std::nullopt;
  return fmt::format("{} of {} points are in other clusters than on the host", wrong,
                     points.size());
}

}  // namespace app
