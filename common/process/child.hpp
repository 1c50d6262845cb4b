// The one place where the project starts processes.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/process/signals.hpp"

namespace vcl::process {

using Variables = std::map<std::string, std::string>;

Variables our_environment();

/// A command line and an environment, laid out in advance so that `exec` allocates nothing.
class Command {
 public:
  explicit Command(std::vector<std::string> words,
                   const Variables& environment = our_environment());
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  /// Replaces this process by `program`, or else by the first word, which is looked up in the
  /// command's own PATH. It returns only if that fails, and then gives errno.
  int exec(const char* program = nullptr);

  /// Starts the first word, which is a path, with no signal blocked and with `descriptors` as in a
  /// Setup. Unlike a Child it changes nothing in this process, so a library may use it. The caller
  /// reaps it. Throws std::system_error.
  pid_t spawn(const std::map<int, int>& descriptors);

 private:
  std::vector<std::string> text_;
  std::vector<char*> pointers_;  // the words, a null, the variables and a null
  std::size_t words_;
};

/// Stands for /dev/null in `Setup::descriptors`.
inline constexpr int null_device = -1;

struct Setup {
  std::map<int, int> descriptors;   ///< the child's number for each of ours that it is to get
  int parting_signal = SIGKILL;     ///< it gets this when the thread that started it ends; 0: none
  std::optional<sigset_t> blocked;  ///< its signal mask; by default ours
};

/// A child process, which is killed with this object if it still runs. Failures of system calls
/// throw std::system_error.
class Child {
 public:
  /// Forks, applies `setup`, and exits with what `body` returns. Unlike posix_spawn, it does not
  /// wait for the child to get a processor. If the caller has other threads, `body` must not
  /// allocate.
  Child(Setup setup, const std::function<int()>& body);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }

  /// Does nothing once it has been reaped.
  void signal(int number) const;

  /// Its wait status, if it has ended. It does not block.
  std::optional<int> status();

  /// Its wait status. It is killed if it has not ended by `deadline`.
  int wait_until(std::chrono::steady_clock::time_point deadline);

 private:
  void reap(int options);

  pid_t pid_;
  std::optional<int> status_;
};

/// A wait status as a shell reports it: the exit status, or 128 plus the signal.
int shell_status(int wait_status);

}  // namespace vcl::process
