#include "vcl-cli/remote_cluster.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "vcl-cli/child.hpp"

namespace vcl::cli {

RemoteCluster::~RemoteCluster() {
  if (attendant_ != 0) {
    ::kill(attendant_, SIGKILL);
    ::waitpid(attendant_, nullptr, 0);
  }
  for (const Launcher& launcher : launchers_) launcher.dismiss();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (!std::ranges::all_of(launchers_, [](Launcher& each) {
    return each.status().has_value();
  }) && std::chrono::steady_clock::now() < deadline) {
    attend(std::chrono::milliseconds(2));
  }
}

Launcher& RemoteCluster::launch(Launcher::Kind kind, std::string label,
                                std::vector<std::string> command, const Variables& environment) {
  return launchers_.emplace_back(kind, std::move(label), std::move(command), environment, orders_);
}

void RemoteCluster::attend(std::chrono::milliseconds longest) {
  std::vector<pollfd> entries;
  entries.reserve(launchers_.size());
  for (const Launcher& launcher : launchers_) entries.push_back({launcher.descriptor(), POLLIN, 0});
  ::poll(entries.data(), entries.size(), static_cast<int>(longest.count()));

  // Twice as often as it must, so that jitter is not taken for a missed beat.
  const auto now = std::chrono::steady_clock::now();
  const bool due = now >= next_beat_;
  if (due) next_beat_ = now + std::chrono::milliseconds(handover_beat) / 2;
  auto entry = entries.begin();
  for (Launcher& launcher : launchers_) {
    if (entry++->revents != 0) launcher.read();
    if (due) launcher.beat();
  }
}

void RemoteCluster::attend_in_background() {
  const pid_t parent = ::getpid();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, &before);
  const pid_t child = ::fork();
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (::getppid() == parent) attend(std::chrono::milliseconds(handover_beat) / 2);
    ::_exit(0);
  }
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  attendant_ = require(child, "start a process");
}

}  // namespace vcl::cli
