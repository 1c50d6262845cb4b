#include "tests/support/paced/alarm.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <cstdint>
#include <thread>
#include <tuple>
#include <utility>

namespace vcl::paced {

Alarm& Alarm::get() {
  static auto* const alarm = new Alarm;
  return *alarm;
}

Alarm::Alarm() : timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  std::thread(&Alarm::run, this).detach();
}

void Alarm::at(Clock::time_point time, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  const auto added = actions_.emplace(time, std::move(action));
  if (added == actions_.begin()) set_timer();
}

void Alarm::set_timer() {
  const std::chrono::nanoseconds due = actions_.begin()->first.time_since_epoch();
  const auto seconds = duration_cast<std::chrono::seconds>(due);
  const itimerspec once{{}, {seconds.count(), (due - seconds).count()}};
  timerfd_settime(timer_, TFD_TIMER_ABSTIME, &once, nullptr);
}

void Alarm::run() {
  while (true) {
    std::uint64_t expirations = 0;
    std::ignore = read(timer_, &expirations, sizeof expirations);
    std::unique_lock lock(mutex_);
    while (!actions_.empty() && actions_.begin()->first <= Clock::now()) {
      const auto due = actions_.extract(actions_.begin());
      lock.unlock();
      due.mapped()();
      lock.lock();
    }
    if (!actions_.empty()) set_timer();
  }
}

}  // namespace vcl::paced
