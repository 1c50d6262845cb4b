// When each device of a node is next free.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace vcl::paced {

using Clock = std::chrono::steady_clock;  // the same in every process of a machine

struct Slot {
  Clock::time_point start;
  Clock::time_point end;
};

class Timetable {
 public:
  static constexpr std::size_t max_devices = 64;

  /// Processes that name the same file share the devices. With no name they are this process's.
  explicit Timetable(const std::string& file);
  Timetable(const Timetable&) = delete;
  Timetable& operator=(const Timetable&) = delete;
  ~Timetable();

  /// The device's first free `length` of time from `earliest` on. Takes no lock, so a process
  /// that dies holds nobody up for longer than what it had booked.
  Slot book(std::size_t device, Clock::time_point earliest, Clock::duration length);

 private:
  Clock::rep* free_at_;
};

}  // namespace vcl::paced
