// A profile as text. docs/mgl.md describes both formats.
#pragma once

#include <mgl/device.hpp>
#include <mgl/profile.hpp>

#include <iosfwd>
#include <span>

namespace MGL::detail {

void write_csv(std::ostream& stream, std::span<const TaskProfile> tasks,
               std::span<const DeviceInfo> devices);

void write_graphviz(std::ostream& stream, std::span<const TaskProfile> tasks,
                    std::span<const DeviceInfo> devices);

}  // namespace MGL::detail
