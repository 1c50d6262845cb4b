#pragma once

#include <deque>
#include <mutex>

#include "vcl-wire/io/poller.hpp"

namespace vcl::daemon {

/// A worker's threads. They are all alike: the one that reads a command goes on to give it to the
/// driver and to wait for it, while another takes its place at the sockets. One is always there,
/// so a slow driver never stops them from being drained.
class Crew {
 public:
  /// `settle` runs after every handler and job.
  explicit Crew(Job settle);

  Poller& poller() { return poller_; }

  /// For work that may block. It starts once the calling thread's handler or job has returned, on
  /// that thread if it is the first.
  static void defer(Job job);

  /// Joins the crew.
  [[noreturn]] void run();

 private:
  std::shared_ptr<const Job> next_handler();
  void stand_by(std::unique_lock<std::mutex>& lock);
  void take_shared_job();

  const Job settle_;
  Poller poller_;
  Bell bell_;

  // One thread polls. The others sleep apart, and one is woken only by an event that it cannot
  // take.
  Poller standby_;
  Watch unattended_{standby_, poller_.descriptor(), [] {}};
  std::mutex mutex_;
  bool polling_ = false;
  unsigned standing_by_ = 0;
  std::deque<Job> shared_;
};

/// Runs jobs on the crew, one at a time and in order.
class Strand {
 public:
  void post(Job job);

 private:
  void run_next();

  std::mutex mutex_;
  std::deque<Job> jobs_;  // the first is running
};

}  // namespace vcl::daemon
