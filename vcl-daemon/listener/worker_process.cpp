#include "vcl-daemon/listener/worker_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <tuple>

#include "vcl-daemon/node/running_kernels.hpp"
#include "vcl-wire/config/text.hpp"
#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {
namespace {

/// For the child of a fork, whose parent may have threads: nothing here allocates.
[[noreturn]] void become_worker(std::array<int, 3> descriptors, char* const* arguments,
                                char* const* environment) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Ctrl-C and pkill reach workers too, but what these signals mean is for the listener to say.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&blocked, number);
  ::sigprocmask(SIG_SETMASK, &blocked, nullptr);

  // By way of higher numbers, since one may now have the number that another is to get.
  constexpr int first_unused = WorkerProcess::kernels + 1;
  for (int& descriptor : descriptors) descriptor = ::fcntl(descriptor, F_DUPFD, first_unused);
  bool placed = true;
  for (int number = WorkerProcess::control; const int descriptor : descriptors) {
    placed = placed && ::dup2(descriptor, number++) >= 0;
  }
  if (placed && ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0) {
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
pid_t spawn_worker(const std::array<int, 3>& descriptors, std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  std::string mark = "VCL_WORKER=1";  // an ICD that sees it reports no platform
  std::vector<char*> environment{mark.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    environment.push_back(*variable);
  }
  environment.push_back(nullptr);

  const pid_t pid = checked(::fork(), "fork");
  if (pid == 0) become_worker(descriptors, arguments.data(), environment.data());
  return pid;
}

/// A driver does not tell which of the kernels in its queues had begun.
std::string while_running(std::vector<std::string> kernels) {
  constexpr std::size_t most_named = 8;
  if (kernels.empty()) return "";
  for (std::string& name : kernels) name = "'" + name + "'";
  if (kernels.size() > most_named) {
    kernels[most_named] = fmt::format("one of {} more", kernels.size() - most_named);
    kernels.resize(most_named + 1);
  }
  return " while it ran kernel " + text::join(kernels, " or ");
}

}  // namespace

std::vector<std::string> WorkerSetup::to_arguments() const {
  std::string identities;
  for (const DeviceIdentity identity : described) identities += fmt::format("{},", raw(identity));
  std::vector<std::string> words{"vcld",
                                 std::string(is_primer ? primer_flag : worker_flag),
                                 folder,
                                 confinement.account,
                                 confinement.compartment,
                                 identities};
  words.insert(words.end(), confinement.secrets.begin(), confinement.secrets.end());
  return words;
}

std::optional<WorkerSetup> WorkerSetup::from_arguments(std::span<char* const> words) {
  if (words.size() < 6 || (words[1] != worker_flag && words[1] != primer_flag)) return std::nullopt;
  WorkerSetup setup{.confinement = {words[3], words[4], {words.begin() + 6, words.end()}},
                    .is_primer = words[1] == primer_flag,
                    .folder = words[2]};
  for (const std::string_view identity : text::split(words[5], ",")) {
    setup.described.push_back(DeviceIdentity{text::to_unsigned(identity).value_or(0)});
  }
  return setup;
}

WorkerProcess::WorkerProcess(WorkerSetup setup)
    : folder_(std::filesystem::absolute(std::filesystem::temp_directory_path()) /
              (std::string(worker_folder_prefix) + to_hex(random_key()).substr(0, 16))),
      kernels_(RunningKernels::make_file()) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  sharing_socket_ = Descriptor(ends[0]);
  const Descriptor theirs_too(ends[1]);
  setup.folder = folder_;
  pid_ = spawn_worker({theirs.get(), theirs_too.get(), kernels_.get()}, setup.to_arguments());
}

WorkerProcess::~WorkerProcess() {
  if (pid_ != 0) {
    ::kill(pid_, SIGKILL);
    uninterrupted([this] { return ::waitpid(pid_, nullptr, 0); });
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void WorkerProcess::send_report(const DriverReport& report) {
  const std::string bytes = encode(report);
  const Descriptor file(checked(::memfd_create("vcld-report", MFD_CLOEXEC), "memfd_create"));
  checked(::write(file.get(), bytes.data(), bytes.size()), "write");
  send_packet(control, "report", file.get(), driver_load_time);
}

DriverReport WorkerProcess::receive_report() {
  try {
    const Descriptor file = receive_packet(socket_.get(), 64, driver_load_time).descriptor;
    struct stat status{};
    checked(::fstat(file.get(), &status), "fstat");
    std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
    checked(::pread(file.get(), bytes.data(), bytes.size(), 0), "pread");
    return decode<DriverReport>(bytes);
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
    return Ending{false, fmt::format("was ended by signal {} ({}){}", WTERMSIG(status),
                                     name != nullptr ? name : "unnamed",
                                     while_running(RunningKernels::read(kernels_)))};
  }
  if (WEXITSTATUS(status) == 0) return Ending{true, "has ended, as the client was gone too long"};
  return Ending{false, fmt::format("exited with status {}{}", WEXITSTATUS(status),
                                   while_running(RunningKernels::read(kernels_)))};
}

}  // namespace vcl::daemon
