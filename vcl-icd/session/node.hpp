#pragma once

#include <map>
#include <memory>
#include <span>

#include "vcl-icd/session/least.hpp"
#include "vcl-wire/auth/dial.hpp"

namespace vcl::icd {

class Link;

struct Traffic {
  std::uint64_t round_trips = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
};

/// What the nodes on one machine have in common. They read its load at different moments, and
/// must not seem better or worse than each other for that.
struct Machine {
  float load = 0;
  float own_load = 0;  ///< of all this process's workers there
  float load_limit = 0;

  [[nodiscard]] bool overloaded() const { return load - own_load > load_limit; }
};

/// A configured daemon that has answered. It lasts as long as the process, through any number of
/// sessions.
struct Node {
  Endpoint address;
  std::string name;
  std::uint32_t index = 0;  ///< in the node list
  Key key;
  Welcome welcome;  ///< the first, but for its local socket, `numbering` and `withheld`
  Machine* machine = nullptr;
  NodeState state;             ///< the latest
  std::uint64_t heard = 0;     ///< when a call was last answered
  bool silent = false;         ///< the latest call was not
  bool replaced = false;       ///< it came back as another Node, so this one stays lost
  bool has_dismissed = false;  ///< its administrator has ended this program, which stays away
  bool told_of_lease = false;
  bool told_of_weight = false;
  Link* link = nullptr;  ///< the latest session's
  Traffic counted;       ///< all but the bytes of that link
  Least round_trip;
  std::map<std::string, std::string> relayed;  ///< the nodes that it cannot reach, and why

  /// `dialed` has its facts.
  static std::unique_ptr<Node> make(const Endpoint& address, std::uint32_t index, const Key& key,
                                    Dialed dialed);

  [[nodiscard]] bool connected() const;
  [[nodiscard]] bool lost() const;
  [[nodiscard]] std::uint32_t other_clients() const;
  /// One past the last, for a device that it does not have.
  [[nodiscard]] DeviceId id_of(DeviceIdentity identity) const;
  [[nodiscard]] Traffic traffic() const;
  [[nodiscard]] Ticket ticket(TransportChoice transport) const;

  void count_round_trips(std::uint64_t count);
  /// Counts a call's traffic, and takes what it says of the node's state.
  void note(const Dialed& dialed);

  void take(NodeState news);
};

class NodeObserver {
 public:
  virtual ~NodeObserver() = default;

  /// The state of some node may have changed.
  virtual void on_node_news() = 0;
};

void watch_nodes(std::weak_ptr<NodeObserver> observer);
void tell_node_observers();

/// What this process says of itself when it opens a session.
ClientFacts& own_facts();

/// These two call all their nodes at once, and log one line for each that fails. They release the
/// runtime's lock while they wait.
void refresh_load(std::span<Node* const> nodes);
void open_sessions(std::span<Node* const> nodes, log::Level of_failures = log::Level::error);

/// As `refresh_load`, but it logs nothing, and gives a silent node only `probe_timeout()`.
void probe(std::span<Node* const> nodes);
std::chrono::milliseconds probe_timeout();

}  // namespace vcl::icd
