#include "mgl/core/device_filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <utility>

#include "common/text.hpp"

namespace MGL::detail {
namespace {

bool is_node(std::string_view node, std::string_view wanted) {
  const std::string_view host = node.substr(0, node.rfind(':'));
  if (boost::iequals(node, wanted) || boost::iequals(host, wanted)) return true;
  return host.starts_with('[') && boost::iequals(host.substr(1, host.size() - 2), wanted);
}

}  // namespace

std::optional<std::string> find_mismatch(const DeviceFilter& filter, DeviceIndex index,
                                         const DeviceInfo& device) {
  if (filter.device && std::cmp_not_equal(*filter.device, index)) {
    return fmt::format("is not device {}", *filter.device);
  }
  const std::string_view node = vcl::text::trim(filter.node);
  if (!node.empty() && !is_node(device.node, node)) {
    return fmt::format("is not on node '{}'", node);
  }
  if ((device.type & filter.type) == 0) return "is not of the required type";
  const std::string_view name = vcl::text::trim(filter.name);
  if (!boost::icontains(device.name, name) && !boost::icontains(device.vendor, name)) {
    return fmt::format("has no '{}' in its name", name);
  }
  if (filter.double_precision && !device.double_precision) return "lacks double precision";
  if (device.memory < filter.memory) {
    return fmt::format("has {} bytes of memory, not {}", device.memory, filter.memory);
  }
  if (filter.extensions.empty()) return std::nullopt;
  const auto offered = vcl::text::split(device.extensions, " \t\r\n");
  for (const std::string_view extension : vcl::text::split(filter.extensions, ", \t\r\n")) {
    if (std::ranges::count(offered, extension) != 0) continue;
    return fmt::format("lacks the extension {}", extension);
  }
  return std::nullopt;
}

}  // namespace MGL::detail
