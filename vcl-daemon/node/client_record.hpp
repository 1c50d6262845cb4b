#pragma once

#include <sys/types.h>

#include "vcl-wire/io/poller.hpp"
#include "vcl-wire/protocol/turns.hpp"

namespace vcl::daemon {

/// The NodeManager's record of one client and its worker. Kernels can write anywhere in a worker,
/// so what it sends may affect only its own client.
class ClientRecord {
 public:
  /// `readable` runs when there is something for `receive`.
  ClientRecord(Poller& poller, Descriptor socket, pid_t worker, std::string key_name,
               std::size_t devices, Job readable);

  /// Takes the next Usage, if one has come. Returns false if the worker has gone or sent garbage.
  bool receive();

  /// Sends what is new, and whatever could not be sent before.
  void send_update(const std::vector<Grant>& grants, const NodeState& state, bool with_readings);

  /// Sets the state that the client has from its Welcome.
  void assume_known(NodeState state) { sent_.state = std::move(state); }

  /// Sets the node's number of devices, which only grows.
  void count_devices(std::size_t devices);

  /// For each of the NodeManager's ticks.
  void tick(std::uint64_t now);

  [[nodiscard]] const Usage& usage() const { return usage_; }
  [[nodiscard]] std::shared_ptr<const ClientFacts> client() const { return client_; }
  [[nodiscard]] const std::string& key_name() const { return key_name_; }
  [[nodiscard]] std::uint64_t began() const { return began_; }
  [[nodiscard]] unsigned silent_ticks() const { return silent_ticks_; }

  /// As in NodeState.
  std::uint32_t move_orders = 0;
  DaemonId move_to{};

  /// Its part of the machine's load.
  [[nodiscard]] float load() const { return static_cast<float>(load_); }

  [[nodiscard]] bool ran_lately(std::size_t device, std::uint64_t now) const;

 private:
  const Descriptor socket_;
  Watch watch_;
  const pid_t worker_;
  const std::string key_name_;
  const std::uint64_t began_ = clock_now();

  const std::shared_ptr<ClientFacts> client_ = std::make_shared<ClientFacts>();  // outlasts this
  Usage usage_;
  std::vector<std::uint64_t> ran_at_;
  unsigned silent_ticks_ = 0;
  WorkerUpdate sent_;
  bool unsent_ = false;

  std::uint64_t ticked_ = began_;
  double cpu_seconds_ = 0;
  double load_ = 0;
};

}  // namespace vcl::daemon
