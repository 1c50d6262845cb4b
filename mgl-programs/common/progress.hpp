// A progress bar on stderr, if that is a terminal.
#pragma once

#include <mgl/task.hpp>

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <utility>

namespace app {

class Progress {
 public:
  /// A bar that is never drawn.
  Progress() = default;
  Progress(std::string label, std::int64_t steps, bool wanted);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Wipes the bar.
  ~Progress();

  /// Counts steps that are done. Any thread may call it.
  void advance(std::int64_t steps = 1);

  /// Writes a line to stderr, above the bar. Any thread may call it.
  void say(const std::string& line);

  /// Counts steps that will be done when `task` is, for one thread that enqueues far ahead of the
  /// devices. Does not block.
  void follow(const MGL::Task& task, std::int64_t steps = 1);

  /// Keeps the bar moving until the tasks that it follows are over.
  void catch_up();

 private:
  void pass_milestone();

  std::string label_;
  std::int64_t steps_ = 1;
  bool visible_ = false;

  std::mutex mutex_;
  std::int64_t done_ = 0;
  std::chrono::steady_clock::time_point next_draw_;

  std::int64_t followed_ = 0;  // steps since the last milestone
  std::int64_t stride_ = 1;    // the fewest steps from one milestone to the next
  std::deque<std::pair<MGL::Task, std::int64_t>> milestones_;
};

}  // namespace app
