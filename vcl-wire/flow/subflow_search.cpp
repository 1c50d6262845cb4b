#include "vcl-wire/flow/subflow_search.hpp"

#include <algorithm>
#include <utility>

namespace vcl {
namespace {

constexpr std::uint64_t least_sample_time = 15'000'000;
constexpr std::uint64_t least_sample_windows = 2;

constexpr double gain_to_widen = 1.15;
constexpr double gain_to_stay = 1.05;
constexpr double decisive_gain = 1.5;  // which one sample is enough to show
constexpr unsigned samples_per_trial = 3;
constexpr unsigned longest_rest = 512;

}  // namespace

void SubflowSearch::note_ready(unsigned subflows, std::uint64_t now) {
  if (subflows < wanted()) ready_at_.reset();
  if (subflows >= wanted() && !ready_at_) ready_at_ = now;
}

void SubflowSearch::arrive(const Pacer::Flight& flight, std::uint64_t window, std::uint64_t now) {
  // One credit may cover several chunks, and a sample must have all of them or none.
  const std::uint64_t before = std::exchange(last_arrival_, now);
  if (now != before && time_ >= least_sample_time && bytes_ >= least_sample_windows * window) {
    take_sample(static_cast<double>(std::exchange(bytes_, 0)) /
                static_cast<double>(std::exchange(time_, 0)));
  }
  if (!flight.awaited || !ready_at_ || flight.sent < *ready_at_) return;
  time_ += now - std::max(before, flight.sent);
  if (time_ > 0) bytes_ += flight.bytes;
}

// Later samples weigh more, since new connections and the pacer's window take time to grow.
void SubflowSearch::take_sample(double rate) {
  double& average = trial_ ? trial_rate_ : settled_rate_;
  average = samples_++ == 0 ? rate : (average + rate) / 2;
  if (!trial_) {
    if (samples_ >= rest_) begin_trial();
    return;
  }
  const double gain = widens_ ? trial_rate_ / settled_rate_ : settled_rate_ / trial_rate_;
  if (gain >= decisive_gain || samples_ == samples_per_trial) {
    end_trial(widens_ ? gain >= gain_to_widen : gain < gain_to_stay);
  }
}

void SubflowSearch::begin_trial() {
  widens_ = settled_ == 1 || (widens_ && settled_ < most_subflows);
  trial_ = widens_ ? 2 * settled_ : settled_ / 2;
  samples_ = 0;
  ready_at_.reset();
}

void SubflowSearch::end_trial(bool won) {
  const unsigned tried = *std::exchange(trial_, std::nullopt);
  samples_ = 0;
  if (won) {
    settled_ = tried;
    settled_rate_ = trial_rate_;
    if (widens_ && settled_ < most_subflows) begin_trial();
  } else {
    widens_ = !widens_;
    ready_at_.reset();
  }
  rest_ = next_rest_;
  if (!won) next_rest_ = std::min(4 * next_rest_, longest_rest);
}

}  // namespace vcl
