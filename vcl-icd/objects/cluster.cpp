#include "vcl-icd/objects/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "vcl-icd/objects/analysis.hpp"
#include "vcl-icd/session/discovery.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {
namespace {

std::atomic<const Cluster*> reporting_cluster = nullptr;

constexpr cl_node_flags_vcl leaving =
    CL_NODE_DRAINED_VCL | CL_NODE_OVERHEATED_VCL | CL_NODE_STOPPING_VCL;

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

  const auto is_type = [&](DeviceType type) {
    return (facts.value<cl_device_type>(CL_DEVICE_TYPE) & raw(type)) != 0;
  };
  const Settings& wanted = settings();
  return is_chosen(node.address) && passes_filter(wanted.device_type, is_type) &&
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
  const cl_node_flags_vcl flags = device.flags();
  if (device.node().silent || device.node().has_dismissed || device.node().state.closed) return 4;
  if ((flags & leaving) != 0) return 3;
  if ((flags & CL_NODE_DEVICE_LEASED_VCL) != 0) return 2;
  return (flags & CL_NODE_OVERLOADED_VCL) != 0 ? 1 : 0;
}

/// The lower, the better for new work. Next after aversion come the node's other programs.
std::pair<int, std::uint32_t> rank_of(const std::shared_ptr<Device>& device) {
  return {aversion(*device), device->node().other_clients()};
}

}  // namespace

Cluster& Cluster::get() {
  static auto* const cluster = new Cluster;  // never destroyed, like the runtime
  return *cluster;
}

// The least busy nodes come first. Programs that start together all see the same load, so ties are
// broken by the turn that the first node gave this one.
void Cluster::spread(DeviceList& devices) {
  const std::vector<Node*> nodes = nodes_of(devices);
  if (nodes.empty()) return;
  const Node* first = nodes[nodes.front()->welcome.rotation % nodes.size()];
  std::ranges::rotate(devices, std::ranges::find(devices, first, [](const auto& device) {
                        return &device->node();
                      }));
  std::multimap<std::pair<int, std::uint32_t>, std::shared_ptr<Device>> by_rank;
  for (const auto& device : devices) by_rank.emplace(rank_of(device), device);
  std::ranges::transform(by_rank, devices.begin(), [](const auto& entry) { return entry.second; });
}

DeviceList Cluster::shown_devices(Node& node) {
  const auto [first, is_new] = first_devices_.try_emplace(node.index, counted_devices_);
  if (is_new) counted_devices_ += static_cast<std::uint32_t>(node.welcome.devices.size());
  DeviceList shown;
  for (std::uint32_t id = 0; const DeviceFacts& facts : node.welcome.devices) {
    const auto& device = all_.emplace_back(std::make_shared<Device>(node, facts));
    device->passes_filters = is_shown(node, facts, first->second + id++);
    if (device->passes_filters) shown.push_back(device);
  }
  return shown;
}

void Cluster::discover() {
  if (std::exchange(discovered_, true)) return;
  nodes_ = discover_nodes();
  if (settings().stats) reporting_cluster = this;
  for (const auto& node : nodes_) {
    std::ranges::move(shown_devices(*node), std::back_inserter(devices_));
  }
  if (counted_devices_ > 0 && devices_.empty()) {
    log::warn("the device_* settings hide all of the cluster's {} devices", counted_devices_);
  }
  for (const auto& node : nodes_) {
    if (counted_devices_ > 0 || node->welcome.withheld.empty()) continue;
    log::error("node {}: none of its devices is for this key ({})", node->name,
               node->welcome.withheld);
  }
  if (settings().device_order == DeviceOrder::spread) spread(devices_);
  if (settings().device_order == DeviceOrder::stable) {
    decltype(devices_) last;
    for (auto& device : std::exchange(devices_, {})) {
      ((device->flags() & leaving) == 0 ? devices_ : last).push_back(std::move(device));
    }
    std::ranges::move(last, std::back_inserter(devices_));
  }
  const std::size_t limit = settings().max_devices;
  if (limit > 0 && devices_.size() > limit) devices_.resize(limit);
  if (settings().merge != Merging::off && !devices_.empty()) merge_devices();
}

void Cluster::merge_devices() {
  if (const auto problem = ProgramAnalysis::why_unavailable()) {
    return log::error("the devices are not merged, as {}", *problem);
  }
  const auto prefer = [&](const auto& test) {
    if (std::ranges::any_of(devices_, test)) std::erase_if(devices_, std::not_fn(test));
  };
  prefer([](const std::shared_ptr<Device>& device) {
    return (device->fact<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0 &&
           !device->facts().is_cpu();
  });
  prefer([](const std::shared_ptr<Device>& device) { return (device->flags() & leaving) == 0; });
  // A kernel's arguments and a buffer's bytes must mean the same to all.
  prefer([first = devices_.front()](const std::shared_ptr<Device>& device) {
    return device->limits().largest_size == first->limits().largest_size &&
           device->fact<cl_bool>(CL_DEVICE_ENDIAN_LITTLE) == CL_TRUE;
  });
  if (devices_.size() > 1) devices_ = {std::make_shared<Device>(devices_)};
}

std::size_t Cluster::find_more() {
  discover();
  if (!devices_.empty() && devices_.front()->is_merged()) return 0;  // its limits must not change
  survey([](const Node& node) { return node.state.closed && !node.lost(); });
  for (std::unique_ptr<Node>& node : find_nodes(nodes_, true)) {
    for (const auto& old : nodes_) {
      if (old->address != node->address) continue;
      old->replaced = true;
      old->machine->own_load -= std::exchange(old->state.own_load, 0);
    }
    take_up(std::move(node));
  }
  const auto is_replaced = [](const auto& device) { return device->node().replaced; };
  std::erase_if(devices_, is_replaced);
  std::erase_if(unlisted_, is_replaced);
  const std::size_t known = devices_.size();
  for (auto& device : std::exchange(unlisted_, {})) {
    if (settings().max_devices > 0 && devices_.size() >= settings().max_devices) break;
    devices_.push_back(std::move(device));
  }
  return devices_.size() - known;
}

void Cluster::find_unknown() {
  for (std::unique_ptr<Node>& node : find_nodes(nodes_, false)) take_up(std::move(node));
}

void Cluster::take_up(std::unique_ptr<Node> node) {
  std::ranges::move(shown_devices(*node), std::back_inserter(unlisted_));
  log::info("node {} has joined", node->name);
  nodes_.push_back(std::move(node));
}

void Cluster::survey(const std::function<bool(const Node&)>& is_wanted) {
  std::vector<Node*> wanted;
  for (const auto& node : nodes_) {
    if (!node->replaced && !node->has_dismissed && !node->connected() && is_wanted(*node))
      wanted.push_back(node.get());
  }
  probe(wanted);
}

const DeviceList& Cluster::devices() {
  discover();
  return devices_;
}

DeviceList Cluster::allocate(DeviceList devices) {
  const std::vector<Node*> nodes = nodes_of(devices);
  if (devices.size() == 1) return devices;

  constexpr std::uint64_t fresh = 1'000'000'000;  // nanoseconds
  if (std::ranges::any_of(nodes, [](Node* node) { return clock_now() - node->heard > fresh; })) {
    refresh_load(nodes);
  }
  DeviceList ranked = devices;
  if (settings().device_order == DeviceOrder::stable) spread(ranked);
  const std::shared_ptr<Device> best = std::ranges::min(ranked, {}, rank_of);
  std::erase_if(devices, [&](const auto& device) {
    return aversion(*device) > aversion(*best) ||
           (settings().context_scope == ContextScope::node && &device->node() != &best->node());
  });
  return devices;
}

void Cluster::print_statistics() {
  const Cluster* cluster = reporting_cluster;
  if (cluster == nullptr) return;
  for (const auto& node : cluster->nodes_) {
    const Traffic traffic = node->traffic();
    log::line(fmt::format("node {}: {} round trips, {} bytes sent, {} bytes received", node->name,
                          traffic.round_trips, traffic.bytes_sent, traffic.bytes_received));
  }
}

}  // namespace vcl::icd
