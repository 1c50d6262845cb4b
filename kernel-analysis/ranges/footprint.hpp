// What a summary says of one launch.
#pragma once

#include "kernel-analysis/ranges/invocation.hpp"
#include "kernel-analysis/summary/summary.hpp"

namespace vcl::analysis {

/// Some bytes that an access may touch. The box counts from the start of its argument's buffer.
struct Touch {
  const Access* access;
  Box box;
  bool is_certain;  ///< All of them are surely written.
  bool is_exact;    ///< Some work-item surely makes the access, at each of them.
};

/// Every byte within its arguments that the work-groups of `slab` may touch. The kernel must not be
/// opaque. The time that this takes is bounded: past the bound, the answer is whole arguments.
/// With `margin`, it has that many bytes on either side of each buffer too. None may then start
/// below `margin`.
std::vector<Touch> footprint(const KernelSummary& kernel, const Invocation& invocation, Slab slab,
                             std::uint64_t margin = 0);

/// A rough count of the instructions that all its work-items run.
double estimate_work(const KernelSummary& kernel, const Invocation& invocation);

}  // namespace vcl::analysis
