#include "tests/support/paced/alarm.hpp"

#include <sys/prctl.h>

#include <thread>
#include <utility>

namespace vcl::paced {

Alarm& Alarm::get() {
  static auto* const alarm = new Alarm;
  return *alarm;
}

Alarm::Alarm() { std::thread(&Alarm::run, this).detach(); }

void Alarm::at(Clock::time_point time, std::function<void()> action) {
  {
    const std::lock_guard lock(mutex_);
    actions_.emplace(time, std::move(action));
  }
  changed_.notify_one();
}

void Alarm::run() {
  prctl(PR_SET_TIMERSLACK, 1UL);  // the default of 50 us would be added to every kernel
  std::unique_lock lock(mutex_);
  while (true) {
    if (actions_.empty()) {
      changed_.wait(lock);
    } else if (const auto next = actions_.begin()->first; next > Clock::now()) {
      changed_.wait_until(lock, next);
    } else {
      const auto due = actions_.extract(actions_.begin());
      lock.unlock();
      due.mapped()();
      lock.lock();
    }
  }
}

}  // namespace vcl::paced
