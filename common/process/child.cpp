#include "common/process/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>
#include <thread>

namespace vcl::process {
namespace {

constexpr int setup_failed = 125;

/// Goes by way of higher numbers, since one descriptor may have the number that another is to get.
bool place(std::map<int, int>& descriptors) {
  for (auto& [number, ours] : descriptors) {
    const int source = ours == null_device ? ::open("/dev/null", O_RDWR | O_CLOEXEC) : ours;
    ours = ::fcntl(source, F_DUPFD_CLOEXEC, descriptors.rbegin()->first + 1);
  }
  for (const auto& [number, copy] : descriptors) {
    if (::dup2(copy, number) < 0) return false;
    ::close(copy);
  }
  return true;
}

}  // namespace

Variables our_environment() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != text.npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

Command::Command(std::vector<std::string> words, const Variables& environment)
    : text_(std::move(words)), words_(text_.size()) {
  for (const auto& [name, value] : environment) text_.push_back(name + '=' + value);
  pointers_.resize(text_.size() + 2);
  for (std::size_t i = 0; i < text_.size(); ++i)
    pointers_[i < words_ ? i : i + 1] = text_[i].data();
}

int Command::exec(const char* program) {
  environ = &pointers_[words_ + 1];
  ::execvp(program != nullptr ? program : pointers_[0], pointers_.data());
  return errno;
}

pid_t Command::spawn(const std::map<int, int>& descriptors) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const auto& [number, ours] : descriptors) {
    ours == null_device ? posix_spawn_file_actions_addopen(&files, number, "/dev/null", O_RDWR, 0)
                        : posix_spawn_file_actions_adddup2(&files, ours, number);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const sigset_t none = signal_set({});
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawn(&child, pointers_[0], &files, &attributes, pointers_.data(),
                                &pointers_[words_ + 1]);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return child;
}

Child::Child(Setup setup, const std::function<int()>& body) {
  // While SIGCHLD is ignored, no wait status is kept. Resetting it always would drop a pending one.
  struct sigaction inherited{};
  ::sigaction(SIGCHLD, nullptr, &inherited);
  if (inherited.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);

  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid_ > 0) return;

  ::prctl(PR_SET_PDEATHSIG, setup.parting_signal);
  if (::getppid() != parent || !place(setup.descriptors)) ::_exit(setup_failed);
  if (setup.blocked) ::sigprocmask(SIG_SETMASK, &*setup.blocked, nullptr);
  [&]() noexcept { ::_exit(body()); }();  // an exception must not unwind into the parent's code
}

Child::~Child() { wait_until({}); }

void Child::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

void Child::reap(int options) {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, options) == pid_) status_ = status;
}

std::optional<int> Child::status() {
  reap(WNOHANG);
  return status_;
}

int Child::wait_until(std::chrono::steady_clock::time_point deadline) {
  while (!status() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  signal(SIGKILL);
  do {
    reap(0);
  } while (!status_ && errno == EINTR);
  return status_.value_or(SIGKILL);
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

}  // namespace vcl::process
