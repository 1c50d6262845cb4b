#pragma once

#include <mgl/context.hpp>

#include <optional>
#include <string_view>

namespace MGL::detail {

inline constexpr std::string_view opencl_backend_name = "OpenCL";
inline constexpr std::string_view host_backend_name = "Host";

/// One of the names above, if `name` is one in any case of letters.
std::optional<std::string_view> find_backend(std::string_view name);

/// `options` with the environment's overrides, checked. Throws ERROR_CONTEXT.
Options complete(Options options);

}  // namespace MGL::detail
