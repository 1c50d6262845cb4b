#pragma once

#include "vcl-daemon/driver/device.hpp"

namespace vcl::daemon {

/// The caller holds the driver's guard, here and below.
KernelFacts describe_kernel(const Device& device, cl_kernel kernel);

/// Finds the sizes and alignments of structs and typedefs that are passed by value, and which of
/// them are samplers. Drivers do not tell, and some take any size, so this asks the compiler:
/// `build` must build the program's source with the given text after it, or return null.
void probe_parameters(const Device& device, Built& built,
                      const std::function<Native<cl_program>(const std::string&)>& build);

}  // namespace vcl::daemon
