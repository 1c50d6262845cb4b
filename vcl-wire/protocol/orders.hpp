// What `vcl` asks of a listener. A call with Role::order carries one Order and gets one Receipt.
#pragma once

#include <string_view>
#include <variant>

#include "vcl-wire/protocol/node_state.hpp"
#include "vcl-wire/protocol/session_record.hpp"

namespace vcl {
namespace order {

/// Asks work to leave the node, or takes that back.
struct Drain {
  static constexpr std::string_view feature = "drain";
  bool drained = true;
  bool closed = false;  ///< it also refuses new programs
  void serialize(auto& archive) { archive(drained, closed); }
};

/// Asks one program to leave.
struct Move {
  static constexpr std::string_view feature = "move";
  std::uint64_t client = 0;  ///< its number in the node's status
  DaemonId to{};
  void serialize(auto& archive) { archive(client, to); }
};

struct Kill {
  static constexpr std::string_view feature = "kill";
  std::uint64_t client = 0;
  std::string reason;  ///< for the program's user; may be empty
  void serialize(auto& archive) { archive(client, reason); }
};

struct BreakLease {
  static constexpr std::string_view feature = "break-lease";
  std::uint64_t client = 0;  ///< 0: whoever holds one
  std::string reason;
  void serialize(auto& archive) { archive(client, reason); }
};

/// For the sessions that had not ended before `since`.
struct ReadUsage {
  static constexpr std::string_view feature = "usage";
  WallTime since = 0;
  std::uint64_t page = 0;  ///< 0, or the last page's `next`
  void serialize(auto& archive) { archive(since, page); }
};

}  // namespace order

/// An order's place in this list is its number on the wire. A caller sends one only to a node that
/// lists its feature.
using Order =
    std::variant<order::Drain, order::Move, order::Kill, order::BreakLease, order::ReadUsage>;

inline constexpr std::size_t max_order_size = std::size_t{64} << 10;

inline std::string_view feature_of(const Order& order) {
  return std::visit([](const auto& chosen) { return chosen.feature; }, order);
}

/// What this version can do, as its Welcome lists it.
inline std::vector<std::string> own_features() {
  return []<class... Kind>(const std::variant<Kind...>& /*orders*/) {
    return std::vector{std::string(Kind::feature)...};
  }(Order());
}

struct Receipt {
  std::string refusal;                 ///< why it was not obeyed; empty if it was
  NodeState state;                     ///< afterwards; for a Move, as it concerns that client
  std::vector<std::uint64_t> clients;  ///< whose leases were broken
  UsagePage usage;

  void serialize(auto& archive) { archive(refusal, state, clients, usage); }
};

}  // namespace vcl
