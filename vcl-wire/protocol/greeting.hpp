// What a listener says to a proven caller, and what it exchanges with its own workers.
#pragma once

#include <algorithm>

#include "common/hash.hpp"
#include "vcl-wire/protocol/facts.hpp"
#include "vcl-wire/protocol/node_state.hpp"
#include "vcl-wire/protocol/ticket.hpp"

namespace vcl {

/// What one session may hold on a node. Quota keeps the account.
struct SessionLimits {
  std::uint32_t objects = 1 << 20;
  std::uint64_t device_memory = 0;  ///< bytes on each device; 0: as many as it has
  std::string memory_rule;          ///< names what has set that
  std::uint32_t max_weight = ClientFacts::max_weight;  ///< against other keys
  bool must_reserve = false;  ///< its key's programs share a limit, which the listener keeps

  void serialize(auto& archive) {
    archive(objects, device_memory, memory_rule, max_weight, must_reserve);
  }
};

struct Welcome {
  std::string refusal;                    ///< why not; empty if the caller is let in
  std::vector<DeviceFacts> devices;       ///< only for Role::facts
  std::vector<DeviceIdentity> numbering;  ///< by DeviceId; `none` for a device that has gone
  std::string status;                     ///< only for Role::status: an encoded NodeStatus
  NodeState state;
  std::string machine;                   ///< the same for all daemons that share a load average
  std::uint32_t rotation = 0;            ///< how many callers have asked for the facts before
  std::string local_socket;              ///< an abstract socket, for callers on the same host
  std::optional<Endpoint> peer_address;  ///< where other nodes are to dial this one
  SessionLimits limits;
  std::vector<std::string> features;  ///< what the node can do
  std::string withheld;               ///< why `devices` lacks some of the node's
  bool is_dismissal =
      false;  ///< the refusal is the administrator's, and the program must not return

  [[nodiscard]] DaemonId daemon() const { return DaemonId{fnv1a(local_socket)}; }
  [[nodiscard]] bool has(std::string_view feature) const {
    return std::ranges::count(features, feature) > 0;
  }

  void serialize(auto& archive) {
    archive(refusal, devices, numbering, status, state, machine, rotation, local_socket,
            peer_address, limits, features, withheld, is_dismissal);
  }
};

/// What a new worker has found.
struct DriverReport {
  std::vector<DeviceFacts> devices;
  std::vector<std::string> broken;  ///< a line for each driver that cannot be loaded, and for each
                                    ///< choice of devices that names none
  std::vector<std::string> idle;    ///< the .icd files of drivers that offer no device

  void serialize(auto& archive) { archive(devices, broken, idle); }
};

/// Goes to a worker with the descriptor of a proven connection.
struct Admission {
  Claim claim;
  Key link_key;
  Key session_key;
  std::string key_name;  ///< of the daemon's key that was proved, or that opened the session
  SessionLimits limits;
  std::vector<DeviceIdentity> numbering;  ///< as in the Welcome

  void serialize(auto& archive) {
    archive(claim, link_key, session_key, key_name, limits, numbering);
  }
};

}  // namespace vcl
