#include "vcl-daemon/worker/sharing.hpp"

#include <algorithm>

#include "vcl-daemon/node/datagram.hpp"
#include "vcl-daemon/worker/crew.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {
namespace {

// How much work a queue keeps in its driver, and so how long another client may have to wait.
constexpr std::uint64_t backlog_alone = 50 * millisecond;
constexpr std::uint64_t backlog_shared = 10 * millisecond;

/// After such a pause, the next kernels may be quite unlike the last.
constexpr std::uint64_t forgetful_pause = 10 * millisecond;

/// That a client has become brief matters only to others, so alone it waits for the next report.
bool is_urgent(const Demand& told, const Demand& now, bool shared) {
  return told.returned != now.returned || told.wants != now.wants ||
         (told.brief != now.brief && (shared || !now.brief));
}

}  // namespace

Sharing::Sharing(Poller& poller, Descriptor listener, Channel& client, std::size_t devices)
    : listener_(std::move(listener)),
      client_(client),
      directions_(poller, listener_.get(), [this] { hear(); }),
      report_timer_(poller, [this] { report(); }),
      review_timer_(poller,
                    [this] {
                      const std::lock_guard lock(mutex_);
                      review(clock_now());
                    }),
      shares_(devices) {
  directions_.arm();
}

void Sharing::introduce(ClientFacts facts) {
  for (std::string* text : {&facts.name, &facts.user, &facts.host}) {
    text->resize(std::min(text->size(), ClientFacts::max_text));
  }
  const std::lock_guard lock(mutex_);
  facts_ = std::move(facts);
  send(clock_now());
}

void Sharing::lease(const Lease& lease) {
  if (raw(lease.device) >= shares_.size()) throw ProtocolError("a lease names no device");
  const std::lock_guard lock(mutex_);
  shares_[raw(lease.device)].told.demand.lease = lease;
  send(clock_now());
  report_soon();
}

void Sharing::note_memory(const Quota& quota) {
  const std::lock_guard lock(mutex_);
  for (std::uint32_t i = 0; Share & share : shares_)
    share.told.memory = quota.bytes_on(DeviceId{i++});
  report_soon();
}

void Sharing::hear() {
  const std::optional<std::string> bytes = receive_datagram(listener_);
  if (bytes && bytes->empty()) std::_Exit(0);  // the listener has gone
  const std::lock_guard lock(mutex_);
  directions_.arm();
  if (!bytes) return;
  auto directions = decode<Directions>(*bytes);
  const std::uint64_t now = clock_now();
  for (std::uint32_t i = 0; i < std::min(shares_.size(), directions.grants.size()); ++i) {
    shares_[i].turn.take(directions.grants[i], now);
    shares_[i].shared = directions.state.standing(DeviceId{i}).shared;
  }
  review(now);
  if (std::exchange(edition_, directions.edition) != directions.edition) {
    client_.post(std::move(directions.state));
  }
}

/// Wakes the queues that can go on, and tells the listener what it must know at once.
void Sharing::review(std::uint64_t now) {
  std::optional<std::uint64_t> next;
  bool changed = false;
  for (Share& share : shares_) {
    share.turn.set_pending(!share.parked.empty() || share.woken > 0);
    if (const auto due = share.turn.review(now)) next = std::min(next.value_or(*due), *due);
    std::erase_if(share.parked, [&](const std::pair<Ration*, Job>& entry) {
      if (!entry.first->ready(now)) return false;
      entry.first->woken_ = true;
      ++share.woken;
      Crew::defer(entry.second);
      return true;
    });
    changed = changed || is_urgent(share.told.demand, share.turn.demand(), share.shared);
  }
  if (next) review_timer_.start(std::chrono::nanoseconds(*next - now));
  if (changed) send(now);
}

void Sharing::send(std::uint64_t now) {
  Usage usage{facts_};
  usage.devices.reserve(shares_.size());
  for (Share& share : shares_) {
    const Lease lease = share.told.demand.lease;
    share.told.demand = share.turn.demand();
    share.told.demand.lease = lease;
    share.told.running = share.turn.running();
    share.told.busy_time = share.turn.busy_time(now);
    share.told.kernels = share.turn.kernels();
    usage.devices.push_back(share.told);
  }
  if (!send_datagram(listener_, encode(usage))) report_soon();
}

void Sharing::report_soon() {
  if (reported_at_ != 0) return;
  reported_at_ = clock_now();
  report_timer_.start(std::chrono::nanoseconds(Usage::interval));
}

void Sharing::report() {
  const std::lock_guard lock(mutex_);
  const std::uint64_t now = clock_now();
  const auto interval = static_cast<float>(now - std::exchange(reported_at_, 0));
  for (Share& share : shares_) {
    share.turn.measure_burst(now);
    const std::uint64_t total = share.turn.busy_time(now);
    const std::uint64_t busy = total - std::exchange(share.reported_busy_time, total);
    share.told.busy = static_cast<float>(busy) / interval;
    // The reports of a lessee show that it is not frozen.
    if (busy > 0 || share.told.demand.lease.ticket != 0) report_soon();
  }
  send(now);
}

// ---- Ration ----

bool Ration::ready(std::uint64_t now) const {
  return running_ < window_ && share_.turn.allows(running_ * kernel_time_, now);
}

Ration::Leave Ration::take() {
  const std::lock_guard lock(sharing_.mutex_);
  Turn& turn = share_.turn;
  const bool in_stride = running_ > 0 && turn.is_open();
  const std::uint64_t now = in_stride ? 0 : clock_now();
  if (!ready(now)) {
    filled_ = filled_ || running_ >= window_;
    return Leave::refused;
  }
  if (std::exchange(woken_, false)) --share_.woken;
  turn.launch(now);
  if (running_++ == 0) {
    if (now - progressed_ > forgetful_pause) window_ = std::min(window_, window_after_a_pause);
    progressed_ = now;
    unwatched_ = 0;
    sharing_.report_soon();
    sharing_.review(now);
  }
  if (++unwatched_ < window_ / 2 || running_ == window_) return Leave::given;
  unwatched_ = 0;
  return Leave::watch;
}

void Ration::when_ready(Job retry) {
  const std::lock_guard lock(sharing_.mutex_);
  if (std::exchange(woken_, false)) --share_.woken;
  share_.parked.emplace_back(this, std::move(retry));
  sharing_.review(clock_now());
}

void Ration::give_back(std::size_t kernels) {
  if (kernels == 0) return;
  const std::lock_guard lock(sharing_.mutex_);
  const std::uint64_t now = clock_now();
  running_ -= kernels;
  share_.turn.retire(kernels, now);

  // The window grows only while it is what holds the queue back.
  kernel_time_ = (now - std::exchange(progressed_, now)) / kernels;
  const std::uint64_t fitting =
      (share_.shared ? backlog_shared : backlog_alone) / (kernel_time_ + 1);
  const std::size_t grown = std::exchange(filled_, false) ? 4 * window_ : window_;
  window_ = std::clamp<std::size_t>(fitting, least_window, std::min(grown, most_window));
  sharing_.review(now);
}

}  // namespace vcl::daemon
