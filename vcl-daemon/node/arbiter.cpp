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

}  // namespace

void Arbiter::update(Client client, const Demand& demand, std::uint32_t weight, std::uint64_t now) {
  Seat& seat = seats_[client];
  seat.weight = std::clamp(weight, 1U, ClientFacts::max_weight);
  seat.brief = demand.brief;
  if (demand.returned == seat.grant.turn) {
    const std::uint64_t possible = now - seat.since + Grant::longest_pause;
    if (seat.phase == Seat::Phase::holds) end_turn(seat, std::min(demand.charge, possible));
    if (seat.phase != Seat::Phase::waits) seat.since = now;
    seat.phase = demand.wants ? Seat::Phase::waits : Seat::Phase::away;
    seat.owed = seat.owed && demand.wants;
  }
  update_lease(client, seat, demand.lease, now);
}

void Arbiter::update_lease(Client client, Seat& seat, const Lease& lease, std::uint64_t now) {
  if (lease.ticket == seat.ticket) return;
  suspend_lease(client);
  seat.ticket = lease.ticket;
  if (lease.ticket == 0) return;
  lease_line_.push_back(client);
  if (lease.patience != Lease::for_ever) seat.gives_up = now + lease.patience * millisecond;
}

void Arbiter::suspend_lease(Client client) {
  const auto place = std::ranges::find(lease_line_, client);
  if (place == lease_line_.end()) return;
  if (place == lease_line_.begin() && std::exchange(leased_, false)) {
    for (Seat* waiter : seats_that(Seat::Phase::waits)) waiter->owed = true;
  }
  lease_line_.erase(place);
  Seat& seat = seats_.at(client);
  seat.ticket = 0;
  seat.gives_up.reset();
}

void Arbiter::remove(Client client) {
  suspend_lease(client);
  seats_.erase(client);
}

void Arbiter::begin_turn(Seat& seat) {
  seat.phase = Seat::Phase::holds;
  seat.grant = {seat.grant.turn + 1};
  seat.owed = false;
}

void Arbiter::contest(Seat& seat, std::uint64_t budget, std::uint64_t now) {
  if (seat.contested()) return;
  seat.grant = {seat.grant.turn, Grant::Kind::contested, budget};
  seat.since = now;
}

void Arbiter::end_turn(Seat& seat, std::uint64_t charge) {
  const auto time = static_cast<double>(charge);
  const double most = std::max(remembered_time, 2 * time) / seat.weight;
  seat.debt = std::max(seat.debt, std::min(seat.debt + time / seat.weight, most));

  // Only differences count. Those who are away keep none of the credit that they would gain.
  double least = seat.debt;
  for (const Seat* waiter : seats_that(Seat::Phase::waits)) least = std::min(least, waiter->debt);
  for (auto& [client, other] : seats_) other.debt = std::max(0.0, other.debt - least);
  seat.phase = Seat::Phase::away;
}

std::uint64_t Arbiter::revocation(const Seat& seat) const {
  return seat.since + 2 * seat.grant.budget + turn_limit_;  // idle time is charged by half
}

void Arbiter::expire(std::uint64_t now) {
  for (auto& [client, seat] : seats_) {
    if (seat.contested() && now >= revocation(seat)) {
      end_turn(seat, now - seat.since);
      seat.grant.kind = Grant::Kind::revoked;
    }
    if (!seat.gives_up) continue;
    if (lease_line_.front() == client) {
      seat.gives_up.reset();  // only running kernels are in its way now
    } else if (now >= *seat.gives_up) {
      seat.gives_up.reset();
      seat.answered = seat.ticket;
      seat.refused = true;
      std::erase(lease_line_, client);
    }
  }
}

/// Returns whether a lease has the device, or is about to.
bool Arbiter::clear_for_lease(std::uint64_t now) {
  if (lease_line_.empty()) return false;
  Seat& lessee = seats_.at(lease_line_.front());
  if (!leased_) {
    if (std::ranges::any_of(seats_that(Seat::Phase::waits), &Seat::owed)) return false;
    std::vector<Seat*> others = seats_that(Seat::Phase::holds);
    std::erase(others, &lessee);
    for (Seat* other : others) contest(*other, 0, now);
    if (!others.empty()) return true;
    leased_ = true;
    lessee.answered = lessee.ticket;
    lessee.refused = false;
  }
  if (lessee.phase == Seat::Phase::waits) begin_turn(lessee);
  return true;
}

void Arbiter::take_turns(std::uint64_t now) {
  std::vector<Seat*> holders = seats_that(Seat::Phase::holds);
  std::vector<Seat*> waiters = seats_that(Seat::Phase::waits);
  if (std::ranges::all_of(holders, &Seat::brief) && std::ranges::all_of(waiters, &Seat::brief)) {
    for (Seat* waiter : waiters) begin_turn(*waiter);
    return;
  }

  const auto rank = [](const Seat* seat) {
    return std::tuple(!seat->owed, seat->debt, seat->since);
  };
  if (holders.empty()) {
    holders.push_back(std::ranges::min(waiters, {}, rank));
    std::erase(waiters, holders.front());
    begin_turn(*holders.front());
  }
  Seat* kept = std::ranges::min(
      holders, {}, [](const Seat* seat) { return std::tuple(seat->contested(), seat->brief); });
  for (Seat* holder : holders) {
    if (holder != kept) contest(*holder, 0, now);
  }
  if (waiters.empty()) return;
  const double lead = std::ranges::min(waiters, {}, rank)->debt - kept->debt;
  const double budget = std::clamp(lead * kept->weight + turn_quantum, 0.0, longest_budget);
  contest(*kept, static_cast<std::uint64_t>(budget), now);
}

std::optional<std::uint64_t> Arbiter::decide(std::uint64_t now) {
  expire(now);
  if (!clear_for_lease(now)) {
    take_turns(now);
    clear_for_lease(now);  // the last turn that was owed may have begun
  }

  std::optional<std::uint64_t> next;
  const auto consider = [&](std::uint64_t time) { next = std::min(next.value_or(time), time); };
  for (const auto& [client, seat] : seats_) {
    if (seat.contested()) consider(revocation(seat));
    if (seat.gives_up) consider(*seat.gives_up);
  }
  return next;
}

std::vector<Arbiter::Seat*> Arbiter::seats_that(Seat::Phase phase) {
  std::vector<Seat*> found;
  for (auto& [client, seat] : seats_) {
    if (seat.phase == phase) found.push_back(&seat);
  }
  return found;
}

Grant Arbiter::grant(Client client) const {
  const auto found = seats_.find(client);
  return found != seats_.end() ? found->second.grant : Grant{};
}

bool Arbiter::waits(Client client) const {
  const auto found = seats_.find(client);
  return found != seats_.end() && found->second.phase == Seat::Phase::waits;
}

bool Arbiter::holds_lease(Client client) const { return leased_ && lease_line_.front() == client; }

bool Arbiter::waits_for_lease(Client client) const {
  return std::ranges::count(lease_line_, client) > 0 && !holds_lease(client);
}

DeviceStanding Arbiter::standing(Client client) const {
  DeviceStanding standing;
  standing.leased = leased_ && !holds_lease(client);
  standing.held_up = standing.leased && (waits(client) || waits_for_lease(client));
  if (const auto found = seats_.find(client); found != seats_.end()) {
    standing.answered_lease = found->second.answered;
    standing.refused_lease = found->second.refused;
  }
  return standing;
}

}  // namespace vcl::daemon
