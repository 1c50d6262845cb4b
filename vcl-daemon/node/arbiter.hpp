#pragma once

#include <map>

#include "vcl-wire/protocol/turns.hpp"

namespace vcl::daemon {

/// Decides who may run kernels on one device. It does no I/O and reads no clock.
///
/// One client has the device at a time, since only then is its time known. What it takes while
/// another waits, divided by its weight, is its debt, and its key has a debt in the same way. The
/// waiter whose key has the least debt is next, and among those of one key the one with the least
/// of its own. Time that nobody else wanted is free. While all clients' work is brief, all run at
/// once, unless a key would gain by having more of them.
///
/// Leases are granted in the order asked. Between two of them, whoever waited gets one turn.
class Arbiter {
 public:
  using Client = std::uint64_t;

  /// A key weighs as much as the heaviest of its clients that want the device, up to `max_weight`.
  struct Claimant {
    std::string key;
    std::uint32_t weight = 1;
    std::uint32_t max_weight = ClientFacts::max_weight;
  };

  /// A turn that overruns its budget by `turn_limit` is revoked. Without `has_turns`, all run at
  /// once unless one has the lease.
  explicit Arbiter(std::uint64_t turn_limit, bool has_turns = true)
      : turn_limit_(turn_limit), has_turns_(has_turns) {}

  // `decide` must follow any of these four.
  void update(Client client, const Demand& demand, const Claimant& claimant, std::uint64_t now);
  void remove(Client client);
  /// Ends its lease, or its wait for one, until its next `update`.
  void suspend_lease(Client client);
  /// The same, until it asks anew. It is told `why`. Returns false if it had neither.
  bool end_lease(Client client, const std::string& why);

  /// Returns when to decide again, if there is no update before.
  std::optional<std::uint64_t> decide(std::uint64_t now);

  [[nodiscard]] Grant grant(Client client) const;
  [[nodiscard]] bool waits(Client client) const;
  [[nodiscard]] bool holds_lease(Client client) const;
  [[nodiscard]] bool waits_for_lease(Client client) const;

  // These two are about the lease that is held.
  [[nodiscard]] std::uint64_t leased_at() const { return leased_at_; }
  [[nodiscard]] bool lease_holds_others_up() const;

  /// All but `shared`. `client` need not be known.
  [[nodiscard]] DeviceStanding standing(Client client) const;

 private:
  struct KeyShare {
    double max_weight = 1;
    double debt = 0;
  };

  struct Entry {
    enum class Phase : std::uint8_t { idle, waits, holds };

    Phase phase = Phase::idle;
    Grant grant;
    bool brief = true;
    bool owed = false;  // a turn, before the next lease
    KeyShare* key = nullptr;
    double weight = 1;
    double debt = 0;
    std::uint64_t since = 0;  // when it began to wait, or its turn was contested

    std::uint32_t ticket = 0;
    std::uint32_t answered = 0;
    bool refused = false;
    std::string lease_ending;
    std::optional<std::uint64_t> lease_deadline;  // on its lease

    [[nodiscard]] bool contested() const {
      return phase == Phase::holds && grant.kind == Grant::Kind::contested;
    }
  };

  void update_lease(Client client, Entry& entry, const Lease& lease, std::uint64_t now);
  void end_turn(Entry& entry, std::uint64_t charge);
  void expire(std::uint64_t now);
  bool clear_for_lease(std::uint64_t now);
  bool leave_lease_queue(Client client);
  [[nodiscard]] bool can_all_run(const std::vector<Entry*>& active) const;
  [[nodiscard]] double weight_of_key(const Entry& of) const;
  [[nodiscard]] std::uint64_t budget_for(const Entry& holder) const;
  void take_turns(std::uint64_t now);
  [[nodiscard]] std::vector<Entry*> entries_in(Entry::Phase phase);
  [[nodiscard]] std::uint64_t revocation(const Entry& entry) const;

  static void begin_turn(Entry& entry);
  static void contest(Entry& entry, std::uint64_t budget, std::uint64_t now);

  std::uint64_t turn_limit_;
  bool has_turns_;
  std::map<std::string, KeyShare> keys_;  // a debt outlasts the key's clients
  std::map<Client, Entry> entries_;
  std::vector<Client> lease_queue_;  // the first has the lease, or is next
  bool leased_ = false;
  std::uint64_t leased_at_ = 0;
};

}  // namespace vcl::daemon
