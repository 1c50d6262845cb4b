#pragma once

#include <mgl/scheduling.hpp>

#include <memory>
#include <span>
#include <string>
#include <unordered_map>

#include "mgl/core/job.hpp"

namespace MGL::detail {

/// Orders ready jobs within one priority, and calls the program's Policy. An exception or an
/// invalid answer from that fails the job. Not thread-safe.
class Ranking {
 public:
  Ranking(Order order, std::shared_ptr<Policy> policy)
      : order_(order), policy_(std::move(policy)) {}

  /// If not, every rank is zero and nothing below need be called.
  [[nodiscard]] bool is_active() const { return order_ != ORDER_FIRST_COME || policy_; }
  [[nodiscard]] bool has_policy() const { return policy_ != nullptr; }

  /// Sets the rank of a job that has become ready, or, `again`, whose estimate has changed.
  void rank(Job& job, double seconds, bool again);
  /// The same for a host task, whose time is estimated from earlier ones of its name.
  void rank_function(Job& job);
  /// A job of kernels has started, or a host task has ended.
  void note_start(const Job& job);

  /// The device that the policy names for a part, if it names any.
  std::optional<DeviceIndex> choose(Job& job, std::size_t part,
                                    std::span<const Candidate> candidates);

 private:
  double next_round(const std::string& name);

  Order order_;
  std::shared_ptr<Policy> policy_;
  double round_ = 0;
  std::unordered_map<std::string, double> next_rounds_;
  std::unordered_map<std::string, double> function_seconds_;  // for a weight of one
};

}  // namespace MGL::detail
