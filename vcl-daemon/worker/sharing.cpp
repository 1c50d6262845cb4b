#include "vcl-daemon/worker/sharing.hpp"

#include <algorithm>

#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {
namespace {

// How much work a queue keeps in its driver, and so how long another client may have to wait.
constexpr std::uint64_t backlog_alone = 50 * millisecond;
constexpr std::uint64_t backlog_shared = 10 * millisecond;

/// After such a pause, the next kernels may be quite unlike the last.
constexpr std::uint64_t long_pause = 10 * millisecond;

/// A change to `brief` matters only to other clients. With none, it waits for the next report.
bool is_urgent(const Demand& sent, const Demand& now, bool shared) {
  return sent.returned != now.returned || sent.wants != now.wants ||
         (sent.brief != now.brief && (shared || !now.brief));
}

}  // namespace

Sharing::Sharing(Poller& poller, Descriptor listener, Channel& client, std::size_t devices,
                 std::function<Traffic()> traffic)
    : listener_(std::move(listener)),
      client_(client),
      traffic_(std::move(traffic)),
      updates_(poller, listener_.get(), [this] { receive(); }),
      report_timer_(poller, [this] { report(); }),
      review_timer_(poller, [this] { review(state_.lock(), clock_now()); }) {
  state_.lock()->shares.resize(devices);
  updates_.arm();
}

void Sharing::introduce(ClientFacts facts) {
  facts.cut_texts();
  const Lock state = state_.lock();
  state->facts = std::move(facts);
  send(state, clock_now());
}

void Sharing::lease(const Lease& lease) {
  const Lock state = state_.lock();
  if (raw(lease.device) >= state->shares.size()) throw ProtocolError("a lease names no device");
  state->shares[raw(lease.device)].sent.demand.lease = lease;
  send(state, clock_now());
  report_soon(state);
}

void Sharing::note_memory(DeviceId root, std::uint64_t bytes) {
  const Lock state = state_.lock();
  if (raw(root) >= state->shares.size()) throw ProtocolError("a storage has no device");
  DeviceUsage& usage = state->shares[raw(root)].sent;
  usage.memory = bytes;
  usage.peak_memory = std::max(usage.peak_memory, bytes);
  report_soon(state);
}

void Sharing::note_leaving() {
  state_.lock()->has_left = true;
  report();
}

void Sharing::receive() {
  const std::optional<Packet> packet = receive_packet(listener_.get(), {});
  if (packet && packet->bytes.empty()) std::_Exit(0);  // the listener has gone
  const Lock state = state_.lock();
  updates_.arm();
  if (!packet) return;
  auto update = decode<WorkerUpdate>(packet->bytes);
  const std::uint64_t now = clock_now();
  for (std::uint32_t i = 0; i < std::min(state->shares.size(), update.grants.size()); ++i) {
    state->shares[i].turn.take(update.grants[i], now);
    state->shares[i].shared = update.state.standing(DeviceId{i}).shared;
  }
  review(state, now);
  if (std::exchange(state->revision, update.revision) != update.revision) {
    client_.post(std::move(update.state));
  }
}

/// Wakes the queues that can go on, and tells the listener what it must know at once.
void Sharing::review(const Lock& state, std::uint64_t now) {
  std::optional<std::uint64_t> next;
  bool changed = false;
  for (Share& share : state->shares) {
    share.turn.set_pending(!share.parked.empty() || share.woken > 0);
    if (const auto due = share.turn.review(now)) next = std::min(next.value_or(*due), *due);
    std::erase_if(share.parked, [&](const std::pair<Throttle*, Job>& entry) {
      if (!entry.first->ready(state, now)) return false;
      entry.first->window_.with(state).woken = true;
      ++share.woken;
      entry.second();
      return true;
    });
    changed = changed || is_urgent(share.sent.demand, share.turn.demand(), share.shared);
  }
  if (next) review_timer_.start(std::chrono::nanoseconds(*next - now));
  if (changed) send(state, now);
}

void Sharing::send(const Lock& state, std::uint64_t now) {
  Usage usage{state->facts, {}, state->traffic.received, state->traffic.sent, state->has_left};
  usage.devices.reserve(state->shares.size());
  for (Share& share : state->shares) {
    const Lease lease = share.sent.demand.lease;
    share.sent.demand = share.turn.demand();
    share.sent.demand.lease = lease;
    share.sent.running = share.turn.running();
    share.sent.busy_time = share.turn.busy_time(now);
    share.sent.kernels = share.turn.kernels();
    usage.devices.push_back(share.sent);
  }
  if (!send_packet(listener_.get(), encode(usage))) report_soon(state);
}

void Sharing::report_soon(const Lock& state) {
  if (state->reported_at != 0) return;
  state->reported_at = clock_now();
  report_timer_.start(std::chrono::nanoseconds(Usage::interval));
}

void Sharing::report() {
  const Traffic traffic = traffic_();
  const Lock state = state_.lock();
  state->traffic = traffic;
  const std::uint64_t now = clock_now();
  const auto interval = static_cast<float>(now - std::exchange(state->reported_at, 0));
  for (Share& share : state->shares) {
    share.turn.measure_burst(now);
    const std::uint64_t total = share.turn.busy_time(now);
    const std::uint64_t busy = total - std::exchange(share.reported_busy_time, total);
    share.sent.busy = static_cast<float>(busy) / interval;
    // A lease holder's reports show that it is not frozen.
    if (busy > 0 || share.sent.demand.lease.ticket != 0) report_soon(state);
  }
  send(state, now);
}

// ---- Throttle ----

bool Throttle::ready(const Sharing::Lock& state, std::uint64_t now) {
  const Window& window = window_.with(state);
  return window.running < window.size &&
         state->shares[device_].turn.allows(window.running * window.kernel_time, now);
}

Throttle::Permit Throttle::take() {
  const auto state = sharing_.state_.lock();
  Sharing::Share& share = state->shares[device_];
  Window& window = window_.with(state);
  const bool needs_clock = window.running == 0 || !share.turn.is_open();
  const std::uint64_t now = needs_clock ? clock_now() : 0;
  if (!ready(state, now)) {
    window.filled = window.filled || window.running >= window.size;
    return Permit::refused;
  }
  if (std::exchange(window.woken, false)) --share.woken;
  share.turn.launch(now);
  if (window.running++ == 0) {
    if (now - window.progressed > long_pause)
      window.size = std::min(window.size, window_after_a_pause);
    window.progressed = now;
    window.unwatched = 0;
    sharing_.report_soon(state);
    sharing_.review(state, now);
  }
  if (++window.unwatched < window.size / 2 || window.running == window.size) return Permit::granted;
  window.unwatched = 0;
  return Permit::watch;
}

void Throttle::when_ready(Job retry) {
  const auto state = sharing_.state_.lock();
  Sharing::Share& share = state->shares[device_];
  if (std::exchange(window_.with(state).woken, false)) --share.woken;
  share.parked.emplace_back(this, std::move(retry));
  sharing_.review(state, clock_now());
}

void Throttle::give_back(std::size_t kernels) {
  if (kernels == 0) return;
  const auto state = sharing_.state_.lock();
  Sharing::Share& share = state->shares[device_];
  Window& window = window_.with(state);
  const std::uint64_t now = clock_now();
  window.running -= kernels;
  share.turn.retire(kernels, now);

  // The window grows only while it is what holds the queue back.
  window.kernel_time = (now - std::exchange(window.progressed, now)) / kernels;
  const std::uint64_t fitting =
      (share.shared ? backlog_shared : backlog_alone) / (window.kernel_time + 1);
  const std::size_t grown = std::exchange(window.filled, false) ? 4 * window.size : window.size;
  window.size = std::clamp<std::size_t>(fitting, least_window, std::min(grown, most_window));
  sharing_.review(state, now);
}

}  // namespace vcl::daemon
