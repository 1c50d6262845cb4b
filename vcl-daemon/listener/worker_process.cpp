#include "vcl-daemon/listener/worker_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <tuple>

#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {
namespace {

/// For the child of a fork, whose parent may have threads: nothing here allocates.
[[noreturn]] void become_worker(int socket, int sharing_socket, char* const* arguments,
                                char* const* environment) {
  // Ctrl-C and pkill reach workers too, but what these signals mean is for the listener to say.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&blocked, number);
  ::sigprocmask(SIG_SETMASK, &blocked, nullptr);

  // By way of higher numbers, since either may now have the one that the other is to get.
  constexpr int first_unused = WorkerProcess::sharing + 1;
  const int moved = ::fcntl(socket, F_DUPFD, first_unused);
  const int moved_too = ::fcntl(sharing_socket, F_DUPFD, first_unused);
  if (::dup2(moved, WorkerProcess::control) >= 0 &&
      ::dup2(moved_too, WorkerProcess::sharing) >= 0 &&
      ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0) {
    ::closefrom(first_unused);
    // This path still names the running version after an upgrade has replaced the file.
    ::execve("/proc/self/exe", arguments, environment);
  }
  constexpr std::string_view complaint = "vcld: error: a worker cannot execute /proc/self/exe\n";
  std::ignore = ::write(STDERR_FILENO, complaint.data(), complaint.size());
  ::_exit(127);
}

/// posix_spawn would hold the listener until the child has had a processor. On a busy node those
/// waits add up, and the last of many callers is not greeted in time.
pid_t spawn_worker(int socket, int sharing_socket, const std::string& folder,
                   const Confinement& confinement) {
  std::vector<std::string> words{"vcld", std::string(WorkerProcess::flag), folder,
                                 confinement.account};
  words.insert(words.end(), confinement.secrets.begin(), confinement.secrets.end());
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  std::string mark = "VCL_WORKER=1";  // an ICD that sees it reports no platform
  std::vector<char*> environment{mark.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    environment.push_back(*variable);
  }
  environment.push_back(nullptr);

  const pid_t pid = checked(::fork(), "fork");
  if (pid == 0) become_worker(socket, sharing_socket, arguments.data(), environment.data());
  return pid;
}

}  // namespace

WorkerProcess::WorkerProcess(const Confinement& confinement)
    : folder_(std::filesystem::absolute(std::filesystem::temp_directory_path()) /
              ("vcld-" + to_hex(random_key()).substr(0, 16))) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  sharing_socket_ = Descriptor(ends[0]);
  const Descriptor theirs_too(ends[1]);
  pid_ = spawn_worker(theirs.get(), theirs_too.get(), folder_, confinement);
}

WorkerProcess::~WorkerProcess() {
  if (pid_ != 0) {
    ::kill(pid_, SIGKILL);
    uninterrupted([this] { return ::waitpid(pid_, nullptr, 0); });
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::vector<DeviceFacts> WorkerProcess::devices() {
  try {
    return decode<Welcome>(receive_packet(socket_.get(), Verdict::max_size, driver_load_time).bytes)
        .devices;
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format(
        "a worker crashed or hung while it loaded the OpenCL drivers ({}): does clinfo work?",
        error.code().message()));
  }
}

void WorkerProcess::pass(const Admission& admission, const Descriptor& socket) {
  try {
    send_packet(socket_.get(), encode(admission), socket.get(), {});
  } catch (const std::system_error& error) {
    log::info("a worker did not take a connection: {}", error.what());
  }
}

std::optional<WorkerProcess::Ending> WorkerProcess::ending() {
  int status = 0;
  if (::waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
  pid_ = 0;
  if (WIFSIGNALED(status)) {
    const char* name = ::sigdescr_np(WTERMSIG(status));
    return Ending{false, fmt::format("was ended by signal {} ({})", WTERMSIG(status),
                                     name != nullptr ? name : "unnamed")};
  }
  if (WEXITSTATUS(status) == 0) return Ending{true, "has ended, as the client was gone too long"};
  return Ending{false, fmt::format("exited with status {}", WEXITSTATUS(status))};
}

}  // namespace vcl::daemon
