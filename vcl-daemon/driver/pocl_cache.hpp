// PoCL's own cache of code, which all workers of one account share, even across nodes.
#pragma once

#include <string_view>

#include "common/descriptor.hpp"
#include "vcl-daemon/driver/device.hpp"

namespace vcl::daemon {

/// Whether the device is PoCL's, and that cache is on.
bool has_pocl_cache(const Device& device);

/// PoCL 3.1 removes a cached program before it writes it again, and a process that builds the same
/// meanwhile fails or aborts. So a worker holds the returned lock while it builds that source. One
/// that cannot lock, or has waited 30 s, goes ahead.
[[nodiscard]] Descriptor lock_pocl_cache(std::string_view source);

}  // namespace vcl::daemon
