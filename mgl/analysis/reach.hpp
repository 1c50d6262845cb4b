#pragma once

#include "mgl/analysis/kernel_analysis.hpp"

namespace MGL::detail {

/// What `parts` parts of a stage do to its arguments, and whether they surely go wrong. Parts that
/// MGL may cut anew are also tried in another cut, so that one device shows what several would.
Inspection find_reaches(const KernelAnalysis& kernel, const Stage& stage, std::size_t parts);

}  // namespace MGL::detail
