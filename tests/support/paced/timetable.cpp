#include "tests/support/paced/timetable.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>

namespace vcl::paced {
namespace {

constexpr std::size_t timetable_bytes = Timetable::max_devices * sizeof(Clock::rep);

Clock::rep* map_timetable(const std::string& file) {
  const int fd = file.empty() ? memfd_create("paced", MFD_CLOEXEC)
                              : open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void* memory = MAP_FAILED;
  if (fd >= 0 && ftruncate(fd, timetable_bytes) == 0) {
    memory = mmap(nullptr, timetable_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  }
  const int error = errno;
  if (fd >= 0) close(fd);
  if (memory == MAP_FAILED) {
    throw std::system_error(error, std::generic_category(), "PACED_NODE_FILE " + file);
  }
  return static_cast<Clock::rep*>(memory);
}

}  // namespace

Timetable::Timetable(const std::string& file) : free_at_(map_timetable(file)) {}

Timetable::~Timetable() { munmap(free_at_, timetable_bytes); }

Slot Timetable::book(std::size_t device, Clock::time_point earliest, Clock::duration length) {
  const std::atomic_ref<Clock::rep> free_at(free_at_[device]);
  for (Clock::rep seen = free_at.load();;) {
    const auto start = std::max(earliest, Clock::time_point(Clock::duration(seen)));
    const auto end = start + length;
    if (free_at.compare_exchange_weak(seen, end.time_since_epoch().count())) return {start, end};
  }
}

}  // namespace vcl::paced
