// A node's state, and what a client tells it so that its devices can be shared.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vcl-wire/protocol/ticket.hpp"

namespace vcl {

/// One device, as it concerns one client.
struct DeviceStanding {
  bool leased = false;   ///< to another client
  bool shared = false;   ///< another client has run kernels lately
  bool held_up = false;  ///< this client's kernels, or its Lease, wait for another's lease to end
  std::uint32_t answered_lease = 0;  ///< the last Lease's ticket, once it is granted or refused
  bool refused_lease = false;        ///< or taken away since
  std::string lease_ending;          ///< why, unless its patience ran out

  friend bool operator==(const DeviceStanding&, const DeviceStanding&) = default;
  void serialize(auto& archive) {
    archive(leased, shared, held_up, answered_lease, refused_lease, lease_ending);
  }
};

/// Comes in every Welcome, and from a worker whenever it has changed enough to matter.
struct NodeState {
  bool drained = false;
  bool overheated = false;
  bool stopping = false;
  float cpu_load = 0;  ///< the load average over a minute, divided by the processors
  float own_load = 0;  ///< the part of it that this client's worker causes
  float load_limit = 1;
  std::optional<float> temperature;  ///< in degrees Celsius
  std::uint64_t memory_total = 0;
  std::uint64_t memory_available = 0;
  std::uint32_t clients = 0;
  std::uint32_t users = 0;
  std::vector<DeviceStanding> devices;
  std::uint32_t move_orders = 0;  ///< how often `vcl move` has named this client
  DaemonId move_to{};             ///< in the latest of those
  bool closed = false;            ///< it is drained, and takes no new program

  [[nodiscard]] bool asks_to_leave() const { return drained || overheated || stopping; }

  [[nodiscard]] DeviceStanding standing(DeviceId id) const {
    return raw(id) < devices.size() ? devices[raw(id)] : DeviceStanding{};
  }

  void serialize(auto& archive) {
    archive(drained, overheated, stopping, cpu_load, own_load, load_limit, temperature,
            memory_total, memory_available, clients, users, devices, move_orders, move_to, closed);
  }
};

/// A client's answer to being asked to leave a node.
struct Departure {
  bool is_under_way = false;     ///< a node that is stopping waits for it
  std::uint32_t move_order = 0;  ///< the latest that it has carried out or refused
  std::string obstacle;          ///< why it stays

  friend bool operator==(const Departure&, const Departure&) = default;
  void serialize(auto& archive) { archive(is_under_way, move_order, obstacle); }
};

/// What a client says of itself. It is sent first, and again when it changes.
struct ClientFacts {
  static constexpr std::size_t max_text = 256;  ///< bytes; a node cuts off the rest
  static constexpr std::uint32_t max_weight = 1000;

  std::string name;
  std::string user;
  std::string host;
  std::uint32_t pid = 0;
  std::uint32_t weight = 1;
  bool survives = false;
  std::uint32_t moves = 0;  ///< these two count on all nodes
  std::uint32_t recoveries = 0;
  Departure departure;

  void cut_texts() {
    for (std::string* text : {&name, &user, &host, &departure.obstacle}) {
      text->resize(std::min(text->size(), max_text));
    }
  }

  void serialize(auto& archive) {
    archive(name, user, host, pid, weight, survives, moves, recoveries, departure);
  }
};

/// Asks for a device alone, or with ticket 0 gives it up. A NodeState answers.
struct Lease {
  static constexpr std::uint32_t for_ever = ~0U;

  DeviceId device{};
  std::uint32_t ticket = 0;           ///< a greater one each time
  std::uint32_t patience = for_ever;  ///< milliseconds to wait behind other leases
  void serialize(auto& archive) { archive(device, ticket, patience); }
};

}  // namespace vcl
