#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/descriptor.hpp"
#include "tests/support/wait.hpp"

namespace vcl::test {

/// Changes to this process's environment. `std::nullopt` removes a variable.
using Environment = std::map<std::string, std::optional<std::string>>;

/// `base`, with `changes` winning.
Environment merged(const Environment& base, Environment changes);

/// Applies the changes to this process. Call it before there are threads that read the environment.
void export_environment(const Environment& changes);

struct Command {
  std::vector<std::string> argv;  ///< the program is looked for on PATH
  Environment environment;
  std::string folder;                       ///< empty: this process's
  std::string input;                        ///< all of stdin
  std::vector<std::string> hidden_folders;  ///< seem empty to the child; see `can_hide_folders`
  int descriptor_3 = -1;                    ///< one of ours, which the child has as 3
};

struct Outcome {
  int status = 0;  ///< the exit status, or 128 + `signal`
  int signal = 0;  ///< the signal that ended it, if one did
  std::string out;
  std::string err;
};

/// For `EXPECT_EQ(outcome.status, 0) << outcome`.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

/// A child with captured output. It is killed when this object or the thread that made it ends.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);

  /// All that it and its own children have written so far.
  std::string out() const;
  std::string err() const;

  /// Both throw at the deadline, quoting the output.
  Outcome wait(std::chrono::milliseconds deadline = patience);
  void wait_for_output(std::string_view text, std::chrono::milliseconds deadline = patience);

 private:
  [[noreturn]] void give_up(std::string_view what) const;

  std::string name_;
  Descriptor out_;
  Descriptor err_;
  pid_t pid_ = -1;
  std::optional<int> wait_status_;
};

Outcome run(const Command& command, std::chrono::milliseconds deadline = patience);

/// Whether this machine lets us make mount namespaces.
bool can_hide_folders();

/// Zombies do not count, in either.
bool is_alive(pid_t pid);
std::vector<pid_t> descendants_of(pid_t ancestor);

}  // namespace vcl::test
