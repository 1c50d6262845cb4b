#pragma once

#include <deque>

#include "vcl-wire/io/poller.hpp"

namespace vcl::daemon {

/// A worker's threads, as leader and followers: the thread that reads a command also gives it to
/// the driver and waits for it, while another takes over the sockets. A thread is added whenever
/// none is idle, so a slow driver never stops the sockets from being read. Callers bound the number
/// of threads by bounding their jobs, as JobQueue does. There is one pool in a process.
class ThreadPool {
 public:
  /// `after_each` runs after every handler and job.
  explicit ThreadPool(Job after_each);

  Poller& poller() { return poller_; }

  /// Starts a job that may block. On a thread of the pool, it starts after the current handler or
  /// job has returned, and the first such job stays on that thread. Any thread may call this.
  static void defer(Job job);

  /// Hands the calling thread's deferred jobs to other threads, all but the first `kept`.
  static void share_deferred(std::size_t kept = 0);

  /// Runs `release` now, unless the caller is a poller's handler: then after that has returned.
  /// Releasing a native object can wait for the device, and a socket's reader must not.
  static void outside_handler(Job release);

  /// Makes the calling thread one of the pool's.
  [[noreturn]] void run();

 private:
  struct State {
    bool polling = false;
    unsigned followers = 0;
    unsigned threads = 1;
    std::deque<Job> shared;
  };

  std::shared_ptr<const Job> next_handler();
  void follow();
  void share(Job job);
  void take_shared_job();

  const Job after_each_;
  Poller poller_;
  Bell bell_{poller_, [this] { take_shared_job(); }};

  // The leader waits on `poller_` and the followers on `standby_`. One follower wakes when
  // `poller_` has an event while there is no leader.
  Poller standby_;
  Watch leaderless_{standby_, poller_.descriptor(), [] {}};
  Guarded<State> state_;
};

}  // namespace vcl::daemon
