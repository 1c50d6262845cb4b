#include "mgl/sched/scaling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "mgl/plan/operation.hpp"
#include "mgl/sched/curve.hpp"

namespace MGL::detail {
namespace {

// What the client spends on a command.
constexpr double seconds_per_launch = 10e-6;
constexpr double seconds_per_copy = 10e-6;

// Another device must gain this much to be worth taking from others.
constexpr double least_gain = 0.02;
constexpr double least_gain_seconds = 100e-6;

std::string devices_text(std::size_t count) {
  return fmt::format("{} device{}", count, count == 1 ? "" : "s");
}

std::string explain(const Estimate& estimate) {
  const std::vector<double>& times = estimate.seconds_by_count;
  const std::size_t count = estimate.devices.size();
  std::string text = fmt::format(
      "{} of {} would take {}: {} serial, {} in kernels and {} of overhead", devices_text(count),
      std::max(times.size(), count), duration_text(estimate.seconds),
      duration_text(estimate.serial_seconds), duration_text(estimate.parallel_seconds),
      duration_text(estimate.overhead_seconds));
  if (count > 1 && !times.empty()) {
    text += std::isfinite(times.front()) ? "; one would take " + duration_text(times.front())
                                         : "; one could not hold the data";
  }
  if (count >= times.size()) return text + ".";
  const auto best =
      std::min_element(times.begin() + static_cast<std::ptrdiff_t>(count), times.end());
  return fmt::format("{}; with more, the best is {} on {}, {}.", text, duration_text(*best),
                     devices_text(static_cast<std::size_t>(best - times.begin()) + 1),
                     *best >= estimate.seconds ? "since overhead grows faster than kernels shrink"
                                               : "which gains too little");
}

}  // namespace

std::string duration_text(double seconds) {
  if (seconds >= 100) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995) return fmt::format("{:.3g} s", seconds);
  return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", seconds * 1e3)
                              : fmt::format("{:.0f} us", seconds * 1e6);
}

bool share_out(std::span<Worker> workers) {
  for (Worker& worker : workers) worker.share = 0;
  // Each round fills at least one worker to its limit, or is the last.
  for (double left = 1; left > 1e-9;) {
    double speed = 0;
    for (const Worker& worker : workers)
      speed += worker.share < worker.max_share ? 1 / worker.solo_seconds : 0;
    if (speed == 0) return false;
    const double seconds = left / speed;
    for (Worker& worker : workers) {
      const double more =
          std::min(worker.share + (seconds / worker.solo_seconds), worker.max_share);
      left -= more - worker.share;
      worker.share = more;
    }
  }
  return true;
}

StepTime Scaling::time_on(std::span<const Worker> workers) const {
  StepTime time{.serial = serial_};
  double scatter = volume_.scattered / links_.host_bandwidth();
  double round_trip = 0;
  for (const Worker& worker : workers) {
    time.parallel = std::max(time.parallel, worker.share * worker.solo_seconds);
    scatter = std::max(scatter, worker.share * volume_.scattered / links_.bandwidth(worker.device));
    round_trip = std::max(round_trip, links_.round_trip(worker.device));
  }
  const bool meets_host = serial_ + volume_.scattered + volume_.broadcast > 0;
  time.overhead = (static_cast<double>(workers.size()) * seconds_per_launch) + scatter +
                  broadcast_seconds(workers) + exchange_seconds(workers) +
                  (meets_host ? round_trip : 0);
  return time;
}

// As the planner sends it: large data down a chain in chunks, and small data from the host to each.
double Scaling::broadcast_seconds(std::span<const Worker> workers) const {
  const double bytes = volume_.broadcast;
  if (bytes == 0) return 0;
  const std::uint64_t chunk = chunking_between_nodes.length_for(static_cast<std::size_t>(bytes));
  const double chunks = std::ceil(bytes / static_cast<double>(chunk));
  double slowest = links_.bandwidth(workers.front().device);
  double filling = 0;
  for (std::size_t next = 1; next < workers.size(); ++next) {
    const DeviceIndex from = workers[next - 1].device;
    const DeviceIndex to = workers[next].device;
    const double rate = chunks > 1 ? links_.bandwidth(from, to) : links_.bandwidth(to);
    slowest = std::min(slowest, rate);
    filling += links_.delay(from, to) + (bytes / chunks / rate);
  }
  const auto count = static_cast<double>(workers.size());
  const double copying = count * chunks * seconds_per_copy;
  if (chunks > 1) return (bytes / slowest) + filling + copying;
  return std::max(bytes / slowest, count * bytes / links_.host_bandwidth()) + copying;
}

double Scaling::exchange_seconds(std::span<const Worker> workers) const {
  if (workers.size() < 2 || volume_.exchanged == 0) return 0;
  const double bytes = workers.size() == 2 ? volume_.exchanged / 2 : volume_.exchanged;
  double longest = 0;
  for (std::size_t next = 1; next < workers.size(); ++next) {
    const DeviceIndex from = workers[next - 1].device;
    const DeviceIndex to = workers[next].device;
    longest = std::max(longest, (volume_.exchanges * links_.delay(from, to)) +
                                    (bytes / links_.bandwidth(from, to)));
  }
  const double copies = 2 * static_cast<double>(workers.size() - 1) * volume_.exchanges;
  return longest + (copies * seconds_per_copy);
}

void Scaling::rank(std::vector<Worker>& workers) const {
  std::multimap<double, Worker> by_time;  // equals keep their order
  for (const Worker& worker : workers) {
    // A link counts only if it is far slower than the host's own, since less may be noise.
    const double rate = links_.bandwidth(worker.device);
    const bool far = rate * 2 * static_cast<double>(workers.size()) < links_.host_bandwidth();
    const double seconds =
        worker.solo_seconds + (far ? (volume_.scattered + volume_.broadcast) / rate : 0);
    const auto equal = std::ranges::find_if(
        by_time, [&](const auto& entry) { return !is_sooner(entry.first, seconds); });
    const bool is_tie = equal != by_time.end() && !is_sooner(seconds, equal->first);
    by_time.emplace(is_tie ? equal->first : seconds, worker);
  }
  std::ranges::transform(by_time, workers.begin(), [](const auto& entry) { return entry.second; });
}

std::vector<double> Scaling::seconds_by_count(std::vector<Worker> ranked) const {
  std::vector<double> times;
  times.reserve(ranked.size());
  for (std::size_t count = 1; count <= ranked.size(); ++count) {
    const std::span first(ranked.data(), count);
    times.push_back(share_out(first) ? time_on(first).total()
                                     : std::numeric_limits<double>::infinity());
  }
  return times;
}

// What looks like very long serial work may be a program that waits for its user.
double Scaling::tolerance(double seconds) const {
  return least_gain_seconds + std::min(least_gain * seconds, (seconds - serial_) / 2);
}

std::size_t Scaling::worthwhile(std::span<const double> seconds_by_count) const {
  const double best = std::ranges::min(seconds_by_count);
  const double enough = best + tolerance(best);
  const auto found =
      std::ranges::find_if(seconds_by_count, [&](double time) { return time <= enough; });
  return static_cast<std::size_t>(found - seconds_by_count.begin()) + 1;
}

Estimate Scaling::estimate(std::span<const Worker> chosen, std::vector<double> by_count,
                           std::size_t steps) const {
  const auto times = static_cast<double>(steps);
  const StepTime step = time_on(chosen);
  for (double& seconds : by_count) seconds *= times;
  Estimate estimate{.seconds = times * step.total(),
                    .serial_seconds = times * step.serial,
                    .parallel_seconds = times * step.parallel,
                    .overhead_seconds = times * step.overhead,
                    .seconds_by_count = std::move(by_count)};
  for (const Worker& worker : chosen) {
    estimate.devices.push_back(static_cast<int>(worker.device));
    estimate.shares.push_back(worker.share);
  }
  estimate.reason = explain(estimate);
  return estimate;
}

}  // namespace MGL::detail
