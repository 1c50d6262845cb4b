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
    if (std::ranges::count(nodes, &device->node()) == 0) nodes.push_back(&device->node());
  }
  return nodes;
}

/// Why new work should stay away from a device: the greater, the more so.
int aversion(const Device& device) {
  constexpr cl_node_flags_vcl leaving =
      CL_NODE_DRAINED_VCL | CL_NODE_OVERHEATED_VCL | CL_NODE_STOPPING_VCL;
  const cl_node_flags_vcl flags = device.flags();
  if (device.node().silent) return 4;
  if ((flags & leaving) != 0) return 3;
  if ((flags & CL_NODE_DEVICE_LEASED_VCL) != 0) return 2;
  return (flags & CL_NODE_OVERLOADED_VCL) != 0 ? 1 : 0;
}

/// The lower, the better for new work. Next after aversion come the node's other programs.
std::pair<int, std::uint32_t> rank_of(const std::shared_ptr<Device>& device) {
  const Node& node = device->node();
  const std::uint32_t own = node.connected() && node.state.clients > 0 ? 1 : 0;
  return {aversion(*device), node.state.clients - own};
}

/// Puts the least busy nodes first. Programs that start together all see the same load, so ties
/// are broken by the turn that the first node gave this one.
void spread(DeviceList& devices) {
  const std::vector<Node*> nodes = nodes_of(devices);
  if (nodes.empty()) return;
  const Node* first = nodes[nodes.front()->welcome.turn % nodes.size()];
  std::ranges::rotate(devices, std::ranges::find(devices, first, [](const auto& device) {
                        return &device->node();
                      }));
  std::multimap<std::pair<int, std::uint32_t>, std::shared_ptr<Device>> by_rank;
  for (const auto& device : devices) by_rank.emplace(rank_of(device), device);
  std::ranges::transform(by_rank, devices.begin(), [](const auto& entry) { return entry.second; });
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

DeviceList Platform::shown_devices(Node& node) {
  const auto [first, is_new] = first_devices_.try_emplace(node.index, counted_devices_);
  if (is_new) counted_devices_ += static_cast<std::uint32_t>(node.welcome.devices.size());
  DeviceList shown;
  for (std::uint32_t id = 0; const DeviceFacts& facts : node.welcome.devices) {
    if (is_shown(node, facts, first->second + id)) {
      shown.push_back(std::make_shared<Device>(node, DeviceId{id}, facts));
    }
    ++id;
  }
  return shown;
}

void Platform::discover() {
  if (std::exchange(discovered_, true)) return;
  nodes_ = discover_nodes();
  if (settings().stats) reporting_platform = this;
  for (const auto& node : nodes_) {
    std::ranges::move(shown_devices(*node), std::back_inserter(devices_));
  }
  if (counted_devices_ > 0 && devices_.empty()) {
    log::warn("the device_* settings hide all of the cluster's {} devices", counted_devices_);
  }
  if (settings().device_order == DeviceOrder::spread) spread(devices_);
  const std::size_t limit = settings().max_devices;
  if (limit > 0 && devices_.size() > limit) devices_.resize(limit);
}

std::size_t Platform::find_more() {
  discover();
  std::size_t found = 0;
  for (std::unique_ptr<Node>& node : find_nodes(nodes_)) {
    for (const auto& old : nodes_) {
      if (old->address != node->address) continue;
      old->replaced = true;
      old->machine->own_load -= std::exchange(old->state.own_load, 0);
    }
    const auto is_replaced = [](const auto& device) { return device->node().replaced; };
    std::ranges::copy_if(devices_, std::back_inserter(replaced_), is_replaced);
    std::erase_if(devices_, is_replaced);

    for (auto& device : shown_devices(*node)) {
      if (settings().max_devices > 0 && devices_.size() >= settings().max_devices) break;
      devices_.push_back(std::move(device));
      ++found;
    }
    log::info("node {} has joined", node->name);
    nodes_.push_back(std::move(node));
  }
  return found;
}

DeviceList Platform::devices(cl_device_type type) {
  constexpr cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU |
                                   CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR |
                                   CL_DEVICE_TYPE_CUSTOM;
  require(type == CL_DEVICE_TYPE_ALL || (type != 0 && (type & ~known) == 0),
          CL_INVALID_DEVICE_TYPE);
  discover();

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
  if (found.size() == 1) return found;

  constexpr std::uint64_t fresh = 1'000'000'000;  // nanoseconds
  if (std::ranges::any_of(nodes, [](Node* node) { return clock_now() - node->heard > fresh; })) {
    refresh_load(nodes);
  }
  const std::shared_ptr<Device> best = std::ranges::min(found, {}, rank_of);
  std::erase_if(found, [&](const auto& device) {
    return aversion(*device) > aversion(*best) ||
           (settings().context_scope == ContextScope::node && &device->node() != &best->node());
  });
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
