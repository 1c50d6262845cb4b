#pragma once

#include <sys/types.h>

#include <span>

#include "vcl-daemon/policy/key_limits.hpp"
#include "vcl-wire/io/poller.hpp"
#include "vcl-wire/protocol/node_status.hpp"
#include "vcl-wire/protocol/session_record.hpp"
#include "vcl-wire/protocol/turns.hpp"

namespace vcl::daemon {

/// The listener's ends of a worker's sockets.
struct WorkerSockets {
  pid_t pid;
  Descriptor sharing;       ///< for Usage and WorkerUpdate
  Descriptor reservations;  ///< for Reservation
};

/// The NodeManager's record of one client and its worker. Kernels can write anywhere in a worker,
/// so what it sends may affect only its own client.
class ClientRecord {
 public:
  struct Handlers {
    Job readable;  ///< there is something for `receive`
    /// Returns the reason for a refusal, or an empty string.
    std::function<std::string(const Reservation&)> judge;
  };

  /// It keeps `session` up to date, which must outlive it.
  ClientRecord(Poller& poller, WorkerSockets worker, SessionRecord& session, Handlers handlers);

  /// `end`: the worker has gone, or has sent garbage.
  enum class Heard : std::uint8_t { nothing, usage, end };
  /// Takes the next Usage, if one has come. `devices` are the node's.
  Heard receive(std::span<const DeviceStatus> devices);

  /// Sends what is new, and whatever could not be sent before.
  void send_update(const std::vector<Grant>& grants, const NodeState& state, bool with_readings);

  /// Sets the state that the client has from its Welcome.
  void assume_known(NodeState state) { sent_.state = std::move(state); }

  /// Sets the node's number of devices, which only grows.
  void count_devices(std::size_t devices);

  /// For each of the NodeManager's ticks.
  void tick(std::uint64_t now);

  [[nodiscard]] const Usage& usage() const { return usage_; }
  [[nodiscard]] const std::string& key() const { return session_.key; }
  [[nodiscard]] std::uint64_t began() const { return began_; }
  [[nodiscard]] unsigned silent_ticks() const { return silent_ticks_; }

  KeyLimits limits;
  bool must_reserve = false;  ///< as its worker was told

  /// As in NodeState.
  std::uint32_t move_orders = 0;
  DaemonId move_to{};

  /// Its part of the machine's load.
  [[nodiscard]] float load() const { return static_cast<float>(load_); }

  [[nodiscard]] std::uint64_t ran_at(std::size_t device) const { return ran_at_[device]; }
  [[nodiscard]] bool ran_lately(std::size_t device, std::uint64_t now) const;
  /// Exact if it must reserve, and otherwise as of its last report.
  [[nodiscard]] std::uint64_t memory_on(std::size_t device) const {
    return must_reserve ? reserved_[device] : usage_.devices[device].memory;
  }

 private:
  void answer_reservation();
  void update_session(std::span<const DeviceStatus> devices);

  const WorkerSockets worker_;
  SessionRecord& session_;
  const Handlers handlers_;
  Watch reports_;
  Watch reservations_;
  const std::uint64_t began_ = clock_now();

  Usage usage_;
  std::vector<std::uint64_t> ran_at_;
  std::vector<std::uint64_t> reserved_;
  unsigned silent_ticks_ = 0;
  WorkerUpdate sent_;
  bool unsent_ = false;

  std::uint64_t ticked_ = began_;
  double cpu_seconds_ = 0;
  double load_ = 0;
};

}  // namespace vcl::daemon
