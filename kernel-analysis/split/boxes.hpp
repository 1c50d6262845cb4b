// Sets of bytes, as short lists of boxes.
#pragma once

#include "dataflow/box.hpp"

namespace vcl::analysis {

using Boxes = std::vector<dataflow::Box>;

/// False only if they have no byte in common. It may be true of boxes with different pitches that
/// interleave over many rows.
bool may_overlap(const dataflow::Box& a, const dataflow::Box& b);
bool may_overlap(const Boxes& a, const Boxes& b);

/// The same bytes, in fewer boxes where some meet.
Boxes joined(Boxes boxes);

/// More bytes, in simpler boxes: gaps are filled where they are cheaper to send than to skip.
Boxes coarsened(Boxes boxes);

dataflow::Range hull_of(const Boxes& boxes);

}  // namespace vcl::analysis
