#include "vcl-cli/local_cluster.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "vcl-cli/child.hpp"

namespace vcl::cli {
namespace {

constexpr std::chrono::milliseconds time_to_start{60'000};
constexpr std::chrono::milliseconds time_to_stop{5'000};

/// In a session of its own, so that Ctrl-C leaves the cluster standing while the command tidies
/// up; and away from the command's input and output.
void detach_daemon(int ready) {
  ::setsid();
  std::signal(SIGTERM, SIG_DFL);  // our caller may ignore it
  const int null = ::open("/dev/null", O_RDWR);
  ::dup2(null, STDIN_FILENO);
  ::dup2(null, STDOUT_FILENO);
  if (null > STDERR_FILENO) ::close(null);
  ::fcntl(ready, F_SETFD, 0);
}

/// Reads the line that a daemon writes when it serves.
Endpoint await_address(int ready) {
  std::string line;
  pollfd entry{ready, POLLIN, 0};
  for (char c = 0; c != '\n'; line += c) {
    if (::poll(&entry, 1, time_to_start.count()) == 0) {
      throw std::runtime_error("a local node did not start within a minute");
    }
    if (::read(ready, &c, 1) != 1) throw std::runtime_error("a local node failed to start");
  }
  ::close(ready);
  return parse_endpoint(line);
}

}  // namespace

std::vector<Endpoint> LocalCluster::start(const std::string& vcld, unsigned count,
                                          const std::string& key_file,
                                          const Variables& environment) {
  std::vector<int> answers;
  for (unsigned i = 0; i < count; ++i) {
    std::array<int, 2> ends{};
    require(::pipe(ends.data()), "make a pipe");
    answers.push_back(above_standard_streams(ends[0]));
    const int ready = above_standard_streams(ends[1]);
    daemons_.push_back(spawn({vcld, "--listen", "127.0.0.1:0", "--key-file", key_file, "--grace",
                              "0", "--ready-fd", std::to_string(ready)},
                             environment, SIGTERM, [&] { detach_daemon(ready); }));
    ::close(ready);
  }
  std::vector<Endpoint> nodes(count);
  for (unsigned i = 0; i < count; ++i) nodes[i] = await_address(answers[i]);
  return nodes;
}

LocalCluster::~LocalCluster() {
  for (const pid_t daemon : daemons_) ::kill(daemon, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + time_to_stop;
  for (const pid_t daemon : daemons_) {
    while (::waitpid(daemon, nullptr, WNOHANG) == 0) {
      if (std::chrono::steady_clock::now() > deadline) ::kill(daemon, SIGKILL);
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
  }
}

}  // namespace vcl::cli
