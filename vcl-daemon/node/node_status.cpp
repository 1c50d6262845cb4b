// How a NodeManager describes the node, to its clients and to `vcl status`.
#include <algorithm>
#include <set>

#include "vcl-daemon/node/node_manager.hpp"

namespace vcl::daemon {

NodeManager::Snapshot NodeManager::snapshot() const {
  Snapshot snapshot{monitor_.state(), std::vector<unsigned>(devices_.size()), clock_now()};
  std::set<std::string_view> users;
  for (const auto& [client, record] : records_) {
    if (!record.usage().client.user.empty()) users.insert(record.usage().client.user);
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      if (record.ran_lately(i, snapshot.time)) ++snapshot.runners[i];
    }
  }
  snapshot.common.clients = static_cast<std::uint32_t>(records_.size());
  // A client that has yet to say who it is has some user.
  snapshot.common.users =
      std::max(static_cast<std::uint32_t>(users.size()), records_.empty() ? 0U : 1U);
  return snapshot;
}

NodeState NodeManager::state_for(Client client, const Snapshot& snapshot) const {
  const auto found = records_.find(client);
  const ClientRecord* record = found != records_.end() ? &found->second : nullptr;
  NodeState state = snapshot.common;
  if (record != nullptr) {
    state.own_load = record->load();
    state.move_orders = record->move_orders;
    state.move_to = record->move_to;
  }
  state.devices.resize(arbiters_.size());
  for (std::size_t i = 0; i < arbiters_.size(); ++i) {
    const unsigned own = record != nullptr && record->ran_lately(i, snapshot.time) ? 1 : 0;
    state.devices[i] = arbiters_[i].standing(client);
    state.devices[i].shared = snapshot.runners[i] > own;
  }
  return state;
}

NodeStatus NodeManager::status(std::string_view key) {
  usage_.save();  // so that no crash can take back what has been shown
  monitor_.refresh(clock_now());
  const Snapshot now = snapshot();
  NodeStatus status{options_.version,         now.time - began_,         last_client_,
                    options_.max_temperature, state_for(no_client, now), devices_};
  for (const auto& [client, record] : records_) {
    ClientStatus entry{client, record.usage().client, record.key(), now.time - record.began()};
    entry.weight = std::min(entry.facts.weight, record.limits.max_weight);
    entry.devices.reserve(devices_.size());
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      const DeviceUsage& used = record.usage().devices[i];
      const float busy = record.ran_lately(i, now.time) ? used.busy : 0;
      auto lease = DeviceUse::Leasing::none;
      if (arbiters_[i].waits_for_lease(client)) lease = DeviceUse::Leasing::waits;
      if (arbiters_[i].holds_lease(client)) lease = DeviceUse::Leasing::holds;
      entry.devices.push_back(
          {lease, arbiters_[i].waits(client), busy, used.busy_time, used.kernels, used.memory});

      DeviceStatus& device = status.devices[i];
      device.busy = std::min(1.F, device.busy + busy);
      device.busy_time += used.busy_time;
      device.kernels += used.kernels;
      device.memory_used += used.memory;
    }
    if (key == main_key_name || key == record.key()) status.clients.push_back(std::move(entry));
  }
  const std::vector<std::size_t> offered = devices_for(key_limits_.of(std::string(key)));
  for (std::size_t i = 0; DeviceStatus & device : status.devices) {
    device.is_offered = std::ranges::count(offered, i++) > 0;
    const auto gpu =
        std::ranges::find(monitor_.gpus(), device.pci_address, &GpuReading::pci_address);
    if (device.pci_address.empty() || gpu == monitor_.gpus().end()) continue;
    device.temperature = gpu->temperature;
    device.memory_free = gpu->memory_free;
  }

  status.driver_problems = inventory_.problems();
  for (auto i = std::ssize(devices_) - 1; i >= 0; --i) {
    if (inventory_.all().begin()[i].identity != DeviceIdentity::none) continue;
    const auto leave_out = [i](auto& list) { list.erase(list.begin() + i); };
    leave_out(status.devices);
    leave_out(status.state.devices);
    for (ClientStatus& client : status.clients) leave_out(client.devices);
  }
  return status;
}

}  // namespace vcl::daemon
