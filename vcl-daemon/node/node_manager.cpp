#include "vcl-daemon/node/node_manager.hpp"

#include <algorithm>
#include <span>

#include "vcl-daemon/node/metrics.hpp"
#include "vcl-daemon/node/sensors.hpp"
#include "vcl-daemon/policy/device_choice.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {
namespace {

constexpr std::chrono::seconds tick_interval{1};

DeviceStatus describe_device(const DeviceFacts& facts) {
  return {.name = facts.text(CL_DEVICE_NAME),
          .vendor = facts.text(CL_DEVICE_VENDOR),
          .driver = facts.text(CL_DRIVER_VERSION),
          .type = type_name(facts),
          .memory_total = facts.value<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE),
          .pci_address = pci_address(facts)};
}

}  // namespace

std::string no_such_client(NodeManager::Client client) {
  return fmt::format("it has no client {}; see 'vcl status'", client);
}

std::string by_the_administrator(std::string_view done, const std::string& reason) {
  return fmt::format("the administrator has {}{}{}", done, reason.empty() ? "" : ": ",
                     reason.substr(0, ClientFacts::max_text));
}

NodeManager::NodeManager(const NodeOptions& options, SessionLimits limits,
                         const Inventory& inventory, const LimitsFile& key_limits,
                         UsageRecord& usage)
    : options_(options),
      limits_(std::move(limits)),
      inventory_(inventory),
      key_limits_(key_limits),
      usage_(usage),
      machine_(machine_identity(options.sensors)),
      monitor_(options),
      metrics_(poller_,
               {"/metrics", metrics_type, [this] { return as_metrics(status(main_key_name)); }}) {}

void NodeManager::follow_inventory() {
  for (const DeviceFacts& facts : std::span(inventory_.all()).subspan(devices_.size())) {
    devices_.push_back(describe_device(facts));
    arbiters_.emplace_back(static_cast<std::uint64_t>(options_.turn_limit * 1e9),
                           !options_.no_turns);
  }
  for (auto& [client, record] : records_) record.count_devices(devices_.size());
}

void NodeManager::follow_limits() {
  for (auto& [client, record] : records_) {
    record.limits = key_limits_.of(record.key());
    update_arbiters(client);
  }
  publish(false);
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

const SessionRecord& NodeManager::add_client(WorkerSockets worker, SessionRecord session) {
  if (records_.empty()) ticker_.start(tick_interval);
  const Client client = session.client = ++last_client_;
  SessionRecord& kept = usage_.begin(std::move(session));
  ClientRecord::Handlers handlers{
      [this, client] { receive(client); },
      [this, client](const Reservation& wanted) { return judge(client, wanted); }};
  ClientRecord& record =
      records_.try_emplace(client, poller_, std::move(worker), kept, std::move(handlers))
          .first->second;
  record.count_devices(devices_.size());
  record.limits = key_limits_.of(kept.key);
  record.must_reserve = session_limits(record.limits).must_reserve;
  record.assume_known(state_for(client, snapshot()));  // as its welcome will say
  return kept;
}

void NodeManager::receive(Client client) {
  records_.at(client).receive(devices_) == ClientRecord::Heard::end ? forget(client)
                                                                    : update_arbiters(client);
  publish(false);
}

void NodeManager::update_arbiters(Client client) {
  const ClientRecord& record = records_.at(client);
  const Usage& usage = record.usage();
  const Arbiter::Claimant claimant{record.key(), usage.client.weight, record.limits.max_weight};
  for (std::size_t i = 0; i < arbiters_.size(); ++i) {
    arbiters_[i].update(client, usage.devices[i].demand, claimant, clock_now());
  }
  enforce_lease_limits(client);
}

void NodeManager::remove_client(Client client) {
  const auto found = records_.find(client);
  if (found == records_.end()) return;
  // Bounded, since the worker may live and go on sending.
  for (int left = 1024; left > 0; --left) {
    if (found->second.receive(devices_) != ClientRecord::Heard::usage) break;
  }
  forget(client);
  publish(false);
}

void NodeManager::forget(Client client) {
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
    enforce_lease_limits(client);
    if (record.silent_ticks() <= frozen) continue;
    for (Arbiter& arbiter : arbiters_) arbiter.suspend_lease(client);
  }
  publish(true);
  usage_.save();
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

// ---- Callers ----

Welcome NodeManager::welcome(const Admission& admission) {
  const Role role = admission.claim.role;
  monitor_.refresh(clock_now());
  const KeyLimits limits = key_limits_.of(admission.key_name);
  Welcome welcome{
      .state = state_for_newcomer(), .machine = machine_, .limits = session_limits(limits)};
  offer_devices(limits, role, welcome);
  if (role == Role::status) welcome.status = encode(status(admission.key_name));
  return welcome;
}

Receipt NodeManager::obey(const order::Drain& order) {
  monitor_.set_drained(order.drained, order.closed);
  publish(false);
  return {.state = state_for_newcomer()};
}

Receipt NodeManager::obey(const order::Move& order, const std::string& key) {
  const auto found = records_.find(order.client);
  if (found == records_.end()) return {no_such_client(order.client)};
  ClientRecord& record = found->second;
  if (key != main_key_name && key != record.key()) {
    return {fmt::format("only its {} key or the program's own may move it, and this is key '{}'",
                        main_key_name, key)};
  }
  ++record.move_orders;
  record.move_to = order.to;
  publish(false);
  return {.state = state_for(order.client, snapshot())};
}

Receipt NodeManager::obey(const order::BreakLease& order) {
  if (order.client != no_client && !records_.contains(order.client)) {
    return {no_such_client(order.client)};
  }
  const std::string why = by_the_administrator("broken the lease", order.reason);
  Receipt receipt;
  for (const auto& [client, record] : records_) {
    bool had_one = false;
    for (Arbiter& arbiter : arbiters_) {
      const bool is_meant =
          order.client == no_client ? arbiter.holds_lease(client) : client == order.client;
      if (is_meant && arbiter.end_lease(client, why)) had_one = true;
    }
    if (!had_one) continue;
    log::line(fmt::format("client {}: {}", client, why));
    receipt.clients.push_back(client);
  }
  if (receipt.clients.empty()) {
    receipt.refusal = order.client == no_client
                          ? "no program has a lease there"
                          : fmt::format("client {} has no lease", order.client);
  }
  publish(false);
  return receipt;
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
