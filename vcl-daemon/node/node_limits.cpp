// How a NodeManager holds programs to the limits of their keys.
#include <algorithm>

#include "vcl-daemon/node/node_manager.hpp"
#include "vcl-daemon/policy/device_choice.hpp"
#include "vcl-wire/config/codecs.hpp"

namespace vcl::daemon {
namespace {

std::string count_of(std::uint32_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string too_many_devices(const KeyLimits& limits) {
  return fmt::format("the key's programs may use only {} there at once ({})",
                     count_of(limits.max_devices.value_or(0), "device"),
                     limits.rule("max_devices"));
}

}  // namespace

std::string NodeManager::obstacle_for(const std::string& key) const {
  if (monitor_.state().closed)
    return "it is being emptied, and takes no new program (vcl drain --wait)";
  const KeyLimits limits = key_limits_.of(key);
  const auto running = std::ranges::count_if(records_, [&](const auto& entry) {
    return entry.second.key() == key && !entry.second.usage().has_left;
  });
  if (!limits.programs || running < *limits.programs) return "";
  return fmt::format("the key may run {} there at once ({})", count_of(*limits.programs, "program"),
                     limits.rule("programs"));
}

std::vector<NodeManager::Holding> NodeManager::holdings_of(const std::string& key) const {
  std::vector<Holding> holdings(devices_.size());
  for (const auto& [client, record] : records_) {
    if (record.key() != key || record.usage().has_left) continue;
    for (std::size_t i = 0; i < holdings.size(); ++i) {
      holdings[i].memory += record.memory_on(i);
      holdings[i].is_used |= record.memory_on(i) > 0 || arbiters_[i].holds_lease(client);
    }
  }
  return holdings;
}

SessionLimits NodeManager::session_limits(const KeyLimits& limits) const {
  SessionLimits session = limits_;
  if (limits.memory && (session.device_memory == 0 || *limits.memory < session.device_memory)) {
    session.device_memory = *limits.memory;
    session.memory_rule = limits.rule("memory");
  }
  session.max_weight = limits.max_weight;
  session.must_reserve = limits.memory || limits.max_devices;
  return session;
}

std::vector<std::size_t> NodeManager::devices_for(const KeyLimits& limits) const {
  std::vector<std::size_t> offered;
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    const DeviceFacts& device = inventory_.all()[i];
    if (device.identity == DeviceIdentity::none) continue;
    if (any_names_device(limits.devices, device, i)) offered.push_back(i);
  }
  if (!limits.max_devices || offered.size() <= *limits.max_devices) return offered;

  // A program that takes every device that it sees then keeps the limit by itself.
  const std::vector<Holding> holdings = holdings_of(limits.key);
  const std::vector<unsigned> runners = snapshot().runners;
  std::ranges::sort(offered, {}, [&](std::size_t i) {
    return std::tuple(!holdings[i].is_used, arbiters_[i].standing(no_client).leased, runners[i], i);
  });
  offered.resize(*limits.max_devices);
  std::ranges::sort(offered);
  return offered;
}

void NodeManager::offer_devices(const KeyLimits& limits, Role role, Welcome& welcome) const {
  welcome.numbering = inventory_.numbering();
  for (std::size_t i = 0; i < welcome.numbering.size(); ++i) {
    if (any_names_device(limits.devices, inventory_.all()[i], i)) continue;
    welcome.numbering[i] = DeviceIdentity::none;
    welcome.withheld = limits.rule("devices");
  }
  if (role != Role::facts) return;
  for (const std::size_t i : devices_for(limits)) {
    limit_memory(welcome.devices.emplace_back(inventory_.all()[i]), welcome.limits.device_memory);
  }
}

std::string NodeManager::judge(Client client, const Reservation& wanted) const {
  const ClientRecord& record = records_.at(client);
  const KeyLimits& limits = record.limits;
  const std::uint64_t own = record.memory_on(raw(wanted.device));
  if (wanted.bytes <= own) return "";

  const std::vector<Holding> holdings = holdings_of(record.key());
  const auto [is_used, held] = holdings[raw(wanted.device)];
  if (limits.max_devices && !is_used &&
      std::ranges::count_if(holdings, &Holding::is_used) >= *limits.max_devices) {
    return too_many_devices(limits);
  }
  if (!limits.memory || wanted.bytes - own <= *limits.memory - std::min(held, *limits.memory))
    return "";
  return fmt::format(
      "{} more bytes, beside the {} that the key's programs hold on the device, pass {} ({})",
      wanted.bytes - own, held, codec::Bytes::show(*limits.memory), limits.rule("memory"));
}

std::string NodeManager::judge_lease(Client client, std::size_t device) const {
  const ClientRecord& record = records_.at(client);
  const KeyLimits& limits = record.limits;
  const Arbiter& arbiter = arbiters_[device];
  if (limits.lease == 0.0) return fmt::format("the key may not lease ({})", limits.rule("lease"));
  if (!any_names_device(limits.devices, inventory_.all()[device], device)) {
    return fmt::format("the key may not use that device ({})", limits.rule("devices"));
  }
  if (!arbiter.holds_lease(client)) {
    if (!limits.max_devices) return "";
    std::vector<Holding> holdings = holdings_of(record.key());
    holdings[device].is_used = true;
    const auto used = std::ranges::count_if(holdings, &Holding::is_used);
    return used > *limits.max_devices ? too_many_devices(limits) : "";
  }

  const auto seconds_since = [](std::uint64_t time) {
    return static_cast<double>(clock_now() - time) / 1e9;
  };
  if (limits.lease && seconds_since(arbiter.leased_at()) >= *limits.lease) {
    return fmt::format("it has lasted {:g} s ({})", *limits.lease, limits.rule("lease"));
  }
  const double idle = seconds_since(std::max(arbiter.leased_at(), record.ran_at(device)));
  if (limits.idle_lease && idle >= *limits.idle_lease && !record.ran_lately(device, clock_now()) &&
      arbiter.lease_holds_others_up()) {
    return fmt::format("the program ran no kernel for {:g} s, and others were waiting ({})",
                       *limits.idle_lease, limits.rule("idle_lease"));
  }
  return "";
}

void NodeManager::enforce_lease_limits(Client client) {
  for (std::size_t i = 0; i < arbiters_.size(); ++i) {
    const bool holds = arbiters_[i].holds_lease(client);
    if (!holds && !arbiters_[i].waits_for_lease(client)) continue;
    const std::string why = judge_lease(client, i);
    if (why.empty()) continue;
    arbiters_[i].end_lease(client, why);
    if (holds)
      log::line(fmt::format("client {} has lost the lease of device {}: {}", client, i, why));
  }
}

}  // namespace vcl::daemon
