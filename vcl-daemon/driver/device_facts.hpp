#pragma once

#include "vcl-daemon/driver/device.hpp"

namespace vcl::daemon {

/// Where the device's card is on the bus. Empty if the driver does not say.
std::string bus_address(cl_device_id device);

/// All that can be learned with no context: not the image formats, nor the identity.
DeviceFacts describe_device(const Device& device);

/// Asks in a context that ends with the call. If the device refuses one, there are none.
std::vector<ImageFormats> image_formats_of(Device& device);

}  // namespace vcl::daemon
