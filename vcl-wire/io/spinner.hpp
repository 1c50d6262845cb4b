#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "vcl-wire/io/thread.hpp"

namespace vcl {

/// Waits of one kind. Waking a sleeping processor costs as much as a loopback round trip, so while
/// such waits have been short it looks again and again instead, yielding to any other thread that
/// can run. One long wait ends that, so an idle process spends nothing.
class Spinner {
 public:
  /// `look()` must not block. Returns its first true result, or else that of `sleep()`.
  template <class Look, class Sleep>
  auto wait(Look look, Sleep sleep) {
    const std::uint64_t start = clock_now();
    for (std::uint64_t now = start; doubt_ == 0 && now - start < short_wait;) {
      if (auto result = look()) return result;
      ::sched_yield();
      // On a busy machine a yield gives away a whole time slice, where a sleeper would be woken.
      const std::uint64_t before = std::exchange(now, clock_now());
      if (now - before > time_slice) doubt_ = doubt_after_a_lost_slice;
    }
    auto result = sleep();
    const unsigned doubt = doubt_;
    doubt_ = clock_now() - start >= short_wait ? std::max(doubt, 1U) : doubt - std::min(doubt, 1U);
    return result;
  }

 private:
  static constexpr std::uint64_t short_wait = 150'000;  // nanoseconds
  static constexpr std::uint64_t time_slice = 700'000;
  static constexpr unsigned doubt_after_a_lost_slice = 100;

  std::atomic<unsigned> doubt_ = 1;  // short waits that must pass before it spins
};

}  // namespace vcl
