#include "vcl-daemon/worker/turn.hpp"

#include <algorithm>

namespace vcl::daemon {
namespace {

constexpr std::uint64_t brief_burst = millisecond / 2;
constexpr std::uint64_t longest_wait_for_work = 20 * millisecond;
constexpr unsigned long_pauses_of_a_slow_client = 3;

}  // namespace

std::uint64_t Turn::busy_time(std::uint64_t now) const {
  return busy_time_ + (running() ? now - burst_began_ : 0);
}

/// A client that waits for each result leaves the device idle between kernels. That is free up to
/// the time that the kernels take.
std::uint64_t Turn::charge(std::uint64_t now) const {
  return std::max(busy_time(now) - busy_when_contested_, (now - contested_at_) / 2);
}

bool Turn::allows(std::uint64_t backlog, std::uint64_t now) const {
  return is_open() || (holds() && (unused_ || charge(now) + backlog < grant_.budget));
}

std::uint64_t Turn::short_pause() const {
  return std::clamp(last_burst_, millisecond, longest_wait_for_work);
}

void Turn::launch(std::uint64_t now) {
  unused_ = false;
  if (running_++ == 0) burst_began_ = now;
}

void Turn::retire(std::size_t kernels, std::uint64_t now) {
  running_ -= kernels;
  kernels_ += kernels;

  // One slow launch, such as a driver's first, soon fades.
  const std::uint64_t burst = now - burst_began_;
  usual_burst_ = (7 * usual_burst_ + std::min(burst, 16 * brief_burst)) / 8;
  brief_ = usual_burst_ < (brief_ ? brief_burst : brief_burst / 2);
  if (running()) return;
  busy_time_ += burst;
  last_burst_ = burst;
  burst_ended_ = now;
  paused_ = true;
}

void Turn::take(const Grant& grant, std::uint64_t now) {
  if (grant == grant_) return;
  if (grant.turn != grant_.turn) unused_ = true;
  grant_ = grant;
  if (!holds()) return;
  contested_at_ = now;
  busy_when_contested_ = busy_time(now);
  if (grant.kind == Grant::Kind::revoked) give_back(now);
}

void Turn::give_back(std::uint64_t now) {
  returned_ = grant_.turn;
  last_charge_ = charge(now);
}

/// If the turn passed on in every pause, a client that floods its queue would get a kernel for each
/// of this one's, whatever their weights. So it is kept for a client that is usually back soon.
std::optional<std::uint64_t> Turn::review(std::uint64_t now) {
  if (paused_ && (pending_ || running())) {
    paused_ = false;
    long_pauses_ = now - burst_ended_ > short_pause() ? long_pauses_ + 1 : 0;
  }
  if (!holds() || is_open() || running()) return std::nullopt;
  if (pending_ && allows(0, now)) return std::nullopt;

  const bool prompt = long_pauses_ < long_pauses_of_a_slow_client;
  const std::uint64_t due = burst_ended_ + std::min(4 * short_pause(), longest_wait_for_work);
  if (!pending_ && prompt && now < due && charge(now) < grant_.budget) return due;
  give_back(now);
  return std::nullopt;
}

Demand Turn::demand() const { return {returned_, last_charge_, pending_ && !holds(), brief_}; }

}  // namespace vcl::daemon
