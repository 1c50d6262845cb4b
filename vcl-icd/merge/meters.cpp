#include "vcl-icd/merge/meters.hpp"

namespace vcl::merge {
namespace {

/// The most that one site sends or receives.
std::uint64_t busiest_link(const std::vector<icd::Crossing>& crossings) {
  std::map<std::pair<SiteId, bool>, std::uint64_t> links;
  std::uint64_t most = 0;
  for (const auto& [sender, receiver, bytes] : crossings) {
    most = std::max(most, links[{sender->site, true}] += bytes);
    most = std::max(most, links[{receiver->site, false}] += bytes);
  }
  return most;
}

StepRef wanted(const std::vector<StepRef>& steps) {
  StepRef all = icd::all_of(steps);
  all->want();
  return all;
}

}  // namespace

void KernelMeter::sample(std::vector<Part> parts) {
  parts_ = std::move(parts);
  std::vector<StepRef> steps;
  std::ranges::transform(parts_, std::back_inserter(steps), &Part::step);
  pending_ = wanted(steps);
  launches_ = 0;
  ++samples_;
}

// Until then the devices have enough queued to stay busy while the report comes.
StepRef KernelMeter::overdue() const {
  constexpr std::size_t few_launches = 3;
  const std::size_t allowed = rate_ ? std::max(few_launches, interval_) : 0;
  return pending_ && pending_->pending() && launches_ >= allowed ? pending_ : nullptr;
}

std::vector<PartTime> KernelMeter::collect(const Weights& weights) {
  constexpr double sampling_period = 50e6;
  constexpr std::size_t first_samples = 4;
  constexpr double longest_interval = 1024;
  if (!pending_ || pending_->pending()) return {};
  const std::vector<Part> parts = std::exchange(parts_, {});
  if (std::exchange(pending_, nullptr)->failed()) return {};

  std::vector<PartTime> times;
  double work = 0;
  double weighted = 0;
  double longest = 0;
  for (const auto& [member, own_work, step] : parts) {
    const double time = std::max(1.0, static_cast<double>(step->end_time - step->start_time));
    auto own = std::ranges::find(times, member, &PartTime::member);  // it may have run two halves
    if (own == times.end()) own = times.insert(own, {member, 0, 0});
    own->work += own_work;
    own->nanoseconds += time;
    work += own_work;
    weighted += time * weights[member];
    longest = std::max(longest, time);
  }
  // A disturbance only ever adds time, so of the last two samples the shorter is believed.
  const double earlier = std::exchange(latest_rate_, weighted / work);
  rate_ = earlier > 0 ? std::min(earlier, latest_rate_) : latest_rate_;
  interval_ = static_cast<std::size_t>(std::min(longest_interval, sampling_period / longest));
  if (samples_ < first_samples) launches_ = std::max(launches_, interval_);
  return times;
}

void TrafficMeter::count(const std::vector<icd::Crossing>& crossings) {
  std::shift_right(latest_.begin(), latest_.end(), 1);
  latest_.front() = busiest_link(crossings);
}

double LinkMeter::time_of(double bytes) {
  if (pending_ && !pending_->pending()) collect();
  return bytes / bytes_per_nanosecond_;
}

void LinkMeter::sample(std::vector<icd::Crossing> crossings) {
  if (pending_ && !pending_->pending()) collect();
  if (pending_ || busiest_link(crossings) < least_sample) return;
  crossings_ = std::move(crossings);
  std::vector<StepRef> steps;
  for (const auto& [sender, receiver, bytes] : crossings_)
    steps.insert(steps.end(), {sender, receiver});
  pending_ = wanted(steps);
}

// Transfers that had to wait for each other make a link seem slow, so the estimate falls slowly.
void LinkMeter::collect() {
  const std::vector<icd::Crossing> crossings = std::exchange(crossings_, {});
  if (std::exchange(pending_, nullptr)->failed()) return;
  std::uint64_t start = UINT64_MAX;
  std::uint64_t end = 0;
  for (const auto& [sender, receiver, bytes] : crossings) {
    start = std::min(start, std::max(sender->start_time, receiver->start_time));
    end = std::max(end, receiver->end_time);
  }
  if (start == 0 || end <= start) return;
  const double seen =
      static_cast<double>(busiest_link(crossings)) / static_cast<double>(end - start);
  bytes_per_nanosecond_ =
      std::exchange(is_measured_, true) ? std::max(seen, bytes_per_nanosecond_ / 2) : seen;
}

}  // namespace vcl::merge
