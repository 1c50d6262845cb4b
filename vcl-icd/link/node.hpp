#pragma once

#include <memory>
#include <span>

#include "vcl-wire/auth/dial.hpp"

namespace vcl::icd {

class Link;

struct Traffic {
  std::uint64_t round_trips = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
};

/// A configured daemon that has answered. It lasts as long as the process, through any number of
/// sessions.
struct Node {
  /// The count of clients of a node that does not answer, so that it is never the least busy.
  static constexpr std::uint32_t unreachable = ~0U;

  Endpoint address;
  std::string name;
  std::uint32_t index = 0;  ///< in the node list
  Key key;
  Welcome welcome;          ///< the devices are those of the first; the load is the latest
  std::uint64_t heard = 0;  ///< when the latest came
  Link* link = nullptr;     ///< the latest session's
  Traffic counted;          ///< all but the bytes of that link

  [[nodiscard]] bool connected() const;
  [[nodiscard]] Traffic traffic() const;
  [[nodiscard]] Ticket ticket(TransportChoice transport) const;

  /// Counts a call's traffic, and takes what it says of the node's load.
  void note(const Dialed& dialed);
};

// Each of these calls all its nodes at once, and logs one line for each that fails.

/// The configured nodes that answer.
std::vector<std::unique_ptr<Node>> discover_nodes();

/// These two release the runtime's lock while they wait.
void refresh_load(std::span<Node* const> nodes);
void open_sessions(std::span<Node* const> nodes);

}  // namespace vcl::icd
