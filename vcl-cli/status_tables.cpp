#include <fmt/core.h>

#include "common/text.hpp"
#include "vcl-cli/survey.hpp"
#include "vcl-cli/table.hpp"

namespace vcl::cli {
namespace {

std::string percent(float ratio) { return fmt::format("{:.0f}%", 100 * ratio); }

std::string used_of(std::uint64_t used, std::uint64_t total) {
  return total == 0 ? "" : size_in_words(used) + "/" + size_in_words(total);
}

std::string age_in_words(std::uint64_t nanoseconds) {
  const std::uint64_t seconds = nanoseconds / 1'000'000'000;
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

std::vector<std::string> node_row(const NodeReport& report) {
  if (!report.answered()) return {report.name(), "down", report.error};
  const NodeState& state = report.state;
  const std::vector<std::string> conditions = conditions_of(state);
  return {
      report.name(),
      conditions.empty() ? "ready" : text::join(conditions, ","),
      fmt::format("{:.2f}ms", std::chrono::duration<double, std::milli>(report.round_trip).count()),
      percent(state.cpu_load),
      used_of(state.memory_total - std::min(state.memory_total, state.memory_available),
              state.memory_total),
      state.temperature ? fmt::format("{:.0f}C", *state.temperature) : "",
      std::to_string(report.status.devices.size()),
      text::join(users_of(report.status), ",")};
}

std::vector<std::string> device_row(const NodeReport& report, std::size_t index) {
  const DeviceStatus& device = report.status.devices[index];
  const auto holders = lessees_of(report.status, index, DeviceUse::Leasing::holds);
  const std::size_t waiting = lessees_of(report.status, index, DeviceUse::Leasing::waits).size();
  const bool is_leased = report.status.state.standing(static_cast<DeviceId>(index)).leased;
  std::string lease = is_leased ? "another key" : "";
  if (!holders.empty()) lease = fmt::format("client {}", holders.front()->number);
  if (waiting > 0) lease += fmt::format("{}{} waiting", lease.empty() ? "" : ", ", waiting);
  return {report.name(),
          std::to_string(index),
          device.type,
          percent(device.busy),
          used_of(device.memory_used, device.memory_total),
          device.memory_free ? size_in_words(*device.memory_free) : "",
          device.temperature ? fmt::format("{:.0f}C", *device.temperature) : "",
          lease,
          device.name};
}

std::vector<std::string> client_row(const NodeReport& report, const ClientStatus& client) {
  std::vector<std::string> uses;
  std::uint64_t memory = 0;
  for (std::size_t i = 0; i < client.devices.size(); ++i) {
    const DeviceUse& use = client.devices[i];
    memory += use.memory;
    if (use.busy > 0) {
      uses.push_back(fmt::format("{}:{}", i, percent(use.busy)));
    } else if (use.waiting || use.lease == DeviceUse::Leasing::waits) {
      uses.push_back(fmt::format("{}:waits", i));
    }
  }
  return {report.name(),
          std::to_string(client.number),
          client.facts.user + "@" + client.facts.host,
          std::to_string(client.facts.pid),
          client.key_name,
          std::to_string(client.weight),
          text::join(uses, ","),
          size_in_words(memory),
          age_in_words(client.age),
          client.facts.name};
}

/// Empty for a program that has never moved, recovered or been asked to leave.
std::vector<std::string> migration_row(const NodeReport& report, const ClientStatus& client) {
  const ClientFacts& facts = client.facts;
  std::string now = facts.departure.is_under_way ? "leaving" : "";
  if (!facts.departure.obstacle.empty()) now = "stays, as " + facts.departure.obstacle;
  if (facts.moves == 0 && facts.recoveries == 0 && now.empty()) return {};
  return {report.name(), std::to_string(client.number), std::to_string(facts.moves),
          std::to_string(facts.recoveries), now};
}

}  // namespace

std::string status_tables(const std::vector<NodeReport>& reports) {
  Table nodes{{"NODE", "STATE", "RTT", "LOAD", "MEMORY", "TEMP", "DEVICES", "USERS"}};
  Table devices{{"NODE", "DEVICE", "TYPE", "BUSY", "MEMORY", "FREE", "TEMP", "LEASE", "NAME"}};
  Table clients{
      {"NODE", "CLIENT", "USER", "PID", "KEY", "WEIGHT", "BUSY", "MEMORY", "AGE", "NAME"}};
  Table migrations{{"NODE", "CLIENT", "MOVES", "RECOVERIES", "NOW"}};
  for (const NodeReport& report : reports) {
    nodes.push_back(node_row(report));
    for (std::size_t i = 0; i < report.status.devices.size(); ++i)
      devices.push_back(device_row(report, i));
    for (const ClientStatus& client : report.status.clients) {
      clients.push_back(client_row(report, client));
      if (auto row = migration_row(report, client); !row.empty()) migrations.push_back(row);
    }
  }
  const auto is_unmeasured = [](const auto& row) { return row[5].empty() && row[6].empty(); };
  if (std::all_of(devices.begin() + 1, devices.end(), is_unmeasured)) {
    for (auto& row : devices) row.erase(row.begin() + 5, row.begin() + 7);
  }
  std::vector<std::string> tables{lay_out(nodes), lay_out(devices), lay_out(clients),
                                  lay_out(migrations)};
  std::erase(tables, "");
  return text::join(tables, "\n");
}

}  // namespace vcl::cli
