#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "mgl/executors/executor.hpp"
#include "mgl/executors/host/host_call.hpp"

namespace MGL::detail {

/// Runs the functions of host tasks on a thread pool that grows on demand. A job's data must be on
/// the host, and its predecessors over. If a job has failed, or its kernels ran instead, its
/// function is only destroyed here, because the destructors of its captures may need the mutex.
class HostExecutor final : public Executor {
 public:
  HostExecutor(ExecutorHub& hub, std::size_t threads, bool check, Clock::time_point epoch);
  ~HostExecutor() override;

  void start(Job& job) override;
  void set_blocked(bool blocked) override;
  void reorder() override;

  /// Whether the calling thread belongs to a pool.
  static bool on_worker();

 private:
  struct Item {
    Job* job;
    std::size_t part;
    std::shared_ptr<Shares> shares;
    int priority;
    double rank;
  };

  void add(Item item);
  void work();
  bool await_item(Lock& lock);
  void spin_for_item() const;
  /// Returns the job's function if this was its last part.
  std::shared_ptr<HostFunction> run(Item item, Lock& lock);
  void wake_thread();

  ExecutorHub& hub_;
  const std::size_t limit_;
  const bool check_;
  const Clock::time_point epoch_;

  std::deque<Item> queue_;
  std::atomic<bool> has_items_ = false;  // for a thread that spins without the mutex
  // Waking a thread costs more than most tasks, so none is woken while another is searching the
  // queue. That thread wakes the next if it leaves items behind.
  std::size_t searching_ = 0;
  std::size_t running_ = 0;  // inside a function, and not blocked there
  std::size_t sleeping_ = 0;
  std::size_t wake_ups_ = 0;
  bool stopping_ = false;
  std::condition_variable_any wakeup_;
  std::vector<std::thread> threads_;
};

}  // namespace MGL::detail
