#pragma once

#include <mgl/device.hpp>
#include <mgl/task.hpp>

#include <span>

#include "mgl/backend/opencl/programs.hpp"
#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Builds the kernels of `work`, checks its arguments and grids against them, and lists the
/// devices that can run it. Throws an Error with the cause if there is none. Thread-safe.
void admit(Work& work, const TaskOptions& options, Programs& programs,
           std::span<const DeviceInfo> devices);

}  // namespace MGL::detail
