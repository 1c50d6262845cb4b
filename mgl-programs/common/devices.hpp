#pragma once

#include <mgl/context.hpp>

#include <algorithm>
#include <stdexcept>

namespace app {

/// Starts MGL. Throws unless it has a device of that type, so that the error does not name an
/// input.
inline void open_devices(MGL::DeviceType type) {
  MGL::Context::CreateContext("OpenCL");
  const auto suits = [&](const MGL::DeviceInfo& device) { return (device.type & type) != 0; };
  if (std::ranges::none_of(MGL::Context::GetDevices(), suits)) {
    throw std::runtime_error("there is no device of the kind that --devices asks for");
  }
}

}  // namespace app
