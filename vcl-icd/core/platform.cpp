#include "vcl-icd/core/platform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "vcl-wire/config/text.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {
namespace {

std::atomic<const Platform*> reporting_platform = nullptr;

template <class T>
bool passes_filter(const std::vector<T>& filter, const auto& matches) {
  return filter.empty() || std::ranges::any_of(filter, matches);
}

bool is_shown(const Node& node, const DeviceFacts& facts, std::uint32_t index) {
  const auto within = [&](cl_device_info name) {
    return [whole = text::lower(facts.text(name))](const std::string& part) {
      return whole.find(text::lower(part)) != std::string::npos;
    };
  };
  const auto names_node = [&](const std::string& given) {
    return text::lower(given) == text::lower(node.name) ||
           text::lower(given) == text::lower(node.address.host);
  };
  const auto is_type = [&](DeviceType type) {
    return (facts.value<cl_device_type>(CL_DEVICE_TYPE) & raw(type)) != 0;
  };
  const Settings& wanted = settings();
  return passes_filter(wanted.device_nodes, names_node) &&
         passes_filter(wanted.device_type, is_type) &&
         passes_filter(wanted.device_vendor, within(CL_DEVICE_VENDOR)) &&
         passes_filter(wanted.device_name, within(CL_DEVICE_NAME)) &&
         passes_filter(wanted.device_index, [&](std::uint32_t given) { return given == index; });
}

std::vector<Node*> nodes_of(const DeviceList& devices) {
  std::vector<Node*> nodes;
  for (const auto& device : devices) {
    if (nodes.empty() || nodes.back() != &device->node()) nodes.push_back(&device->node());
  }
  return nodes;
}

/// The programs on a node other than this one.
std::uint32_t other_clients(const Node* node) {
  return node->welcome.clients - (node->connected() && node->welcome.clients > 0 ? 1 : 0);
}

/// Puts the least busy nodes first. Programs that start together all see the same load, so ties
/// are broken by the turn that the first node gave this one.
void spread(DeviceList& devices) {
  std::vector<Node*> nodes = nodes_of(devices);
  if (nodes.empty()) return;
  const auto turn = static_cast<std::ptrdiff_t>(nodes.front()->welcome.turn % nodes.size());
  std::rotate(nodes.begin(), nodes.begin() + turn, nodes.end());
  std::multimap<std::uint32_t, const Node*> by_load;
  for (const Node* node : nodes) by_load.emplace(other_clients(node), node);
  DeviceList ordered;
  for (const auto& entry : by_load) {
    std::ranges::copy_if(devices, std::back_inserter(ordered),
                         [&](const auto& device) { return &device->node() == entry.second; });
  }
  devices = std::move(ordered);
}

}  // namespace

Platform& Platform::get() {
  static Platform& platform = create();
  return platform;
}

bool Platform::is_offered() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  return std::getenv("VCL_WORKER") == nullptr && !settings().nodes.empty();
}

void Platform::discover() {
  nodes_ = discover_nodes();
  if (settings().stats) reporting_platform = this;
  std::uint32_t index = 0;
  for (const auto& node : nodes_) {
    for (std::uint32_t id = 0; const DeviceFacts& facts : node->welcome.devices) {
      if (is_shown(*node, facts, index++)) {
        devices_.push_back(std::make_shared<Device>(*node, DeviceId{id}, facts));
      }
      ++id;
    }
  }
  if (index > 0 && devices_.empty()) {
    log::warn("the device_* settings hide all of the cluster's {} devices", index);
  }
  if (settings().device_order == DeviceOrder::spread) spread(devices_);
  const std::size_t limit = settings().max_devices;
  if (limit > 0 && devices_.size() > limit) devices_.resize(limit);
}

DeviceList Platform::devices(cl_device_type type) {
  constexpr cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU |
                                   CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR |
                                   CL_DEVICE_TYPE_CUSTOM;
  require(type == CL_DEVICE_TYPE_ALL || (type != 0 && (type & ~known) == 0),
          CL_INVALID_DEVICE_TYPE);
  if (!std::exchange(discovered_, true)) discover();

  DeviceList found;
  for (const auto& device : devices_) {
    const auto own =
        device->fact<cl_device_type>(CL_DEVICE_TYPE) & ~cl_device_type{CL_DEVICE_TYPE_DEFAULT};
    const bool is_default = device == devices_.front();
    if ((type & (own | (is_default ? CL_DEVICE_TYPE_DEFAULT : 0))) != 0) found.push_back(device);
  }
  require(!found.empty(), CL_DEVICE_NOT_FOUND);
  return found;
}

DeviceList Platform::allocate(cl_device_type type) {
  DeviceList found = devices(type);
  const std::vector<Node*> nodes = nodes_of(found);
  if (settings().context_scope == ContextScope::cluster || nodes.size() == 1) return found;

  constexpr std::uint64_t fresh = 1'000'000'000;  // nanoseconds
  if (std::ranges::any_of(nodes, [](Node* node) { return clock_now() - node->heard > fresh; })) {
    refresh_load(nodes);
  }
  const Node* chosen = std::ranges::min(nodes, {}, other_clients);
  std::erase_if(found, [&](const auto& device) { return &device->node() != chosen; });
  return found;
}

void Platform::print_statistics() {
  const Platform* platform = reporting_platform;
  if (platform == nullptr) return;
  for (const auto& node : platform->nodes_) {
    const Traffic traffic = node->traffic();
    log::line(fmt::format("node {}: {} round trips, {} bytes sent, {} bytes received", node->name,
                          traffic.round_trips, traffic.bytes_sent, traffic.bytes_received));
  }
}

}  // namespace vcl::icd
