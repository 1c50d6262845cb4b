#include "vcl-cli/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "vcl-cli/commands.hpp"
#include "vcl-wire/config/files.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/config/text.hpp"

namespace vcl::cli {
namespace {

/// The terminal sends these to its whole foreground group, so the command has its own copy.
bool came_from_terminal(const siginfo_t& signal) {
  const int number = signal.si_signo;
  return signal.si_code == SI_KERNEL &&
         (number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH);
}

/// Takes the default action of a signal that is blocked.
void suffer(int number) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  std::raise(number);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  ::sigprocmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

int require(int result, const char* what) {
  if (result < 0) throw std::runtime_error(fmt::format("cannot {}: {}", what, error_text(errno)));
  return result;
}

int above_standard_streams(int fd) {
  const int moved = require(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "open a descriptor");
  ::close(fd);
  return moved;
}

void become(std::vector<std::string> command, const Variables& environment) {
  adopt_environment(environment);
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  ::execvp(argv[0], argv.data());

  const int error = errno;
  log::line(fmt::format("cannot run {}: {}", text::quote(command[0]), error_text(error)));
  ::_exit(error == ENOENT ? status_not_found : status_not_executable);
}

pid_t spawn(const std::vector<std::string>& command, const Variables& environment,
            int parting_signal, const std::function<void()>& prepare) {
  std::signal(SIGCHLD, SIG_DFL);  // if we inherited it ignored, there would be no wait status
  const pid_t parent = ::getpid();
  if (const pid_t child = require(::fork(), "start a process"); child != 0) return child;

  ::prctl(PR_SET_PDEATHSIG, parting_signal);
  if (::getppid() != parent) ::_exit(status_run_failed);  // it died before we asked
  prepare();
  become(command, environment);
}

std::string output_of(const std::vector<std::string>& command) {
  const int output = above_standard_streams(require(::memfd_create("output", 0), "make a file"));
  const pid_t child = spawn(command, our_environment(), SIGKILL, [&] {
    ::dup2(output, STDOUT_FILENO);
    ::dup2(output, STDERR_FILENO);
    ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  });
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  int status = 0;
  while (require(::waitpid(child, &status, WNOHANG), "wait for a command") != child) {
    if (std::chrono::steady_clock::now() > deadline) ::kill(child, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::string words(require(static_cast<int>(::lseek(output, 0, SEEK_END)), "read a file"), '\0');
  require(static_cast<int>(::pread(output, words.data(), words.size(), 0)), "read a file");
  ::close(output);
  if (status == 0) return words;
  const bool ran = !WIFEXITED(status) || WEXITSTATUS(status) != status_not_found;
  throw std::runtime_error(
      ran ? fmt::format("{} failed: {}", command[0],
                        WIFEXITED(status) ? text::trim(words) : "it hung, or was killed")
          : fmt::format("{} is not installed, or not on the PATH", command[0]));
}

int run_in_foreground(const std::vector<std::string>& command, const Variables& environment) {
  // The two signals that stop a background job for using the terminal must stop us with it.
  sigset_t relayed;
  sigset_t inherited;
  sigfillset(&relayed);
  sigdelset(&relayed, SIGTTIN);
  sigdelset(&relayed, SIGTTOU);
  ::sigprocmask(SIG_BLOCK, &relayed, &inherited);
  const pid_t child = spawn(command, environment, SIGKILL,
                            [&] { ::sigprocmask(SIG_SETMASK, &inherited, nullptr); });

  int status = 0;
  while (require(::waitpid(child, &status, WNOHANG), "wait for the command") != child) {
    siginfo_t signal{};
    const int number = ::sigwaitinfo(&relayed, &signal);
    if (number < 0 || number == SIGCHLD) continue;
    // A command that signals its own group, as `kill 0` does, needs no echo.
    if (!came_from_terminal(signal) && signal.si_pid != child) ::kill(child, number);
    if (number == SIGTSTP) suffer(SIGTSTP);
  }
  return status;
}

void end_like(int wait_status) {
  if (WIFEXITED(wait_status)) std::exit(WEXITSTATUS(wait_status));
  const int number = WTERMSIG(wait_status);
  ::prctl(PR_SET_DUMPABLE, 0);  // our core would overwrite the command's
  std::signal(number, SIG_DFL);
  suffer(number);
  std::exit(128 + number);  // the first process of a container cannot signal itself
}

}  // namespace vcl::cli
