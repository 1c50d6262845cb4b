#pragma once

#include <span>

#include "vcl-wire/protocol/facts.hpp"

namespace vcl::icd {

/// The merged device's: its members' common features and least limits, and the sums of their memory
/// and compute units. None counts for more than `memory_limit` bytes, unless that is 0.
DeviceFacts merged_facts(std::span<const DeviceFacts> members, std::uint64_t memory_limit);

/// The first thing of which `candidate` has less than `shown` promises, in words; or nothing. Their
/// speeds do not count.
std::string_view shortfall(const DeviceFacts& candidate, const DeviceFacts& shown,
                           bool counts_memory);

}  // namespace vcl::icd
