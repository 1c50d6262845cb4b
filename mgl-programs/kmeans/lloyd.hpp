// K-means by Lloyd's algorithm, on MapReduce.
#pragma once

#include <mgl/map_reduce.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace app {

/// Points, one after another. Every coordinate is from -1 to 1.
struct Points {
  std::size_t dimensions = 1;
  std::vector<float> coordinates{};

  [[nodiscard]] std::size_t size() const { return coordinates.size() / dimensions; }
  [[nodiscard]] std::span<const float> operator[](std::size_t index) const {
    return std::span(coordinates).subspan(index * dimensions, dimensions);
  }
};

inline double squared_distance(std::span<const float> a, std::span<const float> b) {
  double sum = 0;
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    sum += (double{a[axis]} - b[axis]) * (double{a[axis]} - b[axis]);
  }
  return sum;
}

struct LloydSettings {
  std::size_t iterations = 100;  ///< At most.
  /// It ends when no centre moves by more than this share of the least distance between two.
  double tolerance = 1e-4;
  MGL::DeviceType devices = MGL::DEVICE_ANY;
  /// Called after each iteration, with how many there have been.
  std::function<void(std::size_t, const MGL::MapReduceReport&)> on_iteration{};
};

struct Clustering {
  Points centres;
  std::vector<std::uint32_t> labels{};  ///< Each point's centre.
  std::size_t iterations = 0;
  bool converged = false;
};

/// The points go to the devices once; after that only centres and sums travel. Sums are integers,
/// so the result does not depend on which device had which points.
Clustering run_lloyd(const Points& points, Points centres, const LloydSettings& settings);

}  // namespace app
