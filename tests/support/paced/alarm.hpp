// Runs actions at set times on a thread of its own, which sleeps in between.
#pragma once

#include <condition_variable>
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
  [[noreturn]] void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, std::function<void()>> actions_;
};

}  // namespace vcl::paced
