// What a way to run a launch is expected to take, in nanoseconds.
#pragma once

#include "vcl-icd/merge/kernel_record.hpp"
#include "vcl-icd/merge/merged_context.hpp"

namespace vcl::merge {

/// What running in so many parts adds, on the client and in latency.
double overhead_of(const MergedContext& merged, std::size_t parts);

/// For the launch that `record` is considering, on a member of weight 1. Until it has been measured
/// this is a guess, good to within a factor of 10 or so.
double time_of(const MergedContext& merged, KernelRecord& record);

/// The bytes that a division's parts need, and those of them that they lack. It tells which
/// dimension moves least.
double bytes_for(const MergedContext& merged, const LaunchRequest& request,
                 const Division& division);

Cost cost_of(MergedContext& merged, const LaunchRequest& request, KernelRecord& record,
             const Division& division, const Weights& weights);

/// Whether the parts exchange only their borders, and would wait for those long enough that they
/// had better run in halves.
bool gains_by_halves(MergedContext& merged, const LaunchRequest& request, KernelRecord& record,
                     const Division& division, const Weights& weights);

/// The member that would have `whole`, which has one part, done first.
std::size_t best_member(MergedContext& merged, const LaunchRequest& request, KernelRecord& record,
                        const Division& whole, const Weights& weights);

}  // namespace vcl::merge
