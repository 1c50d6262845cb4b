#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>

#include "common/descriptor.hpp"
#include "vcl-wire/io/guarded.hpp"
#include "vcl-wire/io/spinner.hpp"

namespace vcl {

using Job = std::function<void()>;

/// Readiness of descriptors, for any number of threads. The kernel wakes exactly one of them for
/// each event, which then does the work itself: nothing is handed from thread to thread.
class Poller {
 public:
  Poller();

  /// Blocks until a Watch fires, and returns its handler for the caller to run. With `block`
  /// false, or after a signal, it may return none.
  std::shared_ptr<const Job> next(bool block = true);

  /// The same, for a thread that expects an event soon.
  std::shared_ptr<const Job> next_eagerly() {
    return spinner_.wait([this] { return next(false); }, [this] { return next(); });
  }

  /// Can be read whenever `next` would not block.
  [[nodiscard]] int descriptor() const { return epoll_.get(); }

 private:
  friend class Watch;

  Descriptor epoll_;
  Spinner spinner_;
  std::atomic<std::uint64_t> last_key_ = 0;
  Guarded<std::unordered_map<std::uint64_t, std::shared_ptr<const Job>>> handlers_;
};

/// Fires once for each `arm`. Its handler may still run just after it is destroyed.
class Watch {
 public:
  enum class When : std::uint8_t { readable, writable, either };

  /// `descriptor` must outlive it, and have no other Watch.
  Watch(Poller& poller, int descriptor, Job handler);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  void arm(When when = When::readable);
  void disarm();

 private:
  void control(int operation, std::uint32_t events);

  Poller& poller_;
  int descriptor_;
  const std::uint64_t key_ = ++poller_.last_key_;
};

/// Must outlive the threads that poll.
class Timer {
 public:
  Timer(Poller& poller, Job handler);

  /// Replaces an earlier start.
  void start(std::chrono::nanoseconds delay);

 private:
  Descriptor descriptor_;
  Watch watch_;
};

/// An eventfd that wakes a polling thread, which runs the handler once for each `ring`.
/// Must outlive the threads that poll.
class Bell {
 public:
  Bell(Poller& poller, Job handler);
  void ring();

 private:
  Descriptor descriptor_;
  Watch watch_;
};

}  // namespace vcl
