// A task's kernels, and the loop around them, as they are sent to the devices once.
#pragma once

#include <optional>
#include <vector>

#include "dataflow/plan.hpp"
#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Some work-items of a part: those whose place along one dimension lies in a range.
struct Items {
  std::uint8_t dimension = 0;
  Range range;
};

/// One iteration for a group of devices, its *members*. Allocations are named by their roles in the
/// first iteration.
struct Script {
  struct Run {
    std::size_t member = 0;
    dataflow::Launch launch;
    std::optional<Items> items;  ///< All of the part's, if empty.
  };
  struct Bytes {
    std::size_t member = 0;
    dataflow::AllocationId allocation{};
    Box box;
  };
  struct Copy {
    Bytes from;
    Bytes to;
  };
  /// The copies read what `edges` have written, and are under way while `interiors` run.
  struct Phase {
    std::vector<Run> edges;
    std::vector<Copy> copies;
    std::vector<Run> interiors;
  };
  struct Swap {
    std::size_t member = 0;
    dataflow::AllocationId first{};
    dataflow::AllocationId second{};
  };

  /// For the launches of one part that needs nothing from the others, one for each stage.
  static Script of_part(const Work& work, std::vector<dataflow::Launch> launches);

  std::size_t members = 1;
  std::vector<Phase> phases;
  std::vector<Swap> swaps;
  std::vector<Bytes> exits;  ///< Each member's copy of the number that ends the loop, if any does.
  std::vector<std::vector<dataflow::AllocationId>> written;  ///< By member.
};

}  // namespace MGL::detail
