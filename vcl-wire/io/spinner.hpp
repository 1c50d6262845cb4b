#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "vcl-wire/io/thread.hpp"

namespace vcl {

/// Adaptive spinning for one kind of wait. Waking a sleeping thread costs as much as a loopback
/// round trip. So while recent waits took under 150 us, it polls and yields instead of sleeping.
/// One longer wait ends the polling, so an idle process uses no CPU time.
class Spinner {
 public:
  /// `poll()` must not block. Returns its first true result, or else that of `sleep()`.
  template <class Poll, class Sleep>
  auto wait(Poll poll, Sleep sleep) {
    const std::uint64_t start = clock_now();
    for (std::uint64_t now = start; penalty_ == 0 && now - start < short_wait;) {
      if (auto result = poll()) return result;
      ::sched_yield();
      // On a busy machine a yield gives away a whole time slice, where a sleeper would be woken.
      const std::uint64_t before = std::exchange(now, clock_now());
      if (now - before > time_slice) penalty_ = penalty_for_a_lost_slice;
    }
    auto result = sleep();
    const unsigned penalty = penalty_;
    penalty_ =
        clock_now() - start >= short_wait ? std::max(penalty, 1U) : penalty - std::min(penalty, 1U);
    return result;
  }

 private:
  static constexpr std::uint64_t short_wait = 150'000;  // nanoseconds
  static constexpr std::uint64_t time_slice = 700'000;
  static constexpr unsigned penalty_for_a_lost_slice = 100;

  std::atomic<unsigned> penalty_ = 1;  // short waits that must pass before it spins
};

}  // namespace vcl
