#include "vcl-icd/migration/placement.hpp"

#include "vcl-icd/executor/physical_device.hpp"
#include "vcl-icd/migration/relocation.hpp"
#include "vcl-icd/objects/cluster.hpp"
#include "vcl-icd/objects/substitutes.hpp"
#include "vcl-icd/session/runtime.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::migration {
namespace {

using namespace icd;

/// A node that is lost may be frozen, and then a call to it takes long.
bool answers_quickly(const Node& node) {
  return !node.lost() || (node.link != nullptr && node.link->lost_only_worker() && !node.silent);
}

bool is_gpu(const Device& device) {
  return (device.fact<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0 &&
         !device.facts().is_cpu();
}

bool could_join(const Binding& binding, const Device& device) {
  const auto is_it = [&](const Member& member) { return member.device.get() == &device; };
  const std::size_t most = settings().max_devices;
  return (most == 0 || binding.members.size() < most) && device.passes_filters &&
         is_gpu(device) == is_gpu(*binding.device->members.front()) &&
         !shunned_nodes().contains(&device.node()) && std::ranges::none_of(binding.members, is_it);
}

/// It has not been timed, so it counts as its model does, or else as the slowest.
double speed_among(const DeviceList& members, const Device& newcomer) {
  double slowest = 1;
  for (const auto& member : members) {
    if (member->model() == newcomer.model()) return member->speed;
    slowest = std::min(slowest, member->speed);
  }
  return slowest;
}

}  // namespace

std::set<const Node*>& shunned_nodes() {
  static auto* const nodes = new std::set<const Node*>;  // never destroyed, like the runtime
  return *nodes;
}

bool close_if_unused(Link& link) {
  if (link.lost() || !link.observers().empty()) return true;
  all_of(link.unfinished())->await();
  if (Context::opening > 0) return false;
  if (link.observers().empty()) link.close();
  return true;
}

std::string Placement::leave(Link& link, DaemonId to) {
  const std::shared_ptr<Context> owner = context();
  const auto is_eligible = [&](Device& device) {
    const Node& node = device.node();
    return &node != &link.node() && !node.state.asks_to_leave() &&
           (to == DaemonId::any || to == node.welcome.daemon());
  };
  for (const auto& binding : std::vector(owner->bindings())) {
    const auto is_there = [&](const Member& member) { return &member.link() == &link; };
    if (std::ranges::none_of(binding->members, is_there)) continue;
    if (to != DaemonId::any) refusals_.clear();
    const bool can_shed = binding->device->is_merged();
    std::string reason =
        can_shed ? shed(*binding, &link, false) : substitute(*binding, is_eligible, false);
    if (!reason.empty()) return reason;
  }
  return "";
}

std::string Placement::replace_lost() {
  const std::shared_ptr<Context> owner = context();
  const auto is_lost = [](const Member& member) { return member.physical->is_lost(); };
  while (true) {
    const auto found = std::ranges::find_if(owner->bindings(), [&](const auto& binding) {
      return std::ranges::any_of(binding->members, is_lost);
    });
    if (found == owner->bindings().end()) return "";
    Binding& binding = **found;
    std::string reason = binding.device->is_merged()
                             ? shed(binding, nullptr, true)
                             : substitute(binding, [](Device&) { return true; }, true);
    if (!reason.empty()) return reason;
  }
}

/// Makes one device its only member. With `is_urgent`, a worker that has crashed is replaced on its
/// own node, so that a bad kernel troubles no other.
std::string Placement::substitute(Binding& binding, const Filter& is_eligible, bool is_urgent) {
  std::string reason;
  for (const bool is_thorough : {false, true}) {
    if (is_thorough) Cluster::get().find_unknown();
    Cluster::get().survey([&](const Node& node) { return is_thorough || answers_quickly(node); });
    auto [devices, refusal] = substitutes_for(*binding.device, [&](Device& device) {
      return (is_thorough || answers_quickly(device.node())) && is_eligible(device);
    });
    const auto same = std::ranges::find(devices, binding.members.front().device);
    if (is_urgent && same != devices.end()) std::rotate(devices.begin(), same, same + 1);
    reason = refusal;
    for (const auto& device : devices) {
      reason = try_device(binding, device, {});
      if (reason.empty()) return reason;
    }
  }
  return reason;
}

/// Takes the members on `link` from a merged device, and those that are lost.
std::string Placement::shed(Binding& binding, const Link* link, bool is_urgent) {
  std::vector<Member> kept = binding.members;
  std::erase_if(kept, [&](const Member& member) {
    return &member.link() == link || member.physical->is_lost();
  });
  const auto can_stay = [&](const Member& member) {
    return is_urgent || !member.device->node().state.asks_to_leave();
  };

  if (std::ranges::none_of(kept, can_stay)) {
    return substitute(
        binding,
        [&](Device& device) {
          return is_urgent ||
                 (&device.node() != &link->node() && !device.node().state.asks_to_leave());
        },
        is_urgent);
  }
  const Outcome outcome = attempt([&] { relocate(*context(), binding, kept); });
  return outcome.failed() ? fmt::format("{} {}", kept.front().device->describe(), outcome.cause)
                          : "";
}

/// Makes the members `kept` and `device`.
std::string Placement::try_device(Binding& binding, const std::shared_ptr<Device>& device,
                                  std::vector<Member> kept) {
  constexpr std::uint64_t respite = 10'000'000'000;  // nanoseconds
  Refusal& refusal = refusals_[{&binding, device.get()}];
  if (clock_now() < refusal.until) return refusal.reason;

  Node& node = device->node();
  const bool had_session = node.connected();
  Outcome outcome = attempt([&] { kept.push_back(Context::open_member(device, *binding.device)); });
  if (outcome.failed()) {
    outcome.cause = fmt::format("cannot be opened ({})", outcome.cause);
  } else {
    if (binding.device->is_merged()) device->speed = speed_among(binding.device->members, *device);
    outcome = attempt([&] { relocate(*context(), binding, kept); });
    if (!outcome.failed()) return "";
  }
  kept.clear();
  // One that was lost meanwhile may be back at any time.
  refusal = {fmt::format("{} {}", device->describe(), outcome.cause),
             node.connected() ? clock_now() + respite : 0};
  if (!had_session && node.connected()) close_if_unused(*node.link);
  return refusal.reason;
}

void Placement::take_in() {
  const std::shared_ptr<Context> owner = context();
  Binding& binding = *owner->bindings().front();
  Cluster& cluster = Cluster::get();
  cluster.find_unknown();
  cluster.survey([&](const Node& node) {
    return std::ranges::any_of(cluster.all_devices(), [&](const auto& device) {
      return &device->node() == &node && could_join(binding, *device);
    });
  });
  const auto is_wanted = [&](Device& device) {
    return could_join(binding, device) && !device.node().state.asks_to_leave();
  };
  for (const auto& device : substitutes_for(*binding.device, is_wanted).devices) {
    if (is_wanted(*device) && try_device(binding, device, binding.members).empty()) {
      log::info("the merged device has taken in {}", device->describe());
    }
  }
}

}  // namespace vcl::migration
