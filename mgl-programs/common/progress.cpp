#include "mgl-programs/common/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace app {

Progress::Progress(std::string label, std::int64_t steps, bool wanted)
    : label_(std::move(label)),
      steps_(steps),
      visible_(wanted && steps > 0 && isatty(STDERR_FILENO) != 0),
      stride_(steps / 100 + 1) {
  advance(0);
}

Progress::~Progress() {
  if (visible_) std::fputs("\r\033[K", stderr);
}

void Progress::advance(std::int64_t steps) {
  if (!visible_) return;
  constexpr std::int64_t width = 30;
  const std::lock_guard lock(mutex_);
  done_ += steps;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_ && done_ < steps_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  fmt::print(stderr, "\r{} [{:<{}}] {:3}%", label_, std::string(done_ * width / steps_, '#'), width,
             done_ * 100 / steps_);
}

void Progress::say(const std::string& line) {
  {
    const std::lock_guard lock(mutex_);
    fmt::print(stderr, "{}{}\n", visible_ ? "\r\033[K" : "", line);
    next_draw_ = {};
  }
  advance(0);
}

void Progress::follow(const MGL::Task& task, std::int64_t steps) {
  followed_ += steps;
  if (!visible_ || followed_ < stride_) return;
  milestones_.emplace_back(task, std::exchange(followed_, 0));
  while (!milestones_.empty() && milestones_.front().first.GetState() >= MGL::STATE_FINISHED) {
    pass_milestone();
  }
}

void Progress::catch_up() {
  while (!milestones_.empty()) pass_milestone();
}

void Progress::pass_milestone() {
  const auto [task, steps] = milestones_.front();
  task.Wait();
  milestones_.pop_front();
  advance(steps);
}

}  // namespace app
