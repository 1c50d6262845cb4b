#include "vcl-cli/survey.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "vcl-wire/auth/dial_nodes.hpp"
#include "vcl-wire/config/node_list.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::cli {

std::vector<Endpoint> chosen_nodes(const std::vector<std::string>& words,
                                   const Settings& settings) {
  if (words.empty() && settings.nodes.empty()) {
    throw std::runtime_error(
        "no nodes are configured: name some, or set VCL_NODES=HOST[:PORT],...");
  }
  if (words.empty()) return settings.nodes;

  std::error_code ignored;
  const HostList list = read_host_list(words, std::filesystem::current_path(ignored));
  if (!list.problems.empty()) throw std::runtime_error(list.problems.front());
  std::vector<Endpoint> nodes;
  for (const Host& host : list.hosts) {
    std::vector<Endpoint> meant = endpoints_of({{host}});
    std::vector<Endpoint> configured = settings.nodes;
    std::erase_if(configured, [&](const Endpoint& node) { return node.host != meant.at(0).host; });
    if (host.port == 0 && !configured.empty()) meant = std::move(configured);
    std::ranges::copy_if(meant, std::back_inserter(nodes), [&](const Endpoint& node) {
      return std::ranges::count(nodes, node) == 0;
    });
  }
  if (nodes.empty()) throw std::runtime_error("the arguments name no node");
  return nodes;
}

std::vector<NodeReport> call_nodes(std::span<const Endpoint> nodes, const Key& key, Role role,
                                   std::chrono::milliseconds deadline) {
  const Call model{{.transport = TransportChoice::tcp, .key = key}, role};
  std::vector<NodeReport> reports;
  for (auto& [address, dialed] : dial_nodes(nodes, model, deadline)) {
    NodeReport report{address,       dialed.error,      dialed.stage,
                      dialed.absent, dialed.round_trip, dialed.welcome.state};
    try {
      if (role == Role::status && report.answered()) {
        report.status = decode<NodeStatus>(dialed.welcome.status);
      }
    } catch (const ProtocolError& error) {
      report.error = std::string("its status makes no sense: ") + error.what();
      report.stage = CallStage::version;
    }
    for (ClientStatus& client : report.status.clients) {
      client.devices.resize(report.status.devices.size());
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

std::vector<NodeReport> survey(std::span<const Endpoint> nodes, const Key& key,
                               std::chrono::milliseconds deadline) {
  std::vector<NodeReport> reports = call_nodes(nodes, key, Role::status, deadline);

  // That call's time includes the node's look at its sensors, which a second one finds fresh.
  const auto enough = std::chrono::steady_clock::now() + std::chrono::milliseconds(250);
  for (NodeReport& report : reports) {
    if (!report.answered() || std::chrono::steady_clock::now() > enough) continue;
    const Call again{{report.address, {}, TransportChoice::tcp, {}, key}, Role::load};
    const Dialed dialed = std::move(dial({&again, 1}, std::chrono::milliseconds(100)).front());
    if (dialed.error.empty()) report.round_trip = std::min(report.round_trip, dialed.round_trip);
  }
  return reports;
}

std::vector<std::string> conditions_of(const NodeState& state) {
  std::vector<std::string> conditions;
  if (state.stopping) conditions.emplace_back("stopping");
  if (state.drained) conditions.emplace_back("drained");
  if (state.overheated) conditions.emplace_back("overheated");
  if (state.cpu_load > state.load_limit) conditions.emplace_back("overloaded");
  return conditions;
}

std::vector<std::string> users_of(const NodeStatus& status) {
  std::set<std::string> users;
  for (const ClientStatus& client : status.clients) users.insert(client.facts.user);
  users.erase("");
  return {users.begin(), users.end()};
}

std::vector<const ClientStatus*> lessees_of(const NodeStatus& status, std::size_t device,
                                            DeviceUse::Leasing leasing) {
  std::vector<const ClientStatus*> found;
  for (const ClientStatus& client : status.clients) {
    if (client.devices[device].lease == leasing) found.push_back(&client);
  }
  return found;
}

}  // namespace vcl::cli
