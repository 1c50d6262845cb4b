#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "vcl-wire/config/endpoint.hpp"
#include "vcl-wire/config/key.hpp"
#include "vcl-wire/config/settings.hpp"
#include "vcl-wire/protocol/ids.hpp"

namespace vcl {

/// Why a caller connects, and so which key it must prove.
enum class Role : std::uint8_t {
  facts,   ///< the daemon's key: to get the devices and the load, then hang up
  load,    ///< the same, without the devices
  status,  ///< the same, with its clients too
  order,   ///< the same, to give an Order
  open,    ///< the daemon's key: to start a session
  resume,  ///< the session's key: to reconnect the client's link
  peer,    ///< the session's peer key: to connect from another worker
};

using SessionId = std::array<std::uint8_t, 16>;

/// Names a running daemon alike for all callers, as its address need not.
enum class DaemonId : std::uint64_t { any = 0 };

/// What a caller asks for. Both proofs cover all of it.
struct Claim {
  Role role{};
  TransportChoice transport = TransportChoice::tcp;  ///< never `automatic` on the wire
  SessionId session{};
  SiteId from{};  ///< the caller
  SiteId to{};    ///< the worker
  SubflowId subflow{};
  void serialize(auto& archive) { archive(role, transport, session, from, to, subflow); }
};

/// The address and the credentials for connecting to a node.
struct Ticket {
  Endpoint address;
  std::string local_socket;  ///< from the node's Welcome; needed for shm
  TransportChoice transport{};
  SessionId session{};
  Key key;
  void serialize(auto& archive) { archive(address, local_socket, transport, session, key); }
};

}  // namespace vcl
