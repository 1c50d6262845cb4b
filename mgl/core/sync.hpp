// Waiting, tuned for sections that last far less than a sleep and a wake-up do.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace MGL::detail {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// One turn of a busy loop.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#endif
}

/// A mutex that tries for some microseconds before it sleeps.
class Mutex {
 public:
  void lock() {
    for (int pause = 1; pause <= longest_pause; pause *= 2) {
      if (mutex_.try_lock()) return;
      for (int turn = 0; turn < pause; ++turn) relax();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  static constexpr int longest_pause = 128;

  std::mutex mutex_;
};

using Lock = std::unique_lock<Mutex>;

/// Lets go of a lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(Lock& lock) : lock_(lock) { lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  Lock& lock_;
};

/// Wakes sleepers from any thread, whatever locks it holds; a driver's callback, for one. A sleeper
/// takes a ticket, looks at its condition, and then sleeps unless the bell has rung since.
class Bell {
 public:
  using Ticket = std::uint64_t;
  static constexpr Clock::duration forever = std::chrono::hours(24);

  Ticket ticket() {
    const std::scoped_lock lock(mutex_);
    return rings_;
  }

  /// Returns whether anybody was asleep.
  bool ring() {
    std::unique_lock lock(mutex_);
    ++rings_;
    if (sleepers_ == 0) return false;
    lock.unlock();
    rung_.notify_all();
    return true;
  }

  /// Returns whether it has rung.
  bool sleep(Ticket ticket, Clock::duration longest = forever) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    const bool rung = rung_.wait_for(lock, longest, [&] { return rings_ != ticket; });
    --sleepers_;
    return rung;
  }

 private:
  std::mutex mutex_;
  std::condition_variable rung_;
  Ticket rings_ = 0;
  int sleepers_ = 0;
};

}  // namespace MGL::detail
