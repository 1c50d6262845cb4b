#include "mgl/core/device_filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <iterator>
#include <sstream>
#include <utility>
#include <vector>

namespace MGL::detail {
namespace {

std::vector<std::string> words_in(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool is_node(const std::string& node, const std::string& wanted) {
  std::string_view host = std::string_view(node).substr(0, node.rfind(':'));
  if (boost::iequals(node, wanted) || boost::iequals(host, wanted)) return true;
  return host.starts_with('[') && boost::iequals(host.substr(1, host.size() - 2), wanted);
}

}  // namespace

std::optional<std::string> find_mismatch(const DeviceFilter& filter, DeviceIndex index,
                                         const DeviceInfo& device) {
  if (filter.device && std::cmp_not_equal(*filter.device, index)) {
    return fmt::format("is not device {}", *filter.device);
  }
  if (const auto node = boost::trim_copy(filter.node);
      !node.empty() && !is_node(device.node, node)) {
    return fmt::format("is not on node '{}'", node);
  }
  if ((device.type & filter.type) == 0) return "is not of the required type";
  if (const auto name = boost::trim_copy(filter.name); !name.empty() &&
                                                       !boost::icontains(device.name, name) &&
                                                       !boost::icontains(device.vendor, name)) {
    return fmt::format("has no '{}' in its name", name);
  }
  if (filter.double_precision && !device.double_precision) return "lacks double precision";
  if (device.memory < filter.memory) {
    return fmt::format("has {} bytes of memory, not {}", device.memory, filter.memory);
  }
  if (filter.extensions.empty()) return std::nullopt;
  const std::vector<std::string> offered = words_in(device.extensions);
  for (const std::string& extension : words_in(filter.extensions)) {
    if (std::ranges::count(offered, extension) == 0) return "lacks the extension " + extension;
  }
  return std::nullopt;
}

}  // namespace MGL::detail
