#pragma once

#include "vcl-daemon/threads/thread_pool.hpp"

namespace vcl::daemon {

/// Starts jobs on the ThreadPool in order, with at most `width` running at once. A job that waits
/// to start costs no thread. Each job must keep the queue alive. Thread-safe.
class JobQueue {
 public:
  explicit JobQueue(unsigned width) : width_(width) {}

  void post(Job job);

  /// For one of the queue's jobs. Waits until every other running job has ended or is also waiting
  /// here, and then calls `work`, which must not throw. No job starts meanwhile.
  void run_alone(const Job& work);

 private:
  struct State {
    std::deque<Job> waiting;
    unsigned running = 0;
    unsigned paused = 0;  // of those, in `run_alone`
    bool is_alone = false;
  };

  void advance(const Locked<State>& state);

  const unsigned width_;
  Guarded<State> state_;
  std::condition_variable may_run_alone_;
};

}  // namespace vcl::daemon
