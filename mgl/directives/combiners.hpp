#pragma once

#include <mgl/reduction.hpp>

#include <string>
#include <string_view>

namespace MGL::directives {

/// What `reduction(combiner: ...)` does to elements of `type`, as OpenCL C names it. The combiner
/// is one of OpenMP's operators, or a function of the kernel's source if it has an `identity`.
MGL::detail::Reduction reduction_by(std::string_view combiner, std::string_view type,
                                    std::string identity);

}  // namespace MGL::directives
