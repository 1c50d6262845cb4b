#include "vcl-wire/flow/pacer.hpp"

#include <algorithm>

namespace vcl {
namespace {

constexpr std::uint64_t millisecond = 1'000'000;

/// Allowed for credits to wait behind bulk bytes that come the other way.
constexpr std::uint64_t counterflow_margin = 5 * millisecond;

constexpr std::uint64_t delay_lifetime = 200 * millisecond;
constexpr std::uint64_t capacity_lifetime = 2000 * millisecond;

}  // namespace

/// Extra time in the window, so that a late thread at either end does not leave the route idle.
/// Messages wait that much longer, so it is 1 ms, and 2 ms only at speeds that keep the cores busy.
std::uint64_t Pacer::margin() const {
  constexpr double busy_rate = 1e9;
  return static_cast<std::uint64_t>(millisecond * (1 + std::min(rate_ / busy_rate, 1.0)));
}

/// The window is 1.5 x the bandwidth-delay product, so it grows 1.5 x with each round trip while
/// the route has room. On a full route the surplus would only sit in a queue, so the factor is 1.2.
std::uint64_t Pacer::window() const {
  const auto lately = [&](std::optional<std::uint64_t> time) {
    return time && delivered_at_ < *time + 16 * (delay_ + counterflow_margin / 2);
  };
  const std::uint64_t slack = margin() + (lately(counterflow_at_) ? counterflow_margin : 0);
  const double trip = (lately(full_at_) ? 1.2 : 1.5) * static_cast<double>(delay_);
  const double bytes = rate_ * (trip + static_cast<double>(slack)) / 1e9;
  return static_cast<std::uint64_t>(std::clamp<double>(bytes, least_window, most_window));
}

bool Pacer::has_room(std::uint64_t in_flight, std::uint64_t now) const {
  const bool drains = now - drained_at_ > std::max(delay_lifetime, 100 * delay_);
  return in_flight == 0 || (in_flight < window() && !drains);
}

std::size_t Pacer::chunk(unsigned subflows) const {
  constexpr std::size_t unit = chunk_size / 8;
  return std::clamp<std::size_t>(window() / std::max(6U, 3 * subflows) / unit * unit, unit,
                                 chunk_size);
}

std::optional<double> Pacer::capacity(std::uint64_t now) const {
  if (!full_at_ || now - *full_at_ > capacity_lifetime) return std::nullopt;
  return capacity_;
}

Pacer::Flight Pacer::depart(Flight flight, std::uint64_t now) {
  flight.sent = now;
  flight.delivered = delivered_;
  if (flight.alone) drained_at_ = delivered_at_ = last_delivered_sent_ = now;
  flight.since = delivered_at_;
  flight.sending = now - last_delivered_sent_;
  return flight;
}

void Pacer::arrive(const Flight& flight, std::uint64_t now) {
  delivered_ += flight.bytes;
  delivered_at_ = now;
  last_delivered_sent_ = flight.sent;

  // One late thread must not pass for a long route.
  const std::uint64_t trip = std::max<std::uint64_t>(now - flight.sent, 1);
  if (delay_ == 0) delay_ = trip;
  delay_ = std::min(trip, flight.alone && flight.awaited ? 2 * delay_ + millisecond / 2 : delay_);

  // Credits may come in a burst, but bytes cannot arrive faster than they left.
  const std::uint64_t interval = std::max({now - flight.since, flight.sending, trip});
  const double seen =
      static_cast<double>(delivered_ - flight.delivered) * 1e9 / static_cast<double>(interval);
  capacity_ = std::max(capacity_, seen);

  // A chunk that stood in a queue shows the route's speed, and any other only a lower bound. A
  // compressed one may have waited for the compressor.
  const bool queued = flight.awaited && !flight.compressed && trip > delay_ + margin() / 2;
  const double weight = static_cast<double>(flight.bytes) / static_cast<double>(4 * window());
  rate_ = queued ? rate_ + weight * (seen - rate_) : std::max(rate_, seen);
  queued_bytes_ = queued ? queued_bytes_ + flight.bytes : 0;
  if (queued_bytes_ >= window()) {
    capacity_ = rate_;
    full_at_ = now;
  }
}

}  // namespace vcl
