#include "mgl/sched/ranking.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <exception>

namespace MGL::detail {
namespace {

constexpr std::size_t most_names = 1 << 14;
constexpr double nominal_function_seconds = 1e-3;

ReadyTask facts_of(const Job& job, double seconds, std::size_t part = 0) {
  return {job.id, job.name, job.priority, job.work.weight, seconds, part, job.work.parts};
}

void blame_policy(Job& job, std::string_view what) {
  job.fail(Error(ERROR_CONTEXT, fmt::format("the scheduling policy {}", what)));
}

template <class Question>
auto ask_policy(Job& job, const Question& question) -> decltype(question()) {
  try {
    return question();
  } catch (const std::exception& error) {
    blame_policy(job, fmt::format("threw: {}", error.what()));
  } catch (...) {
    blame_policy(job, "threw something that is no std::exception");
  }
  return std::nullopt;
}

}  // namespace

void Ranking::rank(Job& job, double seconds, bool again) {
  const auto given = policy_
                         ? ask_policy(job, [&] { return policy_->Rank(facts_of(job, seconds)); })
                         : std::nullopt;
  if (given && std::isnan(*given)) {
    blame_policy(job, "gave a rank that is not a number");
  } else if (given) {
    job.rank = *given;
  } else if (order_ == ORDER_SHORTEST_FIRST) {
    job.rank = seconds;
  } else if (order_ == ORDER_ROUND_ROBIN && !again) {
    job.rank = next_round(job.name);
  }
}

// A name gets no credit for the rounds in which it had nothing to run.
double Ranking::next_round(const std::string& name) {
  if (next_rounds_.size() >= most_names) next_rounds_.clear();
  double& next = next_rounds_[name];
  next = std::max(next, round_) + 1;
  return next - 1;
}

void Ranking::rank_function(Job& job) {
  const auto known = function_seconds_.find(job.name);
  const double seconds =
      known != function_seconds_.end() ? known->second : nominal_function_seconds;
  rank(job, seconds * job.work.weight, false);
}

void Ranking::note_start(const Job& job) {
  if (order_ == ORDER_ROUND_ROBIN) round_ = std::max(round_, job.rank);
  if (job.kind != Job::Kind::function || job.executions.empty()) return;
  double seconds = 0;
  for (const Execution& execution : job.executions) seconds += execution.end - execution.start;
  if (function_seconds_.size() >= most_names) function_seconds_.clear();
  // The mean changes slowly, or tasks that were ranked at different times would not compare.
  const auto [known, added] = function_seconds_.try_emplace(job.name, seconds / job.work.weight);
  known->second += ((seconds / job.work.weight) - known->second) / 8;
}

std::optional<DeviceIndex> Ranking::choose(Job& job, std::size_t part,
                                           std::span<const Candidate> candidates) {
  const double seconds = std::ranges::min(candidates, {}, &Candidate::run).run;
  const auto place =
      ask_policy(job, [&] { return policy_->Choose(facts_of(job, seconds, part), candidates); });
  if (!place) return std::nullopt;
  if (*place < candidates.size()) return static_cast<DeviceIndex>(candidates[*place].device);
  blame_policy(job, fmt::format("chose candidate {}, of {}", *place, candidates.size()));
  return std::nullopt;
}

}  // namespace MGL::detail
