#include "common/process/foreground.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdlib>

namespace vcl::process {
namespace {

/// The terminal sends these to its whole foreground group, so the command has its own copy.
bool came_from_terminal(const siginfo_t& signal) {
  const int number = signal.si_signo;
  return signal.si_code == SI_KERNEL &&
         (number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH);
}

/// For a signal that is blocked.
void take_default_action(int number) {
  const sigset_t only = signal_set({number});
  std::raise(number);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  ::sigprocmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

int run_in_foreground(Setup setup, const std::function<int()>& body) {
  // The two signals that stop a background job for using the terminal must stop us with it.
  sigset_t relayed = all_signals();
  sigdelset(&relayed, SIGTTIN);
  sigdelset(&relayed, SIGTTOU);
  ::sigprocmask(SIG_BLOCK, &relayed, &setup.blocked.emplace());

  Child child(std::move(setup), body);
  while (!child.status()) {
    siginfo_t signal{};
    const int number = ::sigwaitinfo(&relayed, &signal);
    if (number < 0 || number == SIGCHLD) continue;
    // A command that signals its own group, as `kill 0` does, needs no echo.
    if (!came_from_terminal(signal) && signal.si_pid != child.pid()) child.signal(number);
    if (number == SIGTSTP) take_default_action(SIGTSTP);
  }
  return *child.status();
}

void end_like(int wait_status) {
  if (WIFEXITED(wait_status)) std::exit(WEXITSTATUS(wait_status));
  const int number = WTERMSIG(wait_status);
  ::prctl(PR_SET_DUMPABLE, 0);  // our core would overwrite the command's
  std::signal(number, SIG_DFL);
  take_default_action(number);
  std::exit(128 + number);  // the first process of a container cannot signal itself
}

}  // namespace vcl::process
