// K-means on each kind of input.
#pragma once

#include <cstddef>
#include <string>

#include "mgl-programs/common/batch.hpp"
#include "mgl-programs/formats/table.hpp"
#include "mgl-programs/kmeans/lloyd.hpp"

namespace app {

struct KmeansFlags {
  std::size_t clusters = 8;
  std::size_t seed = 1;
  bool standardize = false;
  LloydSettings lloyd{};
  TableOptions table{};
};

/// Clusters the rows of a CSV file, and returns the centres as CSV. The job's output, if it has
/// one, gets the rows with their clusters.
std::string cluster_table(const FileJob& job, const KmeansFlags& flags);

/// Writes the image with each pixel in its cluster's mean colour.
void segment_image(const FileJob& job, const KmeansFlags& flags);

}  // namespace app
