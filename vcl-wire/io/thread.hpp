#pragma once

#include <pthread.h>

#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "common/process/signals.hpp"

namespace vcl {

/// Starts a detached thread that never takes one of the program's signals.
template <class Work>
void start_thread(const char* name, Work work) {
  const SignalsBlocked inherited;
  std::thread([name, work = std::move(work)]() mutable {
    pthread_setname_np(pthread_self(), name);
    work();
  }).detach();
}

/// Nanoseconds of the steady clock.
inline std::uint64_t clock_now() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
}

/// The same, but up to a few milliseconds behind, and several times cheaper.
inline std::uint64_t coarse_clock_now() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000) +
         static_cast<std::uint64_t>(now.tv_nsec);
}

/// How far two machines' steady clocks may drift apart in `elapsed`: 200 ppm.
constexpr std::uint64_t most_drift(std::uint64_t elapsed) { return elapsed / 5000; }

}  // namespace vcl
