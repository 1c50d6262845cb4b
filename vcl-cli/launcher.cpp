#include "vcl-cli/launcher.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"
#include "vcl-cli/child.hpp"
#include "vcl-wire/config/log.hpp"

namespace vcl::cli {
namespace {

constexpr std::size_t longest_relayed_line = 4096;
constexpr std::size_t most_held_lines = 50;
constexpr std::string_view ended_mark = "vcld-ended ";

/// What runs on a node. It is the same for every run and reads the program's path from its input,
/// so nothing of the user's is parsed by a shell. It has no character that csh or fish would take
/// specially between single quotes.
std::string node_script() {
  return fmt::format(R"(IFS= read -r p; IFS= read -r q; [ -x "$p" ] || p=$q; "$p" {}; )"
                     R"(s=$?; echo; echo "{}$s $SLURMD_NODENAME")",
                     launched_flag, ended_mark);
}

/// Ctrl-C and Ctrl-Z are for the command, which may need its devices to tidy up. ssh leaves ignored
/// signals ignored, unless it shares a connection.
void shield_launcher(Launcher::Kind kind) {
  if (kind == Launcher::Kind::asking_ssh) {
    for (const int number : {SIGINT, SIGQUIT, SIGTSTP}) std::signal(number, SIG_IGN);
  } else {
    ::setsid();
  }
  std::signal(SIGTERM, SIG_DFL);
}

}  // namespace

Launcher::Launcher(Kind kind, std::string label, std::vector<std::string> command,
                   const Variables& environment, const DaemonSetup& setup)
    : label_(std::move(label)) {
  const std::string input =
      setup.vcld + '\n' + setup.fallback + '\n' + handover_bytes(setup.handover);
  auto [ours, theirs] = make_socket_pair(SOCK_STREAM);
  socket_ = std::move(ours);
  if (::send(socket_.get(), input.data(), input.size(), MSG_DONTWAIT) != std::ssize(input)) {
    throw std::runtime_error("the daemons' variables are too long to pass on");
  }

  // ssh hands its words to the user's login shell, and srun executes them as they are.
  const bool is_ssh = kind != Kind::srun;
  command.insert(command.end(),
                 {"/bin/sh", "-c", is_ssh ? text::shell_word(node_script()) : node_script()});
  // It gets a stderr of its own, or ssh would make ours non-blocking under the command. A parting
  // signal would make srun kill the daemons before they have removed their files.
  const int end = theirs.get();
  child_.emplace(process::Setup{{{0, end}, {1, end}, {2, end}}, is_ssh ? SIGTERM : 0}, [&] {
    shield_launcher(kind);
    return become(command, environment);
  });
}

void Launcher::read() {
  std::array<char, longest_relayed_line> block{};
  // The reads are bounded, so that a launcher that floods us cannot delay the others' heartbeats.
  for (int reads = 0; reads < 64 && !silent_; ++reads) {
    const ssize_t size = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    silent_ = size <= 0;
    for (const char c : silent_ ? "\n" : std::string_view(block.data(), size)) {
      if (c != '\n') partial_ += c;
      if (c == '\n' || partial_.size() == longest_relayed_line) {
        take_line(text::trim(std::exchange(partial_, {})));
      }
    }
  }
}

void Launcher::take_line(std::string_view line) {
  const bool ready = line.starts_with(ready_mark);
  const auto words = text::split(line, " ");
  if ((ready || line.starts_with(ended_mark)) && words.size() >= 2) {
    Report report{words.size() > 2 ? std::string(words[2]) : ""};
    try {
      if (ready) report.address = parse_endpoint(words[1]);
    } catch (const ConfigError& error) {
      pass_on(error.what());
    }
    if (!ready && words[1] == "127") {
      take_line("vcld is missing" + (report.name.empty() ? "" : " on " + report.name) +
                "; install it there, or name it with --vcld");
    }
    if (holding_) reports_.push_back(std::move(report));
  } else if (!holding_) {
    pass_on(line);
  } else if (!line.empty()) {
    if (held_.size() == most_held_lines) held_.erase(held_.begin());
    held_.emplace_back(line);
  }
}

void Launcher::pass_on(std::string_view line) const {
  if (!line.empty()) log::line(fmt::format("{}: {}", label_, line));
}

bool Launcher::has_said(std::string_view words) const {
  return std::ranges::any_of(
      held_, [&](const std::string& line) { return line.find(words) != std::string::npos; });
}

void Launcher::release_lines(bool all) {
  holding_ = false;
  for (const std::string& line : std::exchange(held_, {})) {
    if (all || line.starts_with("vcld")) pass_on(line);
  }
}

void Launcher::send_heartbeat() const {
  ::send(socket_.get(), "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Launcher::stop_daemons() const { ::shutdown(socket_.get(), SHUT_WR); }

std::optional<int> Launcher::status() {
  const std::optional<int> ended = child_->status();
  if (!ended) return std::nullopt;
  read();
  return process::shell_status(*ended);
}

void Launcher::terminate() {
  child_->signal(SIGTERM);
  child_->wait_until(std::chrono::steady_clock::now() + std::chrono::seconds(2));
  read();
}

}  // namespace vcl::cli
