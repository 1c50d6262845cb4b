// The half of a MapReduce that follows the maps: combining on each device, and reducing across
// them.
#pragma once

#include <mgl/map_reduce.hpp>
#include <mgl/task_bag.hpp>

#include <cstddef>
#include <vector>

#include "mgl/patterns/map_program.hpp"
#include "mgl/patterns/pairs.hpp"

namespace MGL::patterns {

/// What one chunk emitted.
struct Mapped {
  PairBuffer log;
  std::size_t pairs = 0;
  std::size_t device = 0;  ///< That has it.
};

/// What all phases of one run need.
struct Pipeline {
  MapProgram program;
  PairSize size;
  TaskOptions options;
  std::size_t devices = 1;
  std::size_t most_pairs = 0;       ///< In one buffer.
  std::size_t combined_before = 0;  ///< The pairs that left the devices in the last run, if any.

  /// The options, with the phase in the name.
  [[nodiscard]] TaskOptions options_for(const char* phase) const;
};

/// Waits for all of a bag's tasks, and throws the first failure.
void finish_all(TaskBag& bag);

/// One pair for each key, in no order.
detail::UntypedMapReduce::Pairs shuffle(const Pipeline& pipeline, std::vector<Mapped> mapped,
                                        MapReduceReport& report);

}  // namespace MGL::patterns
