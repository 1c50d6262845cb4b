#pragma once

#include <map>

#include "vcl-daemon/node/arbiter.hpp"
#include "vcl-daemon/node/condition.hpp"
#include "vcl-daemon/node/inventory.hpp"
#include "vcl-daemon/node/tenant.hpp"
#include "vcl-wire/io/page_server.hpp"
#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/node_status.hpp"

namespace vcl::daemon {

/// The listener's knowledge of the node as a whole: its condition, who uses it, and whose turn it
/// is on each device. With no client it does nothing unless it is asked. For one thread.
class Steward {
 public:
  /// Throws ConfigError.
  Steward(const NodeOptions& options, const Inventory& inventory);

  /// For when the inventory may have changed.
  void follow_inventory();

  /// Call `serve` whenever this can be read.
  [[nodiscard]] int descriptor() const { return poller_.descriptor(); }
  void serve();

  /// A worker has been given a client. It counts until it closes `socket`. The result is kept
  /// current with who the client says that it is.
  std::shared_ptr<const ClientFacts> lodge(Descriptor socket, pid_t worker,
                                           const std::string& key_name);

  /// Does what the caller's role asks of the node, and fills in the node's part of its welcome.
  void answer(const Admission& admission, Welcome& welcome);

  void announce_stop();

 private:
  using Client = Arbiter::Client;

  void hear(Client client);
  void evict(Client client);
  void tick();
  void publish(bool figures);

  /// What every client's state follows from.
  struct Survey {
    NodeState common;
    std::vector<unsigned> runners;  // on each device
    std::uint64_t time;
  };
  [[nodiscard]] Survey survey() const;
  [[nodiscard]] NodeState state_for(Client client, const Survey& survey) const;
  NodeStatus status();

  const NodeOptions& options_;
  const Inventory& inventory_;
  const std::string machine_;
  const std::uint64_t began_ = clock_now();
  Condition condition_;
  std::vector<DeviceStatus> devices_;  // their counts are those of clients that have gone
  std::vector<Arbiter> arbiters_;

  Poller poller_;
  Timer ticker_{poller_, [this] { tick(); }};
  Timer deadline_{poller_, [this] { publish(false); }};
  std::map<Client, Tenant> tenants_;
  Client last_client_ = 0;
  std::unique_ptr<PageServer> metrics_;
};

}  // namespace vcl::daemon
