#pragma once

#include <pthread.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <thread>
#include <utility>

namespace vcl {

/// Blocks every signal on this thread while it lives.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t before_{};
};

/// Takes the SIGPIPE that a write has raised while signals were blocked. Keeps errno.
inline void discard_broken_pipe() {
  const int error = errno;
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  const timespec now{};
  sigtimedwait(&broken_pipe, nullptr, &now);
  errno = error;
}

/// Starts a detached thread that never takes one of the program's signals.
template <class Work>
void start_thread(const char* name, Work work) {
  const SignalsBlocked inherited;
  std::thread([name, work = std::move(work)]() mutable {
    pthread_setname_np(pthread_self(), name);
    work();
  }).detach();
}

/// Nanoseconds of the steady clock.
inline std::uint64_t clock_now() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
}

/// How far two machines' steady clocks may part in that time.
constexpr std::uint64_t most_drift(std::uint64_t elapsed) { return elapsed / 5000; }

}  // namespace vcl
