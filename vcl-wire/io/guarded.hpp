// Data that can be reached only through its lock.
#pragma once

#include <condition_variable>
#include <mutex>

namespace vcl {

/// A held lock, which acts as a pointer to the data that it guards. It is null while unlocked.
template <class T>
class Locked {
 public:
  Locked(std::mutex& mutex, T& value) : lock_(mutex), value_(value) {}

  T* operator->() const { return lock_ ? &value_ : nullptr; }
  T& operator*() const { return *operator->(); }

  void unlock() { lock_.unlock(); }
  void lock() { lock_.lock(); }
  void wait(std::condition_variable& changed, auto until) { changed.wait(lock_, until); }

 private:
  std::unique_lock<std::mutex> lock_;
  T& value_;
};

/// A value and its mutex. Unlike boost::synchronized_value, it can be unlocked around a callback.
template <class T>
class Guarded {
 public:
  [[nodiscard]] Locked<T> lock() const { return {mutex_, value_}; }

  /// For the child of a fork, where the lock may be held by a thread that no longer exists.
  T& after_fork() { return value_; }

 private:
  mutable std::mutex mutex_;
  mutable T value_{};
};

/// A member of one object that is guarded by the lock of another object's `Guarded<Owner>`.
template <class T, class Owner>
class GuardedBy {
 public:
  T& with(const Locked<Owner>& /*proof*/) { return value_; }

 private:
  T value_{};
};

}  // namespace vcl
