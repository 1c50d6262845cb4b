// What the layers above the public classes may ask of the kernel analysis.
#pragma once

#include <mgl/argument.hpp>
#include <mgl/kernel.hpp>

#include <memory>
#include <span>

#include "mgl/analysis/inspection.hpp"

namespace MGL::detail {

/// What a launch with no handlers would do, and whether MGL could split it. Null if the kernel has
/// no analysis, or the arguments do not suit it. It builds the kernel, and throws if that fails.
std::shared_ptr<const Inspection> inspect(const Kernel& kernel, const Grid& grid,
                                          std::span<const Argument> arguments);

/// The fewest parts into which a scattered task is cut, unless the program names their number.
std::size_t least_parts();

}  // namespace MGL::detail
