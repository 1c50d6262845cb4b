// Records a run, for the `trace` and `profile` settings. Any thread may use it, with or without the
// runtime's lock. It does nothing while `enabled` is false.
#pragma once

#include <span>
#include <string_view>

#include "vcl-icd/trace/span.hpp"

namespace vcl::trace {

namespace detail {
inline bool enabled = false;
}

/// It changes only in `start`, and in a forked child.
inline bool enabled() { return detail::enabled; }

/// Follows the settings. To be called once, before any other thread can use the platform.
void start();

/// Completes the file and prints the summary.
void finish();

/// The calling thread is in an API call, or blocked within one, for as long as these live.
class Call {
 public:
  /// `name` must be a literal. A call that takes under `shortest` nanoseconds is left out.
  explicit Call(const char* name, std::uint64_t shortest = 0);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

 private:
  const char* name_;
  std::uint64_t shortest_;
  std::uint64_t start_;
  std::uint64_t waited_before_;
};

class Wait {
 public:
  Wait();
  ~Wait();
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;

 private:
  std::uint64_t start_;
};

void enter_task(TaskId id, std::string_view name, std::span<const TaskId> after);
TaskId current_task();

/// In the order of their starts.
void record(std::span<const Span> spans);
void record(const Sharing& launch);
void record_round_trips(const std::string& node, std::uint64_t count);
/// For so long the program had an event that it was polling, or that was to call it back.
void record_watch(std::uint64_t duration);

}  // namespace vcl::trace
