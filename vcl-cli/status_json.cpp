#include <cmath>
#include <nlohmann/json.hpp>

#include "vcl-cli/survey.hpp"

namespace vcl::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A float's own digits, and not those of the double that is nearest to it.
Json rounded(std::optional<float> value) {
  return value ? Json(std::round(static_cast<double>(*value) * 1000) / 1000) : Json();
}

double seconds_in(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

Json device_json(const NodeStatus& status, std::size_t index) {
  const DeviceStatus& device = status.devices[index];
  Json lease{{"holder", nullptr},
             {"waiting", Json::array()},
             {"held", status.state.standing(static_cast<DeviceId>(index)).leased}};
  for (const ClientStatus* client : lessees_of(status, index, DeviceUse::Leasing::holds)) {
    lease["holder"] = client->number;
  }
  for (const ClientStatus* client : lessees_of(status, index, DeviceUse::Leasing::waits)) {
    lease["waiting"].push_back(client->number);
  }
  return {{"index", index},
          {"name", device.name},
          {"vendor", device.vendor},
          {"type", device.type},
          {"driver", device.driver},
          {"memory",
           {{"total", device.memory_total},
            {"used", device.memory_used},
            {"free", device.memory_free ? Json(*device.memory_free) : Json()}}},
          {"temperature", rounded(device.temperature)},
          {"pci_address", device.pci_address.empty() ? Json() : Json(device.pci_address)},
          {"offered", device.is_offered},
          {"busy", rounded(device.busy)},
          {"busy_seconds", seconds_in(device.busy_time)},
          {"kernels", device.kernels},
          {"lease", lease}};
}

Json client_json(const ClientStatus& client) {
  Json devices = Json::array();
  for (const DeviceUse& use : client.devices) {
    devices.push_back({{"index", devices.size()},
                       {"busy", rounded(use.busy)},
                       {"busy_seconds", seconds_in(use.busy_time)},
                       {"kernels", use.kernels},
                       {"memory_used", use.memory},
                       {"waiting", use.waiting || use.lease == DeviceUse::Leasing::waits}});
  }
  const Departure& departure = client.facts.departure;
  return {{"id", client.number},
          {"name", client.facts.name},
          {"user", client.facts.user},
          {"host", client.facts.host},
          {"pid", client.facts.pid},
          {"key", client.key_name},
          {"weight", client.weight},
          {"asked_weight", client.facts.weight},
          {"age_seconds", seconds_in(client.age)},
          {"devices", devices},
          {"survives", client.facts.survives},
          {"moves", client.facts.moves},
          {"recoveries", client.facts.recoveries},
          {"leaving", departure.is_under_way},
          {"stays_because", departure.obstacle.empty() ? Json() : Json(departure.obstacle)}};
}

/// A node that is down has the same members, so that a reader needs no special case.
Json node_json(const NodeReport& report) {
  const NodeStatus& status = report.status;
  const NodeState& state = report.state;
  const std::vector<std::string> conditions = conditions_of(state);
  const auto known = [&](const Json& value) { return report.answered() ? value : Json(); };
  const std::string first = conditions.empty() ? "ready" : conditions.front();

  Json devices = Json::array();
  for (std::size_t i = 0; i < status.devices.size(); ++i) devices.push_back(device_json(status, i));
  Json clients = Json::array();
  for (const ClientStatus& client : status.clients) clients.push_back(client_json(client));
  return {{"name", report.name()},
          {"state", report.answered() ? first : "down"},
          {"conditions", conditions},
          {"error", report.answered() ? Json() : Json(report.error)},
          {"version", known(status.version)},
          {"features", report.features},
          {"uptime_seconds", known(seconds_in(status.age))},
          {"round_trip_ms", known(static_cast<double>(report.round_trip.count()) / 1e6)},
          {"load", known(rounded(state.cpu_load))},
          {"load_limit", known(rounded(state.load_limit))},
          {"temperature", rounded(state.temperature)},
          {"temperature_limit", rounded(status.temperature_limit)},
          {"memory", known({{"total", state.memory_total}, {"available", state.memory_available}})},
          {"users", users_of(status)},
          {"devices", devices},
          {"clients", clients}};
}

}  // namespace

std::string status_json(const std::vector<NodeReport>& reports) {
  Json nodes = Json::array();
  for (const NodeReport& report : reports) nodes.push_back(node_json(report));
  // Only ASCII is written, so that a name cannot drive the terminal of one who reads it.
  const Json whole{{"version", 1}, {"nodes", nodes}};
  return whole.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace vcl::cli
