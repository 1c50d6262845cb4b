// What the merged device tells the user: in the profile, and when a launch cannot fit.
#pragma once

#include "vcl-icd/merge/parts.hpp"

namespace vcl::merge {

std::string describe_split(const Division& division, const analysis::KernelSummary& kernel);
void profile_launch(const std::string& kernel, std::string how,
                    const std::vector<icd::Crossing>& crossings);

/// Some part of `parts` must not fit.
std::string describe_misfit(const MergedContext& merged, const LaunchRequest& request,
                            const Parts& parts);

/// `why_whole` is empty if it is the parts that do not fit.
[[noreturn]] void throw_misfit(const std::string& kernel, const std::string& misfit,
                               std::string_view why_whole);

/// Throws unless the first member has room for all of each argument.
void require_fit(const MergedContext& merged, const LaunchRequest& request,
                 std::string_view why_whole);

}  // namespace vcl::merge
