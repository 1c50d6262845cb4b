#include "vcl-icd/link/node.hpp"

#include <algorithm>

#include "vcl-icd/link/runtime.hpp"
#include "vcl-wire/config/error.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {
namespace {

/// Returns whether the call went well.
bool take_answer(Node& node, const Dialed& dialed) {
  if (dialed.error.empty()) {
    node.note(dialed);
  } else {
    log::error("node {}: {}", node.name, dialed.error);
  }
  return dialed.error.empty();
}

std::vector<Dialed> dial_unlocked(std::span<const Call> calls) {
  std::vector<Dialed> answers;
  runtime().unlocked([&] { answers = dial(calls, settings().connect_timeout); });
  return answers;
}

}  // namespace

bool Node::connected() const { return link != nullptr && !link->lost(); }

Traffic Node::traffic() const {
  Traffic total = counted;
  if (link != nullptr) {
    total.bytes_sent += link->channel().bytes_sent();
    total.bytes_received += link->channel().bytes_received();
  }
  return total;
}

Ticket Node::ticket(TransportChoice transport) const {
  return {address, welcome.local_socket, transport, {}, key};
}

void Node::note(const Dialed& dialed) {
  counted.round_trips += 2;  // for the challenge, and for the verdict
  counted.bytes_sent += dialed.bytes_sent;
  counted.bytes_received += dialed.bytes_received;
  welcome.clients = dialed.welcome.clients;
  welcome.cpu_load = dialed.welcome.cpu_load;
  welcome.local_socket = dialed.welcome.local_socket;
  heard = clock_now();
}

std::vector<std::unique_ptr<Node>> discover_nodes() {
  Key key;
  try {
    key = load_key_file(settings().key_file);
  } catch (const ConfigError& error) {
    log::error("{}", error.what());
    return {};
  }

  std::vector<std::unique_ptr<Node>> nodes;
  std::vector<Call> calls;
  for (const Endpoint& address : settings().nodes) {
    const auto index = static_cast<std::uint32_t>(nodes.size());
    nodes.push_back(std::make_unique<Node>(Node{address, to_string(address), index, key}));
    calls.push_back({nodes.back()->ticket(TransportChoice::tcp), Role::facts});
  }
  std::vector<Dialed> answers = dial(calls, settings().connect_timeout);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (take_answer(*nodes[i], answers[i])) {
      nodes[i]->welcome = std::move(answers[i].welcome);
    } else {
      nodes[i] = nullptr;
    }
  }
  std::erase(nodes, nullptr);
  return nodes;
}

void refresh_load(std::span<Node* const> nodes) {
  std::vector<Call> calls;
  for (const Node* node : nodes) calls.push_back({node->ticket(TransportChoice::tcp), Role::load});
  const std::vector<Dialed> answers = dial_unlocked(calls);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!take_answer(*nodes[i], answers[i])) nodes[i]->welcome.clients = Node::unreachable;
  }
}

void open_sessions(std::span<Node* const> nodes) {
  Runtime& run = runtime();
  std::unique_lock one_thread(run.opening_sessions, std::defer_lock);
  run.unlocked([&] { one_thread.lock(); });

  std::vector<Node*> called;
  std::vector<Call> calls;
  for (Node* node : nodes) {
    if (node->connected() || std::ranges::count(called, node) > 0) continue;
    Call call{node->ticket(settings().transport), Role::open, SiteId::client, run.new_site()};
    std::copy_n(random_key().bytes.begin(), call.ticket.session.size(),
                call.ticket.session.begin());
    called.push_back(node);
    calls.push_back(std::move(call));
  }
  if (calls.empty()) return;

  std::vector<Dialed> answers = dial_unlocked(calls);
  for (std::size_t i = 0; i < called.size(); ++i) {
    Node& node = *called[i];
    if (!take_answer(node, answers[i])) continue;
    const Outcome outcome = attempt([&] {
      Link& link = run.add_link(node, calls[i], answers[i]);
      node.counted = node.traffic();
      node.link = &link;
    });
    if (outcome.failed()) log::error("node {}: {}", node.name, outcome.cause);
  }
}

}  // namespace vcl::icd
