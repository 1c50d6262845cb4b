#include "vcl-icd/merge/split_search.hpp"

#include "vcl-icd/merge/costs.hpp"
#include "vcl-icd/merge/profile.hpp"

namespace vcl::merge {
namespace {

std::ptrdiff_t takers(const Weights& weights) {
  return std::ssize(weights) - std::ranges::count(weights, 0.0);
}

}  // namespace

SplitSearch::SplitSearch(MergedContext& merged, const LaunchRequest& request, KernelRecord& record,
                         bool is_short_of_memory)
    : merged_(merged),
      request_(request),
      record_(record),
      speeds_(usable(record.weights.value_or(merged.weights))) {
  Weights weights = speeds_;
  // A part with fewer groups than its device has compute units is no faster than a larger one.
  if (merged.is_automatic && !is_short_of_memory) {
    const std::size_t most =
        std::min(weights.size(), record.grid().group_count() / merged.compute_units());
    std::ranges::fill(std::span(weights).subspan(most), 0);
  }
  if (takers(weights) < 2) {
    refusal = takers(speeds_) < 2 ? "no other device can run it" : "it has too few work-groups";
    return;
  }
  std::optional<Parts> found =
      record.dimension ? split_along(*record.dimension, weights) : std::nullopt;
  if (found) {
    best.emplace(std::move(*found));
  } else if (std::optional<Parts> other = compare_dimensions(weights)) {
    record.dimension = best.emplace(std::move(*other)).division().dimension;
  } else if (refusal.empty()) {
    refusal = "it has one work-group";
  }
}

std::optional<Parts> SplitSearch::best_in_halves() const {
  const Division& division = best->division();
  if (!gains_by_halves(merged_, request_, record_, division, speeds_)) return std::nullopt;
  Parts halves = parts_of(division.dimension, in_halves(division.shares));
  const analysis::Split& split = halves.division().split;
  const bool is_as_good = split.refusal.empty() && split.contentions.empty() && !halves.misfit() &&
                          halves.needs_programs() == best->needs_programs();
  return is_as_good ? std::optional(std::move(halves)) : std::nullopt;
}

Weights SplitSearch::usable(Weights weights) const {
  for (std::size_t member = 0; member < weights.size(); ++member) {
    if (!request_.executable->on(*merged_.members[member].physical)) weights[member] = 0;
  }
  return merged_.of_living(std::move(weights));
}

std::optional<Parts> SplitSearch::split_along(std::uint8_t dimension, const Weights& weights) {
  const std::uint64_t count = record_.grid().groups(dimension);
  if (count < 2) return std::nullopt;
  for (const bool is_by_memory : {false, true}) {
    Parts parts =
        parts_of(dimension, divide(count, is_by_memory ? usable(merged_.by_memory()) : weights));
    if (const std::string& danger = parts.division().split.refusal; !danger.empty()) {
      if (refusal.empty()) refusal = danger;
      break;
    }
    if (!parts.misfit()) return parts;
    if (is_by_memory && !std::exchange(lacks_memory, true))
      refusal = describe_misfit(merged_, request_, parts);
  }
  return std::nullopt;
}

/// Of those that share the work out about as evenly as any, the one that moves least.
std::optional<Parts> SplitSearch::compare_dimensions(const Weights& weights) {
  constexpr double about_as_even = 1.15;
  std::list<Parts> safe;
  for (std::uint8_t dimension = record_.grid().dimensions; dimension-- > 0;) {
    if (auto parts = split_along(dimension, weights)) safe.push_back(std::move(*parts));
  }
  if (safe.empty()) return std::nullopt;
  const auto time = [&](const Parts& parts) {
    return longest_time(parts.division().shares, speeds_);
  };
  const double shortest = time(*std::ranges::min_element(safe, {}, time));
  safe.remove_if([&](const Parts& parts) { return time(parts) > about_as_even * shortest; });
  return std::move(*std::ranges::min_element(safe, {}, [&](const Parts& parts) {
    return bytes_for(merged_, request_, parts.division());
  }));
}

}  // namespace vcl::merge
