// The commands that give a node an order: drain, resume, move, kill and break-lease.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <thread>

#include "common/text.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-cli/screen.hpp"
#include "vcl-cli/survey.hpp"

namespace vcl::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

Endpoint one_node(const std::string& word) {
  const std::vector<Endpoint> nodes = chosen_nodes({word}, settings());
  if (nodes.size() > 1) {
    throw std::runtime_error(fmt::format("{} stands for {} nodes; name one, as HOST:PORT",
                                         text::quote(word), nodes.size()));
  }
  return nodes.front();
}

Key own_key() { return load_key_file(settings().key_file); }

Dialed make_call(const Call& call) {
  Dialed dialed = std::move(dial({&call, 1}, settings().connect_timeout).front());
  if (dialed.error.empty()) return dialed;
  throw std::runtime_error(
      fmt::format("node {}: {}", to_string(call.ticket.address), dialed.error));
}

/// Empty once the daemon has gone, as one that was stopping does with its last client.
NodeStatus status_of(const Endpoint& node, const Key& key) {
  NodeReport report = std::move(
      call_nodes({&node, 1}, short_call({}, key, Role::status), settings().connect_timeout)
          .front());
  if (report.answered() || report.absent) return std::move(report.status);
  throw std::runtime_error(fmt::format("node {}: {}", report.name(), report.error));
}

/// Nothing once the client has gone from the node.
std::optional<Departure> departure_of(std::uint64_t client, const Endpoint& node, const Key& key) {
  const NodeStatus status = status_of(node, key);
  const auto found = std::ranges::find(status.clients, client, &ClientStatus::number);
  if (found == status.clients.end()) return std::nullopt;
  return found->facts.departure;
}

std::string why_still_there(const ClientStatus& client) {
  const ClientFacts& facts = client.facts;
  const auto is_used = [](const DeviceUse& use) { return use.memory > 0 || use.busy > 0; };
  std::string now = std::ranges::any_of(client.devices, is_used)
                        ? "is still running"
                        : "is connected, but has no data and no kernels there";
  if (facts.departure.is_under_way) now = "is leaving";
  if (!facts.departure.obstacle.empty()) now = "stays, as " + facts.departure.obstacle;
  return fmt::format("client {} ({} of {}@{}) {}", client.number, facts.name, facts.user,
                     facts.host, now);
}

/// Returns whether it was empty by `deadline`. From a second on, it says whom it waits for.
bool await_empty(const Endpoint& node, const Key& key, steady_clock::time_point deadline) {
  const auto quiet_until = steady_clock::now() + 1s;
  for (std::map<std::uint64_t, std::string> told;;) {
    const NodeStatus status = status_of(node, key);
    if (status.clients.empty()) return true;
    if (!status.state.closed) {
      throw std::runtime_error(
          fmt::format("node {} has been resumed or restarted", to_string(node)));
    }
    const auto now = steady_clock::now();
    for (const ClientStatus& client : status.clients) {
      const std::string why = why_still_there(client);
      if (now < std::min(quiet_until, deadline) || std::exchange(told[client.number], why) == why)
        continue;
      log::line(fmt::format("node {}: {}", to_string(node), why));
    }
    if (now >= deadline) return false;
    std::this_thread::sleep_for(now < quiet_until ? 50ms : 250ms);
  }
}

/// Says what each has answered, and returns the exit status.
int report_draining(const std::vector<NodeReport>& reports) {
  for (const NodeReport& report : reports) {
    const NodeState& state = report.state;
    if (!report.answered()) {
      log::line(fmt::format("node {}: {}", report.name(), report.error));
    } else if (state.drained) {
      write_out(fmt::format("{} is drained; {} program{} connected\n", report.name(), state.clients,
                            state.clients == 1 ? " is" : "s are"));
    } else {
      write_out(fmt::format("{} is resumed{}\n", report.name(),
                            state.overheated ? ", but is still overheated" : ""));
    }
  }
  return status_for(reports);
}

std::vector<NodeReport> order_draining(const std::vector<std::string>& nodes, order::Drain order) {
  const std::vector<Endpoint> chosen = chosen_nodes(nodes, settings());
  return call_nodes(chosen, order_call({}, own_key(), order), settings().connect_timeout);
}

}  // namespace

int set_drained(const std::vector<std::string>& nodes, bool drained) {
  return report_draining(order_draining(nodes, {drained}));
}

int empty_nodes(const std::vector<std::string>& nodes, std::optional<double> seconds) {
  auto deadline = steady_clock::time_point::max();
  if (seconds) {
    deadline = steady_clock::now() +
               duration_cast<steady_clock::duration>(std::chrono::duration<double>(*seconds));
  }
  const std::vector<NodeReport> reports = order_draining(nodes, {.closed = true});
  int status = report_draining(reports);
  for (const NodeReport& report : reports) {
    if (!report.answered()) continue;
    if (await_empty(report.address, own_key(), deadline)) {
      write_out(fmt::format("{} is empty\n", report.name()));
    } else {
      log::line(
          fmt::format("node {} is not empty yet, and takes no new program; see 'vcl kill' "
                      "and 'vcl resume'",
                      report.name()));
      status = 1;
    }
  }
  return status;
}

int move_program(const ClientChoice& program, const std::string& to) {
  const std::uint64_t client = program.client;
  const Endpoint from = one_node(program.node);
  const Key key = own_key();
  const auto daemon_at = [&](const Endpoint& node) {
    return make_call(short_call(node, key, Role::load)).welcome.daemon();
  };
  const order::Move order{client, to.empty() ? DaemonId::any : daemon_at(one_node(to))};
  if (order.to == daemon_at(from)) {
    throw std::runtime_error("--to names the node that the program is to leave");
  }
  const std::uint32_t number = make_call(order_call(from, key, order)).receipt.state.move_orders;

  const auto deadline = steady_clock::now() + settings().node_timeout;
  while (const std::optional<Departure> departure = departure_of(client, from, key)) {
    if (departure->move_order >= number && !departure->obstacle.empty()) {
      throw std::runtime_error(fmt::format("client {} stays on {}, as {}", client, to_string(from),
                                           text::printable(departure->obstacle)));
    }
    if (departure->move_order >= number) break;
    if (!departure->is_under_way && steady_clock::now() > deadline) {
      throw std::runtime_error(fmt::format(
          "client {} does not answer; if it is stopped, it moves when it goes on", client));
    }
    std::this_thread::sleep_for(50ms);
  }
  write_out(fmt::format("client {} has left {}\n", client, to_string(from)));
  return 0;
}

int kill_program(const ClientChoice& program, const std::string& reason) {
  const Endpoint node = one_node(program.node);
  make_call(order_call(node, own_key(), order::Kill{program.client, reason}));
  write_out(fmt::format("client {} on {} is ended\n", program.client, to_string(node)));
  return 0;
}

int break_leases(const ClientChoice& program, const std::string& reason) {
  const Endpoint node = one_node(program.node);
  const Dialed dialed =
      make_call(order_call(node, own_key(), order::BreakLease{program.client, reason}));
  for (const std::uint64_t client : dialed.receipt.clients) {
    write_out(fmt::format("client {} on {} has lost its lease\n", client, to_string(node)));
  }
  return 0;
}

}  // namespace vcl::cli
