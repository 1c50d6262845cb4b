#include "vcl-daemon/node/steward.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "vcl-daemon/node/metrics.hpp"
#include "vcl-daemon/node/sensors.hpp"
#include "vcl-wire/config/keyring.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {
namespace {

constexpr std::chrono::seconds tick_interval{1};
constexpr Arbiter::Client stranger = 0;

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

Steward::Steward(const NodeOptions& options, const Inventory& inventory)
    : options_(options),
      inventory_(inventory),
      machine_(machine_identity(options.sensors)),
      condition_(options) {
  if (!options.metrics) return;
  metrics_ = std::make_unique<PageServer>(
      poller_, *options.metrics,
      PageServer::Page{"/metrics", metrics_type, [this] { return as_metrics(status()); }});
  log::line(fmt::format("metrics at http://{}/metrics", to_string(metrics_->address())));
}

void Steward::follow_inventory() {
  for (const DeviceFacts& facts : std::span(inventory_.all()).subspan(devices_.size())) {
    devices_.push_back(describe_device(facts));
    arbiters_.emplace_back(static_cast<std::uint64_t>(options_.turn_limit * 1e9));
  }
  for (auto& [client, tenant] : tenants_) tenant.count_devices(devices_.size());
}

void Steward::serve() {
  // Bounded, so that a worker that never stops sending cannot close the listener's door.
  for (int left = 64; left > 0; --left) {
    const auto handler = poller_.next(false);
    if (!handler) return;
    (*handler)();
  }
}

// ---- Tenants ----

std::shared_ptr<const ClientFacts> Steward::lodge(Descriptor socket, pid_t worker,
                                                  const std::string& key_name) {
  if (tenants_.empty()) ticker_.start(tick_interval);
  condition_.refresh(clock_now());
  const Client client = ++last_client_;
  Tenant& tenant = tenants_
                       .try_emplace(client, poller_, std::move(socket), worker, key_name,
                                    devices_.size(), [this, client] { hear(client); })
                       .first->second;
  tenant.presume(state_for(client, survey()));  // as its welcome will say
  return tenant.client();
}

void Steward::hear(Client client) {
  Tenant& tenant = tenants_.at(client);
  if (tenant.receive()) {
    const Usage& usage = tenant.usage();
    for (std::size_t i = 0; i < arbiters_.size(); ++i) {
      Demand demand = usage.devices[i].demand;
      demand.brief = demand.brief || options_.no_turns;
      arbiters_[i].update(client, demand, usage.client.weight, clock_now());
    }
  } else {
    evict(client);
  }
  publish(false);
}

void Steward::evict(Client client) {
  const Usage& usage = tenants_.at(client).usage();
  for (std::size_t i = 0; i < arbiters_.size(); ++i) {
    arbiters_[i].remove(client);
    devices_[i].busy_time += usage.devices[i].busy_time;
    devices_[i].kernels += usage.devices[i].kernels;
  }
  tenants_.erase(client);
}

/// Silence is counted in ticks, so that a listener that was stopped does not blame its workers.
void Steward::tick() {
  if (tenants_.empty()) return;
  ticker_.start(tick_interval);
  const std::uint64_t now = clock_now();
  condition_.refresh(now);
  const auto frozen = std::max<std::int64_t>(2, settings().node_timeout / tick_interval);
  for (auto& [client, tenant] : tenants_) {
    tenant.tick(now);
    if (tenant.silent_ticks() <= frozen) continue;
    for (Arbiter& arbiter : arbiters_) arbiter.suspend_lease(client);
  }
  publish(true);
}

void Steward::publish(bool figures) {
  const Survey now = survey();
  std::optional<std::uint64_t> next;
  for (Arbiter& arbiter : arbiters_) {
    if (const auto due = arbiter.decide(now.time)) next = std::min(next.value_or(*due), *due);
  }
  if (next) deadline_.start(std::chrono::nanoseconds(std::max(*next, now.time + 1) - now.time));

  std::vector<Grant> grants(arbiters_.size());
  for (auto& [client, tenant] : tenants_) {
    for (std::size_t i = 0; i < grants.size(); ++i) grants[i] = arbiters_[i].grant(client);
    tenant.direct(grants, state_for(client, now), figures);
  }
}

// ---- What the node says of itself ----

Steward::Survey Steward::survey() const {
  Survey survey{condition_.state(), std::vector<unsigned>(devices_.size()), clock_now()};
  std::set<std::string_view> users;
  for (const auto& [client, tenant] : tenants_) {
    if (!tenant.usage().client.user.empty()) users.insert(tenant.usage().client.user);
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      if (tenant.ran_lately(i, survey.time)) ++survey.runners[i];
    }
  }
  survey.common.clients = static_cast<std::uint32_t>(tenants_.size());
  // A client that has yet to say who it is has some user.
  survey.common.users =
      std::max(static_cast<std::uint32_t>(users.size()), tenants_.empty() ? 0U : 1U);
  return survey;
}

NodeState Steward::state_for(Client client, const Survey& survey) const {
  const auto found = tenants_.find(client);
  const Tenant* tenant = found != tenants_.end() ? &found->second : nullptr;
  NodeState state = survey.common;
  state.own_load = tenant != nullptr ? tenant->load() : 0;
  state.devices.resize(arbiters_.size());
  for (std::size_t i = 0; i < arbiters_.size(); ++i) {
    const unsigned own = tenant != nullptr && tenant->ran_lately(i, survey.time) ? 1 : 0;
    state.devices[i] = arbiters_[i].standing(client);
    state.devices[i].shared = survey.runners[i] > own;
  }
  return state;
}

NodeStatus Steward::status() {
  condition_.refresh(clock_now());
  const Survey now = survey();
  NodeStatus status{options_.version,         now.time - began_,        last_client_,
                    options_.max_temperature, state_for(stranger, now), devices_};
  for (const auto& [client, tenant] : tenants_) {
    ClientStatus entry{client, tenant.usage().client, tenant.key_name(), now.time - tenant.began()};
    entry.devices.reserve(devices_.size());
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      const DeviceUsage& used = tenant.usage().devices[i];
      const float busy = tenant.ran_lately(i, now.time) ? used.busy : 0;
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

void Steward::answer(const Admission& admission, Welcome& welcome) {
  const Role role = admission.claim.role;
  if (role == Role::drain || role == Role::undrain) {
    if (admission.key_name != main_key_name) {
      welcome.refusal = fmt::format("only its {} key may drain or resume it, and this is key '{}'",
                                    main_key_name, admission.key_name);
      return;
    }
    condition_.set_drained(role == Role::drain);
    publish(false);
  }
  // A session that has just been lodged must get the very state that its Tenant presumes.
  if (role != Role::open) condition_.refresh(clock_now());
  if (role == Role::status) welcome.status = encode(status());
  welcome.machine = machine_;
  welcome.state = state_for(stranger, survey());
}

void Steward::announce_stop() {
  condition_.set_stopping();
  publish(false);
}

}  // namespace vcl::daemon
