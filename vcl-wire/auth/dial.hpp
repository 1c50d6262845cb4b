#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "common/descriptor.hpp"
#include "vcl-wire/auth/derived_keys.hpp"
#include "vcl-wire/io/transport.hpp"
#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/orders.hpp"

namespace vcl {

enum class Patience : std::uint8_t {
  full,
  brief,  ///< if another call succeeds, this one gets only a fifteenth of the deadline
  none,   ///< it is not made
};

struct Call {
  Ticket ticket;
  Role role{};
  SiteId from{};
  SiteId to{};
  SubflowId subflow{};
  Patience patience = Patience::full;
  std::optional<Order> order;  ///< for Role::order
};

/// One that opens no session, and so needs no transport.
inline Call short_call(const Endpoint& address, const Key& key, Role role) {
  return {{address, {}, TransportChoice::tcp, {}, key}, role};
}

inline Call order_call(const Endpoint& address, const Key& key, Order order) {
  Call call = short_call(address, key, Role::order);
  call.order = std::move(order);
  return call;
}

/// A call that fails at `version` met a vcld that does not suit it, and at `proving` another key.
enum class CallStage : std::uint8_t { resolving, connecting, greeting, version, proving, proven };

/// How a call went. All but the first five members are set only if `error` is empty.
struct Dialed {
  std::string error;     ///< completes the sentence "node NAME: ..."
  bool refused = false;  ///< the node itself said no, so calling again is useless
  bool absent = false;   ///< its port is closed, or a relay before it hung up with no greeting
  bool timed_out = false;
  CallStage stage{};  ///< how far it came

  Descriptor socket;
  TransportChoice transport{};  ///< never `automatic`
  SessionId session{};
  Key link_key;
  Key session_key;
  Welcome welcome;
  Receipt receipt;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::chrono::nanoseconds round_trip{};  ///< from the proof to the verdict

  /// Gives up the socket. Throws HandshakeError if the call has failed.
  std::unique_ptr<Transport> take_transport();
};

SessionId random_session_id();

/// Makes all the calls at once, on this thread, and returns within `deadline`. One whose connection
/// drops is made again a few times, unless it is for a subflow or has given its order; if it opens
/// a session, then under a fresh id.
std::vector<Dialed> dial(std::span<const Call> calls, std::chrono::milliseconds deadline);

/// Reconnects a dropped link, retrying until the node answers or `patience` runs out. A closed port
/// means that the daemon is gone, so that is retried for `hang_up_grace` at most.
Dialed redial(const Call& call, std::chrono::milliseconds patience);

/// How long a worker waits for a client whose end of the connection was closed.
inline constexpr std::chrono::milliseconds hang_up_grace{3000};

}  // namespace vcl
