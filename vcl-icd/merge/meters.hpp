// Measurements, taken from a few of the program's own commands. They come in when the nodes report,
// and are looked at when the next command is planned. Times are nanoseconds.
#pragma once

#include "vcl-icd/executor/executor.hpp"
#include "vcl-icd/merge/shares.hpp"

namespace vcl::merge {

using icd::StepRef;

/// The speed of one kernel, in launches of about one size.
class KernelMeter {
 public:
  struct Part {
    std::size_t member;
    double work;
    StepRef step;  ///< A timed launch.
  };

  /// For `work` on a member of weight 1. Nothing until it has been measured.
  [[nodiscard]] std::optional<double> time_of(double work) const {
    return rate_ ? std::optional(*rate_ * work) : std::nullopt;
  }
  /// Starts from what a larger launch has shown.
  void estimate_from(const KernelMeter& larger) { rate_ = larger.rate_; }
  [[nodiscard]] bool has_been_sampled() const { return samples_ > 0; }

  [[nodiscard]] bool wants_sample() const { return !pending_ && launches_ >= interval_; }
  void sample(std::vector<Part> parts);
  void count_launch() { ++launches_; }

  /// The sample that the next launch should wait for, so that it is not planned on old figures long
  /// before it can run. Null if there is none.
  [[nodiscard]] StepRef overdue() const;
  /// Takes in the pending sample if it has ended well, and returns each member's time.
  std::vector<PartTime> collect(const Weights& weights);

 private:
  std::optional<double> rate_;
  double latest_rate_ = 0;
  std::vector<Part> parts_;
  StepRef pending_;
  std::size_t samples_ = 0;
  std::size_t launches_ = 0;  // since the last sample began
  std::size_t interval_ = 0;
};

/// What one kernel's split launches really move. That shows traffic which its ranges alone do not,
/// as when it reads by rows what another kernel wrote by columns.
class TrafficMeter {
 public:
  void count(const std::vector<icd::Crossing>& crossings);
  /// The bytes that every one of the last few launches has put on its busiest link.
  [[nodiscard]] double recurring() const { return static_cast<double>(std::ranges::min(latest_)); }

 private:
  std::array<std::uint64_t, 3> latest_{};
};

/// The speed of the links, taken to be the same for all.
class LinkMeter {
 public:
  /// For so many bytes through one link.
  [[nodiscard]] double time_of(double bytes);

  [[nodiscard]] bool is_measured() const { return is_measured_; }
  [[nodiscard]] bool is_idle() const { return !pending_; }
  /// They are timed, and began together. Too few bytes are ignored.
  void sample(std::vector<icd::Crossing> crossings);

  static constexpr std::uint64_t least_sample = std::uint64_t{1} << 20;

 private:
  void collect();

  double bytes_per_nanosecond_ = 1;
  bool is_measured_ = false;
  std::vector<icd::Crossing> crossings_;
  StepRef pending_;
};

}  // namespace vcl::merge
