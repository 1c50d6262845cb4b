#include "vcl-icd/objects/substitutes.hpp"

#include "vcl-icd/executor/physical_device.hpp"
#include "vcl-icd/objects/cluster.hpp"
#include "vcl-icd/objects/merged_facts.hpp"

namespace vcl::icd {
namespace {

std::string why_unfit(const Device& candidate, const Device& shown) {
  if (candidate.node().state.standing(candidate.id()).leased) return "is leased to another program";
  const Device::Limits& has = candidate.limits();
  const Device::Limits& needs = shown.limits();
  if (has.allows_uneven_groups < needs.allows_uneven_groups ||
      has.has_sub_groups < needs.has_sub_groups ||
      has.unreported_group_size < needs.unreported_group_size) {
    return "runs fewer kinds of work-group";
  }
  const std::string_view lack = shortfall(candidate.facts(), shown.facts(), !shown.is_merged());
  return lack.empty() ? "" : fmt::format("falls short in {}", lack);
}

/// The lower, the better.
auto fitness_of(const Device& candidate, const Device& shown) {
  const Node& node = candidate.node();
  const bool is_busy = node.state.standing(candidate.id()).shared || candidate.has_context();
  const auto type = [](const Device& device) {
    return device.fact<cl_device_type>(CL_DEVICE_TYPE);
  };
  return std::tuple(node.state.asks_to_leave(), !candidate.passes_filters,
                    type(candidate) != type(shown), is_busy, candidate.model() != shown.model(),
                    node.machine->overloaded(), node.other_clients());
}

}  // namespace

Substitutes substitutes_for(const Device& shown, const std::function<bool(Device&)>& is_eligible) {
  Substitutes found{.refusal = "no other node is ready"};
  std::multimap<decltype(fitness_of(shown, shown)), std::shared_ptr<Device>> ranked;
  for (const auto& device : Cluster::get().all_devices()) {
    const Node& node = device->node();
    if (node.silent || node.replaced || node.state.stopping || device->is_gone()) continue;
    if (!is_eligible(*device)) continue;
    if (const std::string reason = why_unfit(*device, shown); !reason.empty()) {
      found.refusal = fmt::format("{} {}", device->describe(), reason);
    } else {
      ranked.emplace(fitness_of(*device, shown), device);
    }
  }
  for (const auto& [rank, device] : ranked) found.devices.push_back(device);
  return found;
}

std::shared_ptr<Device> start_for(const std::shared_ptr<Device>& shown, bool is_unreachable) {
  const auto is_ready = [](const Device& device) { return !device.node().state.asks_to_leave(); };
  auto stand_in = shown->stand_in.lock();
  if (stand_in && stand_in->node().connected() && is_ready(*stand_in)) return stand_in;

  const Node& node = shown->node();
  const auto must_leave = [&] {
    return (settings().move && node.state.asks_to_leave()) ||
           ((stand_in || settings().survive) && (node.silent || !shown->is_available()));
  };
  if (!must_leave() && !is_unreachable) return shown;
  if (!must_leave() && node.silent) return shown;
  Cluster::get().survey([](const Node& each) { return !each.lost(); });
  if (!must_leave()) return shown;

  const Substitutes found = substitutes_for(
      *shown, [&](Device& other) { return is_ready(other) && !other.node().lost(); });
  if (found.devices.empty()) return shown;
  log::info("{} stands in for {}", found.devices.front()->describe(), shown->describe());
  shown->stand_in = found.devices.front();
  return found.devices.front();
}

}  // namespace vcl::icd
