#pragma once

#include <map>

#include "vcl-daemon/node/arbiter.hpp"
#include "vcl-daemon/node/client_record.hpp"
#include "vcl-daemon/node/inventory.hpp"
#include "vcl-daemon/node/node_monitor.hpp"
#include "vcl-daemon/usage/usage_record.hpp"
#include "vcl-wire/io/page_server.hpp"
#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/node_status.hpp"

namespace vcl::daemon {

/// The listener's record of the node: its sensors, its clients, what their keys may take, and whose
/// turn it is on each device. With no client it runs no timer. For one thread.
class NodeManager {
 public:
  using Client = Arbiter::Client;

  /// `limits` are for every session, whatever its key.
  NodeManager(const NodeOptions& options, SessionLimits limits, const Inventory& inventory,
              const LimitsFile& key_limits, UsageRecord& usage);

  /// For when the inventory or the keys' limits may have changed.
  void follow_inventory();
  void follow_limits();

  /// Call `serve` whenever this can be read.
  [[nodiscard]] int descriptor() const { return poller_.descriptor(); }
  void serve();

  /// Why a program of that key cannot start now, or an empty string.
  [[nodiscard]] std::string obstacle_for(const std::string& key) const;

  /// Begins a session's record from `session`, which has its key. The result is kept up to date,
  /// until the caller ends it in the UsageRecord, after `remove_client`.
  const SessionRecord& add_client(WorkerSockets worker, SessionRecord session);
  /// Takes the worker's last words first. A worker that closes its socket is removed by itself.
  void remove_client(Client client);

  /// The node's part of a caller's welcome.
  [[nodiscard]] Welcome welcome(const Admission& admission);
  /// Right after `add_client`, this is what its record assumes that the client knows.
  [[nodiscard]] NodeState state_for_newcomer() const { return state_for(no_client, snapshot()); }

  Receipt obey(const order::Drain& order);
  Receipt obey(const order::Move& order, const std::string& key);
  Receipt obey(const order::BreakLease& order);

  void serve_metrics(Descriptor socket) { metrics_.add(std::move(socket)); }
  void announce_stop();
  /// Whether some client says that it is moving its work to another node.
  [[nodiscard]] bool has_departures() const;

 private:
  static constexpr Client no_client = 0;

  void receive(Client client);
  void update_arbiters(Client client);
  void forget(Client client);
  void tick();
  void publish(bool with_readings);

  // ---- In node_limits.cpp ----

  /// Whether the key's programs have memory or a lease on each device, and how much memory.
  struct Holding {
    bool is_used = false;
    std::uint64_t memory = 0;
  };
  [[nodiscard]] std::vector<Holding> holdings_of(const std::string& key) const;
  [[nodiscard]] SessionLimits session_limits(const KeyLimits& limits) const;
  /// The ids of the devices that a new program of that key is shown.
  [[nodiscard]] std::vector<std::size_t> devices_for(const KeyLimits& limits) const;
  void offer_devices(const KeyLimits& limits, Role role, Welcome& welcome) const;
  /// These two return the reason for a refusal, or an empty string.
  [[nodiscard]] std::string judge(Client client, const Reservation& wanted) const;
  [[nodiscard]] std::string judge_lease(Client client, std::size_t device) const;
  void enforce_lease_limits(Client client);

  // ---- In node_status.cpp ----

  /// The part of the state that is computed once for all clients.
  struct Snapshot {
    NodeState common;
    std::vector<unsigned> runners;  // on each device
    std::uint64_t time;
  };
  [[nodiscard]] Snapshot snapshot() const;
  [[nodiscard]] NodeState state_for(Client client, const Snapshot& snapshot) const;
  /// As the holder of `key` may see it.
  NodeStatus status(std::string_view key);

  const NodeOptions& options_;
  const SessionLimits limits_;
  const Inventory& inventory_;
  const LimitsFile& key_limits_;
  UsageRecord& usage_;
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

/// The refusal of an order for a client that is not there.
std::string no_such_client(NodeManager::Client client);
/// "the administrator has DONE", with the reason if one was given.
std::string by_the_administrator(std::string_view done, const std::string& reason);

}  // namespace vcl::daemon
