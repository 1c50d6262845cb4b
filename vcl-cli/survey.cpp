#include "vcl-cli/survey.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "vcl-wire/auth/dial_nodes.hpp"
#include "vcl-wire/config/node_list.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::cli {

namespace {

std::vector<Endpoint> with_announced(std::vector<Endpoint> nodes, const Settings& settings) {
  const Call model = short_call({}, load_key_file(settings.key_file), Role::load);
  std::vector<NodeReply> replies = dial_nodes(nodes, model, settings.connect_timeout);
  const std::size_t listed = replies.size();
  const std::string why_none = dial_announced(replies, model, settings.connect_timeout);
  for (std::size_t i = listed; i < replies.size(); ++i) nodes.push_back(replies[i].address);
  if (nodes.empty()) throw std::runtime_error(why_none);
  return nodes;
}

}  // namespace

std::vector<Endpoint> chosen_nodes(const std::vector<std::string>& words,
                                   const Settings& settings) {
  if (words.empty() && !settings.has_nodes()) {
    throw std::runtime_error(
        "no nodes are configured: name some, or set VCL_NODES=HOST[:PORT],...");
  }
  if (words.empty())
    return settings.auto_nodes ? with_announced(settings.nodes, settings) : settings.nodes;

  std::error_code ignored;
  HostList list = read_host_list(words, std::filesystem::current_path(ignored));
  const bool has_auto = take_auto(list);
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
  if (has_auto) return with_announced(std::move(nodes), settings);
  if (nodes.empty()) throw std::runtime_error("the arguments name no node");
  return nodes;
}

std::vector<NodeReport> call_nodes(std::span<const Endpoint> nodes, const Call& model,
                                   std::chrono::milliseconds deadline) {
  std::vector<NodeReport> reports;
  for (auto& [address, dialed] : dial_nodes(nodes, model, deadline)) {
    NodeReport report{address,
                      dialed.error,
                      dialed.stage,
                      dialed.absent,
                      dialed.round_trip,
                      model.order ? dialed.receipt.state : dialed.welcome.state,
                      dialed.welcome.features};
    try {
      if (model.role == Role::status && report.answered()) {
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

int status_for(const std::vector<NodeReport>& reports) {
  return std::ranges::all_of(reports, &NodeReport::answered) ? 0 : 1;
}

std::vector<NodeReport> survey(std::span<const Endpoint> nodes, const Key& key,
                               std::chrono::milliseconds deadline) {
  std::vector<NodeReport> reports = call_nodes(nodes, short_call({}, key, Role::status), deadline);

  // That call's time includes the node's look at its sensors, which a second one finds fresh.
  const auto enough = std::chrono::steady_clock::now() + std::chrono::milliseconds(250);
  for (NodeReport& report : reports) {
    if (!report.answered() || std::chrono::steady_clock::now() > enough) continue;
    const Call again = short_call(report.address, key, Role::load);
    const Dialed dialed = std::move(dial({&again, 1}, std::chrono::milliseconds(100)).front());
    if (dialed.error.empty()) report.round_trip = std::min(report.round_trip, dialed.round_trip);
  }
  return reports;
}

std::vector<std::string> conditions_of(const NodeState& state) {
  std::vector<std::string> conditions;
  if (state.stopping) conditions.emplace_back("stopping");
  if (state.drained) conditions.emplace_back("drained");
  if (state.closed) conditions.emplace_back("closed");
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
