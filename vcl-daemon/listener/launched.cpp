#include "vcl-daemon/listener/launched.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "common/descriptor.hpp"
#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-daemon/driver/job_gpus.hpp"
#include "vcl-wire/config/endpoint.hpp"
#include "vcl-wire/config/handover.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::daemon {
namespace {

constexpr std::chrono::minutes time_for_handover{1};

Handover read_handover() {
  for (std::string bytes;;) {
    const auto more = read_within(STDIN_FILENO, time_for_handover);
    if (!more || more->empty())
      throw ConfigError("--launched is for 'vcl run', which said nothing");
    if (auto handover = parse_handover(bytes += *more)) return std::move(*handover);
  }
}

/// The address at which ssh came in, which the client is known to reach; or else all of them.
std::string address_to_serve(bool under_slurm) {
  const std::string connection = own_variable("SSH_CONNECTION");
  const auto words = text::split(connection, " ");  // client's address and port, then ours
  if (!under_slurm && words.size() == 4) return std::string(words[2]);

  const Descriptor probe(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
  int ipv6_only = 1;
  socklen_t size = sizeof ipv6_only;
  ::getsockopt(probe.get(), IPPROTO_IPV6, IPV6_V6ONLY, &ipv6_only, &size);
  return ipv6_only == 0 ? "::" : "0.0.0.0";
}

/// Heartbeats are counted rather than timed, so that a job which was suspended goes on.
void serve_launcher(const Descriptor& ready, const std::string& name, std::uint32_t patience) {
  bool reported = false;
  for (std::uint32_t missed = 0; missed < patience;) {
    if (const auto address =
            reported ? std::nullopt : read_within(ready.get(), heartbeat_interval)) {
      if (address->empty()) return;
      const std::string line = fmt::format("\n{}{} {}\n", ready_mark, text::trim(*address), name);
      if (::write(STDOUT_FILENO, line.data(), line.size()) != std::ssize(line)) return;
      reported = true;
    }
    const auto beats =
        read_within(STDIN_FILENO, reported ? heartbeat_interval : heartbeat_interval * 0);
    if (beats && beats->empty()) return;
    missed = beats ? 0 : missed + 1;
  }
  log::warn("ending, since 'vcl run' has been silent for {} s",
            (patience * heartbeat_interval).count());
}

}  // namespace

std::vector<std::string> accept_handover() {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGTERM, SIG_DFL);
  const std::string slurm_name = own_variable("SLURMD_NODENAME");
  if (!slurm_name.empty()) {  // srun merges the nodes' logs
    static const std::string program = "vcld on " + slurm_name;
    log::set_program(program.c_str());
  }

  const Handover handover = read_handover();
  for (const auto& [name, value] : handover.variables) ::setenv(name.c_str(), value.c_str(), 1);
  ::setenv("VCL_USAGE_SIZE", "0", 1);  // it leaves no files
  if (handover.gpus_from_slurm) {
    ::setenv(job_gpus_variable, own_variable("SLURM_STEP_GPUS").c_str(), 1);
  }

  auto [reader, writer] = make_pipe();
  start_thread("vcld-launched",
               [from = std::move(reader), slurm_name, patience = handover.missed_heartbeats] {
                 serve_launcher(from, slurm_name, patience);
                 ::kill(::getpid(), SIGTERM);
               });
  const Endpoint address{address_to_serve(!slurm_name.empty()), handover.port};
  return {"vcld",
          "--listen",
          to_string(address),
          "--key-file",
          key_file_in_memory(handover.key),
          "--grace",
          "0",
          "--move-grace",
          "0",
          "--ready-fd",
          std::to_string(writer.release())};
}

}  // namespace vcl::daemon
