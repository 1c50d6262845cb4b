#include "vcl-icd/session/node.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "common/files.hpp"
#include "vcl-icd/session/runtime.hpp"
#include "vcl-icd/trace/trace.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {
namespace {

/// Never destroyed, like the runtime.
struct NodeRegistry {
  std::map<std::string, Machine> machines;
  std::vector<std::weak_ptr<NodeObserver>> observers;
};

NodeRegistry& node_registry() {
  static auto* const registry = new NodeRegistry;
  return *registry;
}

/// Returns whether the call went well.
bool take_answer(Node& node, const Dialed& dialed, log::Level of_failure = log::Level::error) {
  node.silent = !dialed.error.empty() && !dialed.refused;
  if (dialed.error.empty()) {
    node.note(dialed);
  } else {
    if (dialed.welcome.state.closed)
      node.take(dialed.welcome.state);  // so that work goes elsewhere
    log::write(of_failure, "node {}: {}", fmt::make_format_args(node.name, dialed.error));
  }
  return dialed.error.empty();
}

std::vector<Call> load_calls(std::span<Node* const> nodes) {
  std::vector<Call> calls;
  for (const Node* node : nodes) calls.push_back(short_call(node->address, node->key, Role::load));
  return calls;
}

std::vector<Dialed> dial_unlocked(std::span<const Call> calls) {
  const trace::Wait traced;
  std::vector<Dialed> answers;
  runtime().unlocked([&] { answers = dial(calls, settings().connect_timeout); });
  return answers;
}

/// A daemon that has restarted has another local socket, whose name only its port can tell. Makes
/// the calls that failed for that reason again.
void follow_local_sockets(std::span<Node* const> nodes, std::span<Call> calls,
                          std::span<Dialed> answers) {
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Call& call = calls[i];
    if (call.ticket.transport != TransportChoice::shm || answers[i].error.empty() ||
        answers[i].stage != CallStage::connecting) {
      continue;
    }
    const Call inquiry = short_call(nodes[i]->address, nodes[i]->key, Role::load);
    Dialed told = std::move(dial_unlocked({&inquiry, 1}).front());
    if (!told.error.empty()) {
      answers[i] = std::move(told);
    } else if (told.welcome.local_socket != call.ticket.local_socket) {
      call.ticket.local_socket = told.welcome.local_socket;
      answers[i] = std::move(dial_unlocked({&call, 1}).front());
    }
  }
}

/// The environment comes first, since the name service may be slow.
std::string user_name() {
  for (const char* variable : {"USER", "LOGNAME"}) {
    if (std::string name = own_variable(variable); !name.empty()) return name;
  }
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> room{};
  ::getpwuid_r(::getuid(), &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(::getuid());
}

}  // namespace

std::unique_ptr<Node> Node::make(const Endpoint& address, std::uint32_t index, const Key& key,
                                 Dialed dialed) {
  auto node = std::make_unique<Node>(Node{address, to_string(address), index, key});
  node->machine = &node_registry().machines[dialed.welcome.machine];
  node->note(dialed);
  node->welcome = std::move(dialed.welcome);
  return node;
}

bool Node::connected() const { return link != nullptr && !link->lost(); }

bool Node::lost() const { return !connected() && (link != nullptr || silent || replaced); }

std::uint32_t Node::other_clients() const {
  return state.clients - (connected() && state.clients > 0 ? 1 : 0);
}

DeviceId Node::id_of(DeviceIdentity identity) const {
  const auto& numbering = welcome.numbering;
  return static_cast<DeviceId>(std::ranges::find(numbering, identity) - numbering.begin());
}

Traffic Node::traffic() const {
  Traffic total = counted;
  if (link != nullptr) {
    total.bytes_sent += link->bond().bytes_sent();
    total.bytes_received += link->bond().bytes_received();
  }
  return total;
}

Ticket Node::ticket(TransportChoice transport) const {
  return {address, welcome.local_socket, transport, {}, key};
}

void Node::count_round_trips(std::uint64_t count) {
  counted.round_trips += count;
  trace::record_round_trips(name, count);
}

void Node::note(const Dialed& dialed) {
  // For the challenge, for the verdict, and for TLS's own handshake.
  count_round_trips(dialed.transport == TransportChoice::tls ? 3 : 2);
  counted.bytes_sent += dialed.bytes_sent;
  counted.bytes_received += dialed.bytes_received;
  welcome.local_socket = dialed.welcome.local_socket;
  heard = clock_now();
  if (dialed.round_trip.count() > 0) round_trip.add(dialed.round_trip.count(), heard);

  // A welcome knows nothing of a session's leases, and may be overtaken by what the session says.
  NodeState news = connected() ? state : dialed.welcome.state;
  news.clients = dialed.welcome.state.clients;
  news.cpu_load = dialed.welcome.state.cpu_load;
  take(std::move(news));
}

void Node::take(NodeState news) {
  machine->load = news.cpu_load;
  machine->own_load += news.own_load - state.own_load;
  machine->load_limit = std::max(machine->load_limit, news.load_limit);
  state = std::move(news);
  if (std::ranges::any_of(state.devices, &DeviceStanding::held_up) &&
      !std::exchange(told_of_lease, true)) {
    log::warn("node {}: waiting for a device that another program has leased; see 'vcl status'",
              name);
  }
  tell_node_observers();
}

void tell_node_observers() {
  for (const auto& weak : std::vector(node_registry().observers)) {
    if (const auto observer = weak.lock()) observer->on_node_news();
  }
}

void watch_nodes(std::weak_ptr<NodeObserver> observer) {
  auto& observers = node_registry().observers;
  std::erase_if(observers, [](const auto& known) { return known.expired(); });
  observers.push_back(std::move(observer));
}

ClientFacts& own_facts() {
  static ClientFacts* const facts = [] {
    const std::string& name = settings().client_name;
    return new ClientFacts{name.empty() ? program_invocation_short_name : name,
                           user_name(),
                           host_name(),
                           0,
                           settings().share_weight,
                           settings().survive};
  }();
  facts->pid = static_cast<std::uint32_t>(::getpid());  // it may have forked
  return *facts;
}

std::chrono::milliseconds probe_timeout() {
  return std::min(settings().connect_timeout, std::chrono::milliseconds(1000));
}

void refresh_load(std::span<Node* const> nodes) {
  const std::vector<Call> calls = load_calls(nodes);
  const std::vector<Dialed> answers = dial_unlocked(calls);
  for (std::size_t i = 0; i < nodes.size(); ++i) take_answer(*nodes[i], answers[i]);
}

void probe(std::span<Node* const> nodes) {
  if (nodes.empty()) return;
  const std::vector<Call> calls = load_calls(nodes);
  std::vector<Dialed> answers;
  runtime().unlocked([&] { answers = dial(calls, probe_timeout()); });
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i]->silent = !answers[i].error.empty() && !nodes[i]->connected();
    if (answers[i].error.empty()) nodes[i]->note(answers[i]);
  }
}

void open_sessions(std::span<Node* const> nodes, log::Level of_failures) {
  Runtime& run = runtime();
  std::unique_lock one_thread(run.opening_sessions, std::defer_lock);
  run.unlocked([&] { one_thread.lock(); });

  std::vector<Node*> called;
  std::vector<Call> calls;
  for (Node* node : nodes) {
    if (node->connected() || node->replaced || node->has_dismissed ||
        std::ranges::count(called, node) > 0)
      continue;
    Call call{node->ticket(settings().transport), Role::open, SiteId::client, run.new_site()};
    call.ticket.session = random_session_id();
    called.push_back(node);
    calls.push_back(std::move(call));
  }
  if (calls.empty()) return;

  std::vector<Dialed> answers = dial_unlocked(calls);
  follow_local_sockets(called, calls, answers);
  for (std::size_t i = 0; i < called.size(); ++i) {
    Node& node = *called[i];
    if (!take_answer(node, answers[i], of_failures)) continue;
    const Outcome outcome = attempt([&] {
      node.welcome.numbering = answers[i].welcome.numbering;
      node.welcome.withheld = answers[i].welcome.withheld;
      Link& link = run.add_link(node, calls[i], answers[i]);
      node.counted = node.traffic();
      node.link = &link;
      node.relayed.clear();
      link.tell_facts();
    });
    if (outcome.failed()) log::error("node {}: {}", node.name, outcome.cause);
  }
}

}  // namespace vcl::icd
