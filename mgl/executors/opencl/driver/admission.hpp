#pragma once

#include <mgl/device.hpp>
#include <mgl/task.hpp>

#include <span>

#include "mgl/core/work.hpp"
#include "mgl/executors/opencl/driver/programs.hpp"

namespace MGL::detail {

/// Builds the kernels of `work`. A buffer that is INOUT only by its own setting becomes INPUT where
/// a kernel takes it as const, and is not seen to cast that away. Throws ERROR_BUILD or
/// ERROR_KERNEL_NAME. Thread-safe.
void bind_kernels(Work& work, Programs& programs);

/// Builds what is to run for each stage, unless that has been done for `members` devices.
void build_stages(Work& work, Programs& programs, std::size_t members);

/// Checks the arguments of `work` against its kernels, and converts its numbers. Throws Error.
void bind_arguments(Work& work);

/// Checks the grids of bound work, and lists the devices that can run it. Throws an Error with the
/// cause, and changes nothing, if there is none. It may be called again when devices have joined.
void find_eligible(Work& work, std::span<const DeviceInfo> devices);

}  // namespace MGL::detail
