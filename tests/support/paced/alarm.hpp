// Runs actions at set times on a thread of its own, which sleeps in between.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "tests/support/paced/timetable.hpp"

namespace vcl::paced {

class Alarm {
 public:
  /// The process's alarm, which lasts until the process ends.
  static Alarm& get();

  /// `action` runs with no lock held, and never before `time`.
  void at(Clock::time_point time, std::function<void()> action);

 private:
  Alarm();
  void set_timer();
  [[noreturn]] void run();

  std::mutex mutex_;
  const int timer_;  // unlike a condition variable, it can be set without waking the thread
  std::multimap<Clock::time_point, std::function<void()>> actions_;
};

}  // namespace vcl::paced
