#pragma once

#include <optional>

#include "vcl-wire/flow/pacer.hpp"

namespace vcl {

/// Finds how many subflows a route needs. A sender cannot see whether a connection, a core or the
/// link holds it back, so it runs *trials* of twice or half as many. It takes more if they deliver
/// 1.15 x the bytes, and fewer if they deliver nearly as much. Times are nanoseconds of any one
/// clock.
class SubflowSearch {
 public:
  [[nodiscard]] unsigned wanted() const { return trial_.value_or(settled_); }

  /// Chunks that leave from `now` on have so many subflows.
  void note_ready(unsigned subflows, std::uint64_t now);

  /// A bulk chunk has been stored. `window` is the pacer's.
  void arrive(const Pacer::Flight& flight, std::uint64_t window, std::uint64_t now);

 private:
  void take_sample(double rate);
  void begin_trial();
  void end_trial(bool won);

  unsigned settled_ = 1;
  double settled_rate_ = 0;  // bytes a nanosecond
  std::optional<unsigned> trial_;
  double trial_rate_ = 0;
  bool widens_ = true;      // the direction of the present trial, or the next
  unsigned samples_ = 0;    // since the last trial began or ended
  unsigned rest_ = 1;       // the samples before the next trial
  unsigned next_rest_ = 8;  // should it lose

  // The present sample. Time in which nothing was in flight does not count.
  std::optional<std::uint64_t> ready_at_;
  std::uint64_t bytes_ = 0;
  std::uint64_t time_ = 0;
  std::uint64_t last_arrival_ = 0;
};

}  // namespace vcl
