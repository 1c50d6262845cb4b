#pragma once

#include <mgl/device.hpp>

#include <optional>
#include <string>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// The first condition of `filter` that a device does not meet, worded to follow its name.
std::optional<std::string> find_mismatch(const DeviceFilter& filter, DeviceIndex index,
                                         const DeviceInfo& device);

}  // namespace MGL::detail
