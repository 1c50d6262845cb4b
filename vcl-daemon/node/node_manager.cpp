#include "vcl-daemon/node/node_manager.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <span>

#include "vcl-daemon/node/metrics.hpp"
#include "vcl-daemon/node/sensors.hpp"
#include "vcl-wire/config/keyring.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {
namespace {

constexpr std::chrono::seconds tick_interval{1};
constexpr Arbiter::Client no_client = 0;

DeviceStatus describe_device(const DeviceFacts& facts) {
  const auto bits = facts.value<cl_device_type>(CL_DEVICE_TYPE);
  const char* type = "custom";
  if ((bits & CL_DEVICE_TYPE_ACCELERATOR) != 0) type = "accelerator";
  if ((bits & CL_DEVICE_TYPE_GPU) != 0) type = "gpu";
  if ((bits & CL_DEVICE_TYPE_CPU) != 0) type = "cpu";
  return {facts.text(CL_DEVICE_NAME), facts.text(CL_DEVICE_VENDOR), facts.text(CL_DRIVER_VERSION),
          type, facts.value<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE)};
}

}  // namespace

NodeManager::NodeManager(const NodeOptions& options, const Inventory& inventory)
    : options_(options),
      inventory_(inventory),
      machine_(machine_identity(options.sensors)),
      monitor_(options),
      metrics_(poller_, {"/metrics", metrics_type, [this] { return as_metrics(status()); }}) {}

void NodeManager::follow_inventory() {
  for (const DeviceFacts& facts : std::span(inventory_.all()).subspan(devices_.size())) {
    devices_.push_back(describe_device(facts));
    arbiters_.emplace_back(static_cast<std::uint64_t>(options_.turn_limit * 1e9));
  }
  for (auto& [client, record] : records_) record.count_devices(devices_.size());
}

void NodeManager::serve() {
  // Bounded, so that a worker that never stops sending cannot keep the listener from accepting.
  for (int left = 64; left > 0; --left) {
    const auto handler = poller_.next(false);
    if (!handler) return;
    (*handler)();
  }
}

// ---- Clients ----

std::shared_ptr<const ClientFacts> NodeManager::add_client(Descriptor socket, pid_t worker,
                                                           const std::string& key_name) {
  if (records_.empty()) ticker_.start(tick_interval);
  monitor_.refresh(clock_now());
  const Client client = ++last_client_;
  ClientRecord& record = records_
                             .try_emplace(client, poller_, std::move(socket), worker, key_name,
                                          devices_.size(), [this, client] { receive(client); })
                             .first->second;
  record.assume_known(state_for(client, snapshot()));  // as its welcome will say
  return record.client();
}

void NodeManager::receive(Client client) {
  ClientRecord& record = records_.at(client);
  if (record.receive()) {
    const Usage& usage = record.usage();
    for (std::size_t i = 0; i < arbiters_.size(); ++i) {
      Demand demand = usage.devices[i].demand;
      demand.brief = demand.brief || options_.no_turns;
      arbiters_[i].update(client, demand, usage.client.weight, clock_now());
    }
  } else {
    remove_client(client);
  }
  publish(false);
}

void NodeManager::remove_client(Client client) {
  const Usage& usage = records_.at(client).usage();
  for (std::size_t i = 0; i < arbiters_.size(); ++i) {
    arbiters_[i].remove(client);
    devices_[i].busy_time += usage.devices[i].busy_time;
    devices_[i].kernels += usage.devices[i].kernels;
  }
  records_.erase(client);
}

/// Silence is counted in ticks, so that a listener that was stopped does not blame its workers.
void NodeManager::tick() {
  if (records_.empty()) return;
  ticker_.start(tick_interval);
  const std::uint64_t now = clock_now();
  monitor_.refresh(now);
  const auto frozen = std::max<std::int64_t>(2, settings().node_timeout / tick_interval);
  for (auto& [client, record] : records_) {
    record.tick(now);
    if (record.silent_ticks() <= frozen) continue;
    for (Arbiter& arbiter : arbiters_) arbiter.suspend_lease(client);
  }
  publish(true);
}

void NodeManager::publish(bool with_readings) {
  const Snapshot now = snapshot();
  std::optional<std::uint64_t> next;
  for (Arbiter& arbiter : arbiters_) {
    if (const auto due = arbiter.decide(now.time)) next = std::min(next.value_or(*due), *due);
  }
  if (next) deadline_.start(std::chrono::nanoseconds(std::max(*next, now.time + 1) - now.time));

  std::vector<Grant> grants(arbiters_.size());
  for (auto& [client, record] : records_) {
    for (std::size_t i = 0; i < grants.size(); ++i) grants[i] = arbiters_[i].grant(client);
    record.send_update(grants, state_for(client, now), with_readings);
  }
}

// ---- State and status ----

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

NodeStatus NodeManager::status() {
  monitor_.refresh(clock_now());
  const Snapshot now = snapshot();
  NodeStatus status{options_.version,         now.time - began_,         last_client_,
                    options_.max_temperature, state_for(no_client, now), devices_};
  for (const auto& [client, record] : records_) {
    ClientStatus entry{client, record.usage().client, record.key_name(), now.time - record.began()};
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
    status.clients.push_back(std::move(entry));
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

void NodeManager::answer(const Admission& admission, Welcome& welcome) {
  const Role role = admission.claim.role;
  if (role == Role::drain || role == Role::undrain) {
    if (admission.key_name != main_key_name) {
      welcome.refusal = fmt::format("only its {} key may drain or resume it, and this is key '{}'",
                                    main_key_name, admission.key_name);
      return;
    }
    monitor_.set_drained(role == Role::drain);
    publish(false);
  }
  // A new session must get exactly the state that its ClientRecord assumes it has.
  if (role != Role::open) monitor_.refresh(clock_now());
  if (role == Role::status) welcome.status = encode(status());
  welcome.machine = machine_;
  Client concerned = no_client;
  if (role == Role::move) {
    const auto order = std::bit_cast<MoveOrder>(admission.claim.session);
    welcome.refusal = pass_on(order, admission.key_name);
    if (welcome.refusal.empty()) concerned = order.client;
  }
  welcome.state = state_for(concerned, snapshot());
}

std::string NodeManager::pass_on(const MoveOrder& order, const std::string& key_name) {
  const auto found = records_.find(order.client);
  if (found == records_.end()) {
    return fmt::format("it has no client {}; see 'vcl status'", order.client);
  }
  ClientRecord& record = found->second;
  if (key_name != main_key_name && key_name != record.key_name()) {
    return fmt::format("only its {} key or the program's own may move it, and this is key '{}'",
                       main_key_name, key_name);
  }
  ++record.move_orders;
  record.move_to = order.to;
  publish(false);
  return "";
}

bool NodeManager::has_departures() const {
  return std::ranges::any_of(records_, [](const auto& entry) {
    return entry.second.usage().client.departure.is_under_way;
  });
}

void NodeManager::announce_stop() {
  monitor_.set_stopping();
  publish(false);
}

}  // namespace vcl::daemon
