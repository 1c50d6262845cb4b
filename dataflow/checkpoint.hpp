// What checkpoints and recoveries ask of a buffer's directory. None of it touches the program's
// memory, which the program may be using.
#pragma once

#include "dataflow/buffer.hpp"

namespace dataflow {

/// Some bytes that a checkpoint does not fetch, and why.
struct Exemption {
  enum class Kind : std::uint8_t {
    at_host,
    arriving,  ///< Only the host is to have them, and they are on their way.
    backed_up,
    lost,
  };

  Range bytes;
  Kind kind;
  std::shared_ptr<Buffer> backup;
};

std::vector<Exemption> exemptions(const Extent& extent);

/// For Planner::save: the copy that a checkpoint fetches, or null if the bytes are exempt.
const Replica* checkpoint_source(const Box& box, const Replicas& replicas);

/// The runs of `extent` that devices hold.
std::vector<Range> runs_on_devices(const Extent& extent);
/// The runs that are nowhere, and have not been abandoned.
std::vector<Range> lost_runs(const Buffer& buffer);

}  // namespace dataflow
