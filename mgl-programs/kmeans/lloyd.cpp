#include "mgl-programs/kmeans/lloyd.hpp"

#include <fmt/core.h>
#include <mgl/array.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace app {
namespace {

// A point with a 1 after its coordinates adds to its cluster's sums and count alike. That row is
// cut into blocks of four, each with a key of its own.
using Block = std::array<std::int64_t, 4>;

constexpr const char* lloyd_source = R"(
#pragma OPENCL FP_CONTRACT OFF  // every device rounds alike

void map(Emitter* out, ulong index, global const float* point, global uint* label,
         global const float* centres, uint clusters, float scale) {
  uint nearest = 0;
  float least = INFINITY;
  for (uint cluster = 0; cluster < clusters; ++cluster, centres += DIMENSIONS) {
    float sum = 0;
    for (int axis = 0; axis < DIMENSIONS; ++axis) {
      sum += (point[axis] - centres[axis]) * (point[axis] - centres[axis]);
    }
    nearest = sum < least ? cluster : nearest;
    least = sum < least ? sum : least;
  }
  *label = nearest;

  for (int block = 0; block < BLOCKS; ++block) {
    Value part;
    for (int lane = 0; lane < 4; ++lane) {
      const int axis = 4 * block + lane;
      part.sums[lane] = axis < DIMENSIONS ? (long)(point[axis] * scale) : axis == DIMENSIONS;
    }
    emit(out, nearest * BLOCKS + block, part);
  }
}

Value reduce(Value a, Value b) {
  for (int lane = 0; lane < 4; ++lane) a.sums[lane] += b.sums[lane];
  return a;
}
)";

bool has_settled(const Points& before, const Points& after, double tolerance) {
  double moved = 0;
  double gap = std::numeric_limits<double>::max();
  for (std::size_t one = 0; one < after.size(); ++one) {
    moved = std::max(moved, squared_distance(before[one], after[one]));
    for (std::size_t other = 0; other < one; ++other) {
      gap = std::min(gap, squared_distance(after[one], after[other]));
    }
  }
  return moved <= tolerance * tolerance * gap;
}

}  // namespace

Clustering run_lloyd(const Points& points, Points centres, const LloydSettings& settings) {
  const std::size_t dimensions = points.dimensions;
  const std::size_t blocks = (dimensions / 4) + 1;
  MGL::MapReduce<std::uint32_t, Block> step(
      lloyd_source,
      {.value = "struct { long sums[4]; }",
       .build_options = fmt::format("-DDIMENSIONS={} -DBLOCKS={}", dimensions, blocks),
       .private_keys = std::max<std::size_t>(16, centres.size() * blocks),
       .task = {.name = "k-means", .device_type = settings.devices}});
  // The finest steps at which the sum of all points cannot overflow.
  const float scale = std::ldexp(1.0F, 62 - static_cast<int>(std::bit_width(points.size())));
  const MGL::Array coordinates(points.coordinates);
  coordinates.TrustHost();
  const MGL::Array<std::uint32_t> labels(points.size());

  Clustering result{std::move(centres)};
  while (result.iterations < settings.iterations && !result.converged) {
    const Points before = result.centres;
    const auto sums =
        step.Run(points.size(), PerRecord(coordinates), PerRecord(labels, MGL::OVERWRITE),
                 in(MGL::Array<float>(before.coordinates)), before.size(), scale);
    // A cluster that has lost its points has no keys, and stays where it is.
    for (std::size_t first = 0; first < sums.size(); first += blocks) {
      const auto sum = [&](std::size_t axis) {
        return static_cast<double>(sums.at(first + (axis / 4)).second.at(axis % 4));
      };
      for (std::size_t axis = 0; axis < dimensions; ++axis) {
        result.centres.coordinates.at((sums[first].first / blocks * dimensions) + axis) =
            static_cast<float>(sum(axis) / scale / sum(dimensions));
      }
    }
    result.converged = has_settled(before, result.centres, settings.tolerance);
    ++result.iterations;
    if (settings.on_iteration) settings.on_iteration(result.iterations, step.GetReport());
  }
  result.labels = labels.Read();
  return result;
}

}  // namespace app
