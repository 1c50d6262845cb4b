#pragma once

#include <map>

#include "vcl-daemon/node/arbiter.hpp"
#include "vcl-daemon/node/client_record.hpp"
#include "vcl-daemon/node/inventory.hpp"
#include "vcl-daemon/node/node_monitor.hpp"
#include "vcl-wire/io/page_server.hpp"
#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/node_status.hpp"

namespace vcl::daemon {

/// The listener's record of the node: its sensors, its clients, and whose turn it is on each
/// device. With no client it runs no timer. For one thread.
class NodeManager {
 public:
  NodeManager(const NodeOptions& options, const Inventory& inventory);

  /// For when the inventory may have changed.
  void follow_inventory();

  /// Call `serve` whenever this can be read.
  [[nodiscard]] int descriptor() const { return poller_.descriptor(); }
  void serve();

  /// Adds a worker's client, until the worker closes `socket`. The result is updated whenever the
  /// client reports its name or its weight.
  std::shared_ptr<const ClientFacts> add_client(Descriptor socket, pid_t worker,
                                                const std::string& key_name);

  /// Does what the caller's role asks of the node, and fills in the node's part of its welcome.
  void answer(const Admission& admission, Welcome& welcome);

  void serve_metrics(Descriptor socket) { metrics_.add(std::move(socket)); }
  void announce_stop();
  /// Whether some client says that it is moving its work to another node.
  [[nodiscard]] bool has_departures() const;

 private:
  using Client = Arbiter::Client;

  void receive(Client client);
  void remove_client(Client client);
  /// Returns the reason for a refusal, or an empty string.
  std::string pass_on(const MoveOrder& order, const std::string& key_name);
  void tick();
  void publish(bool with_readings);

  /// The part of the state that is computed once for all clients.
  struct Snapshot {
    NodeState common;
    std::vector<unsigned> runners;  // on each device
    std::uint64_t time;
  };
  [[nodiscard]] Snapshot snapshot() const;
  [[nodiscard]] NodeState state_for(Client client, const Snapshot& snapshot) const;
  NodeStatus status();

  const NodeOptions& options_;
  const Inventory& inventory_;
  const std::string machine_;
  const std::uint64_t began_ = clock_now();
  NodeMonitor monitor_;
  std::vector<DeviceStatus> devices_;  // their counts are those of clients that have gone
  std::vector<Arbiter> arbiters_;

  Poller poller_;
  Timer ticker_{poller_, [this] { tick(); }};
  Timer deadline_{poller_, [this] { publish(false); }};
  std::map<Client, ClientRecord> records_;
  Client last_client_ = 0;
  PageServer metrics_;
};

}  // namespace vcl::daemon
