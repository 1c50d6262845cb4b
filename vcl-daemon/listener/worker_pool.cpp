#include "vcl-daemon/listener/worker_pool.hpp"

#include <algorithm>

#include "vcl-wire/config/log.hpp"

namespace vcl::daemon {
namespace {

using namespace std::chrono_literals;

/// A new spare would otherwise load its drivers just while the last one's client is starting.
constexpr auto spare_delay = 200ms;
/// A caller that asks for the devices mostly opens a session next, which starts a spare anyway.
constexpr auto rescan_delay = 500ms;
constexpr auto longest_retry_pause = 8s;
constexpr std::size_t most_spares = 4;

}  // namespace

WorkerPool::Position WorkerPool::add(const Confinement& confinement, bool is_primer) {
  latest_ = confinement;
  auto process =
      std::make_unique<WorkerProcess>(WorkerSetup{confinement, inventory_.described(), is_primer});
  return spares_.insert(spares_.end(),
                        {++started_, confinement.sandbox, is_primer, std::move(process)});
}

void WorkerPool::start(const Confinement& confinement) {
  const auto first_report = [&](bool is_primer) {
    spares_.clear();
    const auto spare = add(confinement, is_primer);
    spare->reported = true;
    return spare->process->receive_report();
  };
  DriverReport report = first_report(false);
  if (needs_priming(report)) {
    first_report(true);
    report = first_report(false);
  }
  inventory_.take(std::move(report));
  reported_at_ = std::chrono::steady_clock::now();
  if (!inventory_.is_complete()) rescan_after(retry_pause_);
}

void WorkerPool::restart(const Confinement& confinement) {
  spares_.clear();
  primed_.clear();
  ++generation_;
  add_in_background(confinement);
}

void WorkerPool::add_in_background(const Confinement& confinement, bool is_primer) {
  if (stopped_) return;
  try {
    const auto spare = add(confinement, is_primer);
    acceptor_.watch(spare->process->descriptor(), [this, number = spare->number] {
      const auto reporter = std::ranges::find(spares_, number, &Spare::number);
      if (reporter != spares_.end()) take_report(reporter);
      return false;
    });
  } catch (const std::exception& error) {
    log::warn("cannot start a spare worker: {}", error.what());
  }
}

bool WorkerPool::needs_priming(const DriverReport& report) {
  return std::exchange(primed_, report.idle) != report.idle && !report.idle.empty();
}

void WorkerPool::take_report(Position spare) {
  DriverReport report;
  try {
    report = spare->process->receive_report();
  } catch (const std::exception& error) {
    log::info("{}", error.what());
    spares_.erase(spare);
    return;
  }
  if (const bool was_primer = spare->is_primer; was_primer || needs_priming(report)) {
    spares_.erase(spare);
    return add_in_background(latest_, !was_primer);
  }
  spare->reported = true;
  reported_at_ = std::chrono::steady_clock::now();

  // Those that were started earlier may lack a device, or hold one that has gone.
  const bool outdates_all = inventory_.take(std::move(report));
  spares_.remove_if([&](const Spare& other) {
    return other.number < spare->number && (outdates_all || other.sandbox == spare->sandbox);
  });
  while (spares_.size() > most_spares) spares_.pop_front();
  changed_();

  retry_pause_ = inventory_.is_complete() ? 1s : std::min(2 * retry_pause_, longest_retry_pause);
  if (!inventory_.is_complete()) rescan_after(retry_pause_);
}

std::unique_ptr<WorkerProcess> WorkerPool::take(const Confinement& confinement) {
  const auto suits = [sandbox = confinement.sandbox](const Spare& spare) {
    return spare.sandbox == sandbox && !spare.is_primer;
  };
  auto spare = std::ranges::find_if(spares_, suits);
  if (spare == spares_.end()) spare = add(confinement, false);
  std::unique_ptr<WorkerProcess> worker = std::move(spare->process);
  spares_.erase(spare);

  acceptor_.after(spare_delay, [this, suits, confinement, generation = generation_] {
    if (generation != generation_ || std::ranges::any_of(spares_, suits)) return;
    add_in_background(confinement);
  });
  return worker;
}

void WorkerPool::rescan(std::chrono::seconds age) {
  if (std::chrono::steady_clock::now() - reported_at_ >= age) rescan_after(rescan_delay);
}

void WorkerPool::rescan_after(std::chrono::milliseconds delay) {
  acceptor_.after(delay, [this, asked_at = std::chrono::steady_clock::now()] {
    const bool under_way = !std::ranges::all_of(spares_, &Spare::reported);
    if (!under_way && reported_at_ < asked_at) add_in_background(latest_);
  });
}

/// One that has yet to report is left for `take_report`.
void WorkerPool::reap() {
  spares_.remove_if([](Spare& spare) { return spare.reported && spare.process->ending(); });
}

}  // namespace vcl::daemon
