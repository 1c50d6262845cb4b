#pragma once

#include <cerrno>
#include <csignal>
#include <initializer_list>

namespace vcl {

inline sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

inline sigset_t all_signals() {
  sigset_t set;
  sigfillset(&set);
  return set;
}

/// Blocks signals on this thread while it lives: by default all.
class SignalsBlocked {
 public:
  explicit SignalsBlocked(const sigset_t& set = all_signals()) {
    pthread_sigmask(SIG_BLOCK, &set, &before_);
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
  const sigset_t broken_pipe = signal_set({SIGPIPE});
  const timespec now{};
  sigtimedwait(&broken_pipe, nullptr, &now);
  errno = error;
}

}  // namespace vcl
