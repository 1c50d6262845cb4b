// Synchronization for critical sections that are far shorter than a sleep and a wake-up.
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

/// The CPU's hint for a spin loop.
inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#endif
}

/// A mutex that spins for some microseconds before it sleeps.
class Mutex {
 public:
  void lock() {
    for (int pause = 1; pause <= longest_pause; pause *= 2) {
      if (mutex_.try_lock()) return;
      for (int spin = 0; spin < pause; ++spin) relax();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  static constexpr int longest_pause = 128;

  std::mutex mutex_;
};

using Lock = std::unique_lock<Mutex>;

/// Releases a lock for a scope.
template <class Lockable>
class Unlocked {
 public:
  explicit Unlocked(Lockable& lock) : lock_(lock) { lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  Lockable& lock_;
};

/// A condition variable that any thread can notify, whatever locks it holds, such as a driver's
/// callback. A waiter takes a ticket, tests its condition, and sleeps unless notified since.
class EventCount {
 public:
  using Ticket = std::uint64_t;
  static constexpr Clock::duration forever = std::chrono::hours(24);

  Ticket ticket() {
    const std::scoped_lock lock(mutex_);
    return count_;
  }

  /// Returns whether anybody was asleep.
  bool notify() {
    std::unique_lock lock(mutex_);
    ++count_;
    if (sleepers_ == 0) return false;
    lock.unlock();
    changed_.notify_all();
    return true;
  }

  /// Returns whether it was notified.
  bool sleep(Ticket ticket, Clock::duration longest = forever) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    const bool notified = changed_.wait_for(lock, longest, [&] { return count_ != ticket; });
    --sleepers_;
    return notified;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Ticket count_ = 0;
  int sleepers_ = 0;
};

}  // namespace MGL::detail
