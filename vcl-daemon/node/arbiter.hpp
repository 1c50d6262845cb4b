#pragma once

#include <map>

#include "vcl-wire/protocol/turns.hpp"

namespace vcl::daemon {

/// Decides who may run kernels on one device. It does no I/O and reads no clock.
///
/// One client has the device at a time, since only then is its time known. What it takes while
/// another waits, divided by its weight, is its debt, and the waiter with the least debt is next.
/// Time that nobody else wanted is free. While all clients' work is brief, all run at once.
///
/// Leases are granted in the order asked. Between two of them, whoever waited gets one turn.
class Arbiter {
 public:
  using Client = std::uint64_t;

  /// A turn that overruns its budget by `turn_limit` is revoked.
  explicit Arbiter(std::uint64_t turn_limit) : turn_limit_(turn_limit) {}

  // `decide` must follow any of these three.
  void update(Client client, const Demand& demand, std::uint32_t weight, std::uint64_t now);
  void remove(Client client);
  /// Ends its lease, or its wait for one, until its next `update`.
  void suspend_lease(Client client);

  /// Returns when to decide again, if there is no update before.
  std::optional<std::uint64_t> decide(std::uint64_t now);

  [[nodiscard]] Grant grant(Client client) const;
  [[nodiscard]] bool waits(Client client) const;
  [[nodiscard]] bool holds_lease(Client client) const;
  [[nodiscard]] bool waits_for_lease(Client client) const;

  /// All but `shared`. `client` need not be known.
  [[nodiscard]] DeviceStanding standing(Client client) const;

 private:
  struct Entry {
    enum class Phase : std::uint8_t { idle, waits, holds };

    Phase phase = Phase::idle;
    Grant grant;
    bool brief = true;
    bool owed = false;  // a turn, before the next lease
    double weight = 1;
    double debt = 0;
    std::uint64_t since = 0;  // when it began to wait, or its turn was contested

    std::uint32_t ticket = 0;
    std::uint32_t answered = 0;
    bool refused = false;
    std::optional<std::uint64_t> lease_deadline;  // on its lease

    [[nodiscard]] bool contested() const {
      return phase == Phase::holds && grant.kind == Grant::Kind::contested;
    }
  };

  void update_lease(Client client, Entry& entry, const Lease& lease, std::uint64_t now);
  void end_turn(Entry& entry, std::uint64_t charge);
  void expire(std::uint64_t now);
  bool clear_for_lease(std::uint64_t now);
  void take_turns(std::uint64_t now);
  [[nodiscard]] std::vector<Entry*> entries_in(Entry::Phase phase);
  [[nodiscard]] std::uint64_t revocation(const Entry& entry) const;

  static void begin_turn(Entry& entry);
  static void contest(Entry& entry, std::uint64_t budget, std::uint64_t now);

  std::uint64_t turn_limit_;
  std::map<Client, Entry> entries_;
  std::vector<Client> lease_queue_;  // the first has the lease, or is next
  bool leased_ = false;
};

}  // namespace vcl::daemon
