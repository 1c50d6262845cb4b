#include "vcl-daemon/listener/worker_process.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <tuple>

#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-daemon/node/running_kernels.hpp"
#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {
namespace {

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
                                 confinement.sandbox,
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
  auto [our_control, their_control] = make_socket_pair(SOCK_SEQPACKET);
  auto [our_sharing, their_sharing] = make_socket_pair(SOCK_SEQPACKET);
  auto [our_reservations, their_reservations] = make_socket_pair(SOCK_SEQPACKET);
  socket_ = std::move(our_control);
  setup.folder = folder_;
  process::Variables environment = process::our_environment();
  environment["VCL_WORKER"] = "1";  // an ICD that sees it reports no platform
  // A settings file that is damaged later must not give a withheld device away.
  environment["VCL_SERVE_DEVICES"] = text::join(settings().serve_devices, ",");
  environment["VCL_WITHHOLD_DEVICES"] = text::join(settings().withhold_devices, ",");
  process::Command command(setup.to_arguments(), environment);

  process::Setup start{{{STDIN_FILENO, process::null_device},
                        {control, their_control.get()},
                        {sharing, their_sharing.get()},
                        {kernels, kernels_.get()},
                        {reservations, their_reservations.get()}}};
  // Ctrl-C and pkill reach workers too, but only the listener acts on them.
  start.blocked = signal_set({SIGTERM, SIGINT, SIGHUP});
  child_.emplace(std::move(start), [&] {
    ::closefrom(reservations + 1);
    command.exec(
        "/proc/self/exe");  // the running version, even if an upgrade has replaced the file
    constexpr std::string_view complaint = "vcld: error: a worker cannot execute /proc/self/exe\n";
    std::ignore = ::write(STDERR_FILENO, complaint.data(), complaint.size());
    return 127;
  });
  sockets_ = {child_->pid(), std::move(our_sharing), std::move(our_reservations)};
}

WorkerProcess::~WorkerProcess() {
  child_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void WorkerProcess::send_report(const DriverReport& report) {
  const std::string bytes = encode(report);
  const Descriptor file(checked(::memfd_create("vcld-report", MFD_CLOEXEC), "memfd_create"));
  checked(::write(file.get(), bytes.data(), bytes.size()), "write");
  checked(send_packet(control, "report", file.get()) ? 0 : -1, "sendmsg");
}

DriverReport WorkerProcess::receive_report() {
  const std::optional<Packet> packet = receive_packet(socket_.get(), driver_load_time);
  if (packet && packet->descriptor) return decode<DriverReport>(read_whole(packet->descriptor));
  throw std::runtime_error(fmt::format(
      "a worker crashed or hung while it loaded the OpenCL drivers ({}): does clinfo work?",
      error_text(packet ? ECONNRESET : ETIMEDOUT)));
}

void WorkerProcess::pass(const Admission& admission, const Descriptor& socket) {
  if (send_packet(socket_.get(), encode(admission), socket.get())) return;
  log::info("a worker did not take a connection: {}", error_text(errno));
}

std::optional<WorkerProcess::Exit> WorkerProcess::ending() {
  if (!child_->status()) return std::nullopt;
  const int status = *child_->status();
  if (WIFSIGNALED(status)) {
    const char* name = ::sigdescr_np(WTERMSIG(status));
    return Exit{false, fmt::format("was ended by signal {} ({}){}", WTERMSIG(status),
                                   name != nullptr ? name : "unnamed",
                                   while_running(RunningKernels::read(kernels_)))};
  }
  if (WEXITSTATUS(status) == 0) return Exit{true, "has ended, as the client was gone too long"};
  return Exit{false, fmt::format("exited with status {}{}", WEXITSTATUS(status),
                                 while_running(RunningKernels::read(kernels_)))};
}

}  // namespace vcl::daemon
