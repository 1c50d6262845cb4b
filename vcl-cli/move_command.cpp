#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "common/text.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-cli/screen.hpp"
#include "vcl-cli/survey.hpp"

namespace vcl::cli {
namespace {

using namespace std::chrono_literals;

Endpoint one_node(const std::string& word) {
  const std::vector<Endpoint> nodes = chosen_nodes({word}, settings());
  if (nodes.size() > 1) {
    throw std::runtime_error(fmt::format("{} stands for {} nodes; name one, as HOST:PORT",
                                         text::quote(word), nodes.size()));
  }
  return nodes.front();
}

Welcome call_node(const Endpoint& node, const Key& key, Role role, const SessionId& subject = {}) {
  const Call call{{node, {}, TransportChoice::tcp, subject, key}, role};
  Dialed dialed = std::move(dial({&call, 1}, settings().connect_timeout).front());
  if (!dialed.error.empty()) {
    throw std::runtime_error(fmt::format("node {}: {}", to_string(node), dialed.error));
  }
  return std::move(dialed.welcome);
}

/// Nothing once the client has gone from the node.
std::optional<Departure> departure_of(std::uint64_t client, const Endpoint& node, const Key& key) {
  const NodeReport report =
      call_nodes({&node, 1}, key, Role::status, settings().connect_timeout).front();
  if (report.absent) return std::nullopt;  // a daemon that was stopping ends with its last client
  if (!report.answered()) {
    throw std::runtime_error(fmt::format("node {}: {}", report.name(), report.error));
  }
  const auto found = std::ranges::find(report.status.clients, client, &ClientStatus::number);
  if (found == report.status.clients.end()) return std::nullopt;
  return found->facts.departure;
}

}  // namespace

int move_program(const std::string& node, std::uint64_t client, const std::string& to) {
  const Endpoint from = one_node(node);
  const Key key = load_key_file(settings().key_file);
  MoveOrder order{client, DaemonId::any};
  if (!to.empty()) order.to = call_node(one_node(to), key, Role::load).daemon();
  if (order.to == call_node(from, key, Role::load).daemon()) {
    throw std::runtime_error("--to names the node that the program is to leave");
  }
  const std::uint32_t number =
      call_node(from, key, Role::move, std::bit_cast<SessionId>(order)).state.move_orders;

  const auto deadline = std::chrono::steady_clock::now() + settings().node_timeout;
  while (const std::optional<Departure> departure = departure_of(client, from, key)) {
    if (departure->move_order >= number && !departure->obstacle.empty()) {
      throw std::runtime_error(fmt::format("client {} stays on {}, as {}", client, to_string(from),
                                           text::printable(departure->obstacle)));
    }
    if (departure->move_order >= number) break;
    if (!departure->is_under_way && std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(fmt::format(
          "client {} does not answer; if it is stopped, it moves when it goes on", client));
    }
    std::this_thread::sleep_for(50ms);
  }
  write_out(fmt::format("client {} has left {}\n", client, to_string(from)));
  return 0;
}

}  // namespace vcl::cli
