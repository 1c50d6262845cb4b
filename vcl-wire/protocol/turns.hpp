// The messages between a listener and its workers about turns. A turn is one client's time slice on
// a device. Each packet holds the sender's whole state, so one that cannot be sent now is
// replaced by the next. Times are nanoseconds.
#pragma once

#include "vcl-wire/protocol/node_state.hpp"

namespace vcl {

inline constexpr std::uint64_t millisecond = 1'000'000;

/// Permission to run kernels on a device. It lasts until the worker gives it back.
struct Grant {
  enum class Kind : std::uint8_t {
    open,       ///< nobody waits: keep it, even while idle
    contested,  ///< use `budget` more, then give it back; sooner if there is nothing to run
    revoked,    ///< it was kept too long, and has gone to another
  };

  /// A turn that is contested within this time is charged from its start, since the other client
  /// had only paused between two kernels.
  static constexpr std::uint64_t longest_pause = 20 * millisecond;

  std::uint32_t turn = 0;  ///< counts the worker's grants for this device
  Kind kind = Kind::open;
  std::uint64_t budget = 0;

  friend bool operator==(const Grant&, const Grant&) = default;
  void serialize(auto& archive) { archive(turn, kind, budget); }
};

/// One worker's side of one device.
struct Demand {
  std::uint32_t returned = 0;  ///< the last turn that it gave back
  std::uint64_t charge = 0;    ///< what that turn took while it was contested
  bool wants = false;          ///< it has kernels to run, and no turn
  bool brief = true;           ///< its work takes less time than passing a turn would
  Lease lease;
  void serialize(auto& archive) { archive(returned, charge, wants, brief, lease); }
};

struct DeviceUsage {
  Demand demand;
  bool running = false;
  float busy = 0;  ///< these four are DeviceUse's
  std::uint64_t busy_time = 0;
  std::uint64_t kernels = 0;
  std::uint64_t memory = 0;
  std::uint64_t peak_memory = 0;

  void serialize(auto& archive) {
    archive(demand, running, busy, busy_time, kernels, memory, peak_memory);
  }
};

/// From a worker: on a change of demand, and every `interval` while it runs kernels or has a Lease.
struct Usage {
  static constexpr std::uint64_t interval = 500 * millisecond;

  ClientFacts client;
  std::vector<DeviceUsage> devices;
  std::uint64_t bytes_received = 0;  ///< from the client and from other nodes
  std::uint64_t bytes_sent = 0;
  bool has_left = false;  ///< the client has said Farewell
  void serialize(auto& archive) { archive(client, devices, bytes_received, bytes_sent, has_left); }
};

/// From a worker that must reserve, on a socket of its own: how much it is to hold on a device from
/// now on. The listener sends it back.
struct Reservation {
  DeviceId device{};
  std::uint64_t bytes = 0;
  std::string refusal;  ///< in the answer; empty if it is granted
  void serialize(auto& archive) { archive(device, bytes, refusal); }
};

/// To a worker, which passes `state` on to its client if `revision` is new.
struct WorkerUpdate {
  std::vector<Grant> grants;
  std::uint32_t revision = 0;
  NodeState state;
  void serialize(auto& archive) { archive(grants, revision, state); }
};

}  // namespace vcl
