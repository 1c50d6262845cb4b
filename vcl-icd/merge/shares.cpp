#include "vcl-icd/merge/shares.hpp"

#include <algorithm>
#include <numeric>

namespace vcl::merge {
namespace {

/// Shorter parts are mostly overhead and noise.
constexpr double least_nanoseconds = 500'000;
constexpr double least_gain = 0.08;
constexpr double greatest_change = 4;

double slowest(const std::vector<PartTime>& sample) {
  return std::ranges::max(sample, {}, &PartTime::nanoseconds).nanoseconds;
}

/// Had the same work been dealt out by `weights`.
double slowest_with(const std::vector<PartTime>& sample, const Weights& weights) {
  double work = 0;
  double total = 0;
  double longest = 0;
  for (const auto& [member, own_work, nanoseconds] : sample) {
    work += own_work;
    total += weights[member];
    longest = std::max(longest, weights[member] * nanoseconds / own_work);
  }
  return longest * work / total;
}

/// In proportion to each member's median speed.
Weights by_speed(const std::deque<std::vector<PartTime>>& samples, Weights weights) {
  const std::vector<PartTime>& latest = samples.back();
  std::vector<double> speeds;
  double total = 0;
  for (std::size_t part = 0; part < latest.size(); ++part) {
    std::vector<double> own;
    own.reserve(samples.size());
    for (const auto& sample : samples) own.push_back(sample[part].work / sample[part].nanoseconds);
    std::ranges::sort(own);
    speeds.push_back(own[own.size() / 2]);
    total += weights[latest[part].member];
  }
  const double scale = total / std::reduce(speeds.begin(), speeds.end());
  for (std::size_t part = 0; part < latest.size(); ++part) {
    double& weight = weights[latest[part].member];
    weight = std::clamp(speeds[part] * scale, weight / greatest_change, weight * greatest_change);
  }
  return weights;
}

}  // namespace

std::vector<Share> divide(std::uint64_t count, const Weights& weights) {
  const double total = std::reduce(weights.begin(), weights.end());
  std::vector<std::uint64_t> counts(weights.size());
  const auto next_taker = [&](std::size_t other_than) {
    std::size_t best = other_than;
    const auto finish = [&](std::size_t member) {
      return static_cast<double>(counts[member] + 1) / weights[member];
    };
    for (std::size_t member = 0; member < weights.size(); ++member) {
      if (member == other_than || weights[member] == 0) continue;
      if (best == other_than || finish(member) < finish(best)) best = member;
    }
    return best;
  };

  std::uint64_t left = count;
  for (std::size_t member = 0; member < weights.size(); ++member) {
    const auto even = static_cast<long double>(count) * weights[member] / total;
    left -= counts[member] = std::min(left, static_cast<std::uint64_t>(even));
  }
  for (; left > 0; --left) ++counts[next_taker(weights.size())];
  if (const auto all = std::ranges::find(counts, count); all != counts.end() && count > 1) {
    --*all;
    ++counts[next_taker(all - counts.begin())];
  }

  std::vector<Share> shares;
  for (std::uint64_t member = 0, first = 0; member < counts.size(); first += counts[member++]) {
    if (counts[member] > 0) shares.push_back({member, {first, first + counts[member]}});
  }
  return shares;
}

std::vector<Share> in_halves(const std::vector<Share>& shares) {
  std::vector<Share> halves;
  for (const std::size_t turn : {0, 1}) {
    for (std::size_t place = 0; const auto& [member, units] : shares) {
      const std::uint64_t middle = std::midpoint(units.begin, units.end);
      const Range half =
          place++ % 2 == turn ? Range{units.begin, middle} : Range{middle, units.end};
      if (!half.empty()) halves.push_back({member, half});
    }
  }
  return halves;
}

double longest_time(const std::vector<Share>& shares, const Weights& weights) {
  double longest = 0;
  for (const auto& [member, units] : shares) {
    longest = std::max(longest, static_cast<double>(units.size()) / weights[member]);
  }
  return longest / static_cast<double>(shares.back().units.end);
}

std::optional<Weights> Balancer::observe(std::vector<PartTime> sample, const Weights& current) {
  constexpr std::size_t fewest = 3;
  constexpr std::size_t most = 48;
  if (++calm_ % (4 * needed_) == 0) needed_ = std::max(fewest, needed_ / 2);
  if (sample.size() < 2 || slowest(sample) < least_nanoseconds) return std::nullopt;
  if (!samples_.empty() &&
      !std::ranges::equal(sample, samples_.back(), {}, &PartTime::member, &PartTime::member)) {
    samples_.clear();
  }
  samples_.push_back(std::move(sample));
  while (samples_.size() > needed_) samples_.pop_front();
  if (samples_.size() < needed_) return std::nullopt;

  Weights better = by_speed(samples_, current);
  const bool all_gain = std::ranges::all_of(samples_, [&](const std::vector<PartTime>& each) {
    return slowest_with(each, better) < (1 - least_gain) * slowest_with(each, current);
  });
  if (!all_gain) return std::nullopt;
  samples_.clear();
  needed_ = std::min(most, 2 * needed_);
  calm_ = 0;
  return better;
}

}  // namespace vcl::merge
