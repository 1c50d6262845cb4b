#include "vcl-daemon/listener/worker_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {
namespace {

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

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, WorkerProcess::control);
  posix_spawn_file_actions_adddup2(&files, sharing_socket, WorkerProcess::sharing);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, WorkerProcess::sharing + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // Ctrl-C and pkill reach workers too, but what these signals mean is for the listener to say.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&blocked, number);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  // This path still names the running version after an upgrade has replaced the file.
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, "/proc/self/exe", &files, &attributes, arguments.data(),
                                  environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "posix_spawn");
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
