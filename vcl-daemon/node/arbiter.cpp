#include "vcl-daemon/node/arbiter.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace vcl::daemon {
namespace {

/// How far a turn may take its client past the next one's debt. Passing a turn idles the device for
/// some tenths of a millisecond.
constexpr double turn_quantum = 20 * millisecond;
constexpr double longest_budget = 200 * millisecond;

/// A client that seldom runs must not gather a claim to the device for long, so debt is forgiven
/// beyond this or two turns, whichever is more.
constexpr double remembered_time = 500 * millisecond;

void add_debt(double& debt, std::uint64_t charge, double weight) {
  const auto time = static_cast<double>(charge);
  const double most = std::max(remembered_time, 2 * time) / weight;
  debt = std::max(debt, std::min(debt + time / weight, most));
}

}  // namespace

void Arbiter::update(Client client, const Demand& demand, const Claimant& claimant,
                     std::uint64_t now) {
  Entry& entry = entries_[client];
  entry.key = &keys_[claimant.key];
  entry.key->max_weight = claimant.max_weight;
  entry.weight = std::clamp(claimant.weight, 1U, ClientFacts::max_weight);
  entry.brief = demand.brief;
  if (demand.returned == entry.grant.turn) {
    const std::uint64_t possible = now - entry.since + Grant::longest_pause;
    if (entry.phase == Entry::Phase::holds) end_turn(entry, std::min(demand.charge, possible));
    if (entry.phase != Entry::Phase::waits) entry.since = now;
    entry.phase = demand.wants ? Entry::Phase::waits : Entry::Phase::idle;
    entry.owed = entry.owed && demand.wants;
  }
  update_lease(client, entry, demand.lease, now);
}

void Arbiter::update_lease(Client client, Entry& entry, const Lease& lease, std::uint64_t now) {
  if (lease.ticket == entry.ticket) return;
  suspend_lease(client);
  entry.ticket = lease.ticket;
  if (lease.ticket == 0) return;
  lease_queue_.push_back(client);
  if (lease.patience != Lease::for_ever) entry.lease_deadline = now + lease.patience * millisecond;
}

/// Returns whether it was in the queue.
bool Arbiter::leave_lease_queue(Client client) {
  const auto place = std::ranges::find(lease_queue_, client);
  if (place == lease_queue_.end()) return false;
  if (place == lease_queue_.begin() && std::exchange(leased_, false)) {
    for (Entry* waiter : entries_in(Entry::Phase::waits)) waiter->owed = true;
  }
  lease_queue_.erase(place);
  entries_.at(client).lease_deadline.reset();
  return true;
}

void Arbiter::suspend_lease(Client client) {
  if (leave_lease_queue(client)) entries_.at(client).ticket = 0;
}

bool Arbiter::end_lease(Client client, const std::string& why) {
  if (!leave_lease_queue(client)) return false;
  Entry& entry = entries_.at(client);
  entry.answered = entry.ticket;
  entry.refused = true;
  entry.lease_ending = why;
  return true;
}

void Arbiter::remove(Client client) {
  suspend_lease(client);
  entries_.erase(client);
}

void Arbiter::begin_turn(Entry& entry) {
  entry.phase = Entry::Phase::holds;
  entry.grant = {entry.grant.turn + 1};
  entry.owed = false;
}

void Arbiter::contest(Entry& entry, std::uint64_t budget, std::uint64_t now) {
  if (entry.contested()) return;
  entry.grant = {entry.grant.turn, Grant::Kind::contested, budget};
  entry.since = now;
}

double Arbiter::weight_of_key(const Entry& of) const {
  double heaviest = of.weight;
  for (const auto& [client, entry] : entries_) {
    if (entry.key != of.key || entry.phase == Entry::Phase::idle) continue;
    heaviest = std::max(heaviest, entry.weight);
  }
  return std::min(heaviest, of.key->max_weight);
}

void Arbiter::end_turn(Entry& entry, std::uint64_t charge) {
  add_debt(entry.debt, charge, entry.weight);
  add_debt(entry.key->debt, charge, weight_of_key(entry));

  // Only differences in debt count. It stops at zero, so an idle client builds up no credit.
  double least = entry.debt;
  double least_of_keys = entry.key->debt;
  for (const Entry* waiter : entries_in(Entry::Phase::waits)) {
    if (waiter->key == entry.key) least = std::min(least, waiter->debt);
    least_of_keys = std::min(least_of_keys, waiter->key->debt);
  }
  for (auto& [client, other] : entries_) {
    if (other.key == entry.key) other.debt = std::max(0.0, other.debt - least);
  }
  for (auto& [name, key] : keys_) key.debt = std::max(0.0, key.debt - least_of_keys);
  entry.phase = Entry::Phase::idle;
}

std::uint64_t Arbiter::revocation(const Entry& entry) const {
  return entry.since + 2 * entry.grant.budget + turn_limit_;  // idle time is charged by half
}

void Arbiter::expire(std::uint64_t now) {
  for (auto& [client, entry] : entries_) {
    if (entry.contested() && now >= revocation(entry)) {
      end_turn(entry, now - entry.since);
      entry.grant.kind = Grant::Kind::revoked;
    }
    if (!entry.lease_deadline) continue;
    if (lease_queue_.front() == client) {
      entry.lease_deadline.reset();  // only running kernels are in its way now
    } else if (now >= *entry.lease_deadline) {
      end_lease(client, "");
    }
  }
}

/// Returns whether a lease has the device, or is about to.
bool Arbiter::clear_for_lease(std::uint64_t now) {
  if (lease_queue_.empty()) return false;
  Entry& lessee = entries_.at(lease_queue_.front());
  if (!leased_) {
    if (std::ranges::any_of(entries_in(Entry::Phase::waits), &Entry::owed)) return false;
    std::vector<Entry*> others = entries_in(Entry::Phase::holds);
    std::erase(others, &lessee);
    for (Entry* other : others) contest(*other, 0, now);
    if (!others.empty()) return true;
    leased_ = true;
    lessee.answered = lessee.ticket;
    lessee.refused = false;
    lessee.lease_ending.clear();
    leased_at_ = now;
  }
  if (lessee.phase == Entry::Phase::waits) begin_turn(lessee);
  return true;
}

bool Arbiter::can_all_run(const std::vector<Entry*>& active) const {
  if (!has_turns_) return true;
  std::map<const KeyShare*, unsigned> clients;
  for (const Entry* entry : active) {
    if (!entry->brief) return false;
    ++clients[entry->key];
  }
  return std::ranges::all_of(
      clients, [&](const auto& key) { return key.second == clients.begin()->second; });
}

/// It lasts until some waiter is a quantum behind: in its own debt if it has the same key, and
/// otherwise in its key's.
std::uint64_t Arbiter::budget_for(const Entry& holder) const {
  const double key_weight = weight_of_key(holder);
  double lead = longest_budget;
  for (const auto& [client, waiter] : entries_) {
    if (waiter.phase != Entry::Phase::waits) continue;
    lead = std::min(lead, waiter.key == holder.key
                              ? (waiter.debt - holder.debt) * holder.weight
                              : (waiter.key->debt - holder.key->debt) * key_weight);
  }
  return static_cast<std::uint64_t>(std::clamp(lead + turn_quantum, 0.0, longest_budget));
}

void Arbiter::take_turns(std::uint64_t now) {
  std::vector<Entry*> holders = entries_in(Entry::Phase::holds);
  std::vector<Entry*> waiters = entries_in(Entry::Phase::waits);
  std::vector<Entry*> active = holders;
  active.insert(active.end(), waiters.begin(), waiters.end());
  if (can_all_run(active)) {
    for (Entry* waiter : waiters) begin_turn(*waiter);
    return;
  }

  const auto rank = [](const Entry* entry) {
    return std::tuple(!entry->owed, entry->key->debt, entry->debt, entry->since);
  };
  if (holders.empty()) {
    holders.push_back(std::ranges::min(waiters, {}, rank));
    std::erase(waiters, holders.front());
    begin_turn(*holders.front());
  }
  Entry* kept = std::ranges::min(
      holders, {}, [](const Entry* entry) { return std::tuple(entry->contested(), entry->brief); });
  for (Entry* holder : holders) {
    if (holder != kept) contest(*holder, 0, now);
  }
  if (!waiters.empty()) contest(*kept, budget_for(*kept), now);
}

std::optional<std::uint64_t> Arbiter::decide(std::uint64_t now) {
  expire(now);
  if (!clear_for_lease(now)) {
    take_turns(now);
    clear_for_lease(now);  // the last turn that was owed may have begun
  }

  std::optional<std::uint64_t> next;
  const auto consider = [&](std::uint64_t time) { next = std::min(next.value_or(time), time); };
  for (const auto& [client, entry] : entries_) {
    if (entry.contested()) consider(revocation(entry));
    if (entry.lease_deadline) consider(*entry.lease_deadline);
  }
  return next;
}

std::vector<Arbiter::Entry*> Arbiter::entries_in(Entry::Phase phase) {
  std::vector<Entry*> found;
  for (auto& [client, entry] : entries_) {
    if (entry.phase == phase) found.push_back(&entry);
  }
  return found;
}

Grant Arbiter::grant(Client client) const {
  const auto found = entries_.find(client);
  return found != entries_.end() ? found->second.grant : Grant{};
}

bool Arbiter::waits(Client client) const {
  const auto found = entries_.find(client);
  return found != entries_.end() && found->second.phase == Entry::Phase::waits;
}

bool Arbiter::holds_lease(Client client) const { return leased_ && lease_queue_.front() == client; }

bool Arbiter::waits_for_lease(Client client) const {
  return std::ranges::count(lease_queue_, client) > 0 && !holds_lease(client);
}

bool Arbiter::lease_holds_others_up() const {
  return std::ranges::any_of(entries_,
                             [&](const auto& entry) { return standing(entry.first).held_up; });
}

DeviceStanding Arbiter::standing(Client client) const {
  DeviceStanding standing;
  standing.leased = leased_ && !holds_lease(client);
  standing.held_up = standing.leased && (waits(client) || waits_for_lease(client));
  if (const auto found = entries_.find(client); found != entries_.end()) {
    standing.answered_lease = found->second.answered;
    standing.refused_lease = found->second.refused;
    standing.lease_ending = found->second.lease_ending;
  }
  return standing;
}

}  // namespace vcl::daemon
