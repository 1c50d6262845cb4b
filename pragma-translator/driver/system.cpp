#include "pragma-translator/driver/system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace mglc {
namespace {

[[noreturn]] void fail_with(int error, std::string_view action, std::string_view object) {
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} '{}'", action, object));
}

/// Holds back the signals that end a process, and a child's end, for sigwait() to take.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&held_, signal);
    std::signal(SIGCHLD, SIG_DFL);  // if it is inherited as ignored, a child leaves no status
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  [[nodiscard]] const sigset_t& before() const { return before_; }

  [[nodiscard]] int next() const {
    int signal = 0;
    sigwait(&held_, &signal);
    return signal;
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

}  // namespace

void require_readable(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) fail_with(errno, "read", path);
  if (std::filesystem::is_directory(path)) fail_with(EISDIR, "read", path);
  if (!std::filesystem::is_regular_file(path)) {
    throw std::runtime_error(fmt::format("cannot read '{}': it is not a regular file", path));
  }
}

void write_file(const std::string& path, std::string_view text) {
  std::FILE* file = path == "-" ? stdout : std::fopen(path.c_str(), "wb");
  if (file == nullptr) fail_with(errno, "write", path);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
  const bool is_whole = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if ((file == stdout ? std::fflush(file) : std::fclose(file)) != 0 || !is_whole) {
    fail_with(errno, "write", path);
  }
}

void remove_regular_file(const std::string& path) {
  std::error_code ignored;
  if (path != "-" && is_regular_file(std::filesystem::symlink_status(path, ignored))) {
    std::filesystem::remove(path, ignored);
  }
}

int run_command(const Words& command, bool is_silent) {
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  const HeldSignals signals;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signals.before());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (is_silent) posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &files, &attributes, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) fail_with(error, "run", command.front());

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (const int signal = signals.next(); signal != SIGCHLD) kill(child, signal);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

TemporaryFolder::TemporaryFolder() {
  const char* parent = std::getenv("TMPDIR");
  std::string name =
      fmt::format("{}/mglc-XXXXXX", parent != nullptr && *parent != 0 ? parent : "/tmp");
  if (mkdtemp(name.data()) == nullptr) fail_with(errno, "make", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace mglc
