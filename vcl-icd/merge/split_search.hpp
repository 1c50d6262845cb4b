#pragma once

#include "vcl-icd/merge/parts.hpp"

namespace vcl::merge {

/// Finds the best way to split the launch that a record is considering, whether or not that pays.
class SplitSearch {
 public:
  SplitSearch(MergedContext& merged, const LaunchRequest& request, KernelRecord& record,
              bool is_short_of_memory);

  /// The kernel's weights, with 0 for the members that cannot run it.
  [[nodiscard]] const Weights& speeds() const { return speeds_; }
  [[nodiscard]] Parts parts_of(std::uint8_t dimension, std::vector<Share> shares) const {
    return {merged_, request_, record_, record_.divide(request_, dimension, std::move(shares))};
  }

  /// `best` with each part in two halves, if that is safe and hides the time of its transfers.
  [[nodiscard]] std::optional<Parts> best_in_halves() const;

  std::optional<Parts> best;
  /// If there is none: why no split is safe, or else which part of a safe one does not fit.
  std::string refusal;
  bool lacks_memory = false;

 private:
  [[nodiscard]] Weights usable(Weights weights) const;
  std::optional<Parts> split_along(std::uint8_t dimension, const Weights& weights);
  std::optional<Parts> compare_dimensions(const Weights& weights);

  MergedContext& merged_;
  const LaunchRequest& request_;
  KernelRecord& record_;
  const Weights speeds_;
};

}  // namespace vcl::merge
