#include "vcl-daemon/worker/turn.hpp"

#include <algorithm>
#include <utility>

namespace vcl::daemon {
namespace {

constexpr std::uint64_t brief_burst = millisecond / 2;
constexpr unsigned long_pauses_of_a_slow_client = 3;

}  // namespace

std::uint64_t Turn::busy_time(std::uint64_t now) const {
  return busy_time_ + (running() ? now - burst_began_ : 0);
}

/// A client that waits for each result leaves the device idle between kernels. That is free up to
/// the time that the kernels take.
std::uint64_t Turn::charge(std::uint64_t now) const {
  return std::max(busy_time(now) - busy_before_, (now - charged_from_) / 2);
}

bool Turn::allows(std::uint64_t backlog, std::uint64_t now) const {
  return is_open() || (holds() && (unused_ || charge(now) + backlog < grant_.budget));
}

std::uint64_t Turn::short_pause() const {
  return std::clamp(last_burst_, millisecond, Grant::longest_pause);
}

void Turn::launch(std::uint64_t now) {
  unused_ = false;
  if (running_++ == 0) burst_began_ = now;
}

/// A moving average, so that one slow launch, such as a driver's first, is soon forgotten.
void Turn::measure_burst(std::uint64_t now) {
  if (!running()) return;
  usual_burst_ = (7 * usual_burst_ + std::min(now - burst_began_, 16 * brief_burst)) / 8;
  brief_ = usual_burst_ < (brief_ ? brief_burst : brief_burst / 2);
}

void Turn::retire(std::size_t kernels, std::uint64_t now) {
  measure_burst(now);
  running_ -= kernels;
  kernels_ += kernels;
  if (running()) return;
  last_burst_ = now - burst_began_;
  busy_time_ += last_burst_;
  burst_ended_ = now;
  paused_ = true;
}

void Turn::take(const Grant& grant, std::uint64_t now) {
  if (grant == grant_) return;
  const bool is_new = std::exchange(grant_, grant).turn != grant.turn;
  if (!holds()) return;
  unused_ = unused_ || is_new;
  if (is_new || now - charged_from_ > Grant::longest_pause) {
    charged_from_ = now;
    busy_before_ = busy_time(now);
  }
  if (grant.kind == Grant::Kind::revoked) give_back(now);
}

void Turn::give_back(std::uint64_t now) {
  returned_ = grant_.turn;
  last_charge_ = charge(now);
}

/// If the turn passed on in every pause, a client that floods its queue would get a kernel for each
/// of this one's, whatever their weights. So it is kept for a client that is usually back soon,
/// even when the budget is spent: the client must be in line when the next turn is given.
std::optional<std::uint64_t> Turn::review(std::uint64_t now) {
  if (paused_ && (pending_ || running())) {
    paused_ = false;
    long_pauses_ = now - burst_ended_ > short_pause() ? long_pauses_ + 1 : 0;
  }
  if (!holds() || is_open() || running()) return std::nullopt;
  if (pending_ && allows(0, now)) return std::nullopt;

  const bool prompt = long_pauses_ < long_pauses_of_a_slow_client;
  const std::uint64_t due = burst_ended_ + std::min(4 * short_pause(), Grant::longest_pause);
  if (!pending_ && prompt && now < due && grant_.budget > 0) return due;
  give_back(now);
  return std::nullopt;
}

Demand Turn::demand() const { return {returned_, last_charge_, pending_ && !holds(), brief_}; }

}  // namespace vcl::daemon
