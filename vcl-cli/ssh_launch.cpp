// `vcl run --ssh`.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/text.hpp"
#include "vcl-cli/child.hpp"
#include "vcl-cli/remote_cluster.hpp"
#include "vcl-wire/config/addresses.hpp"
#include "vcl-wire/config/node_list.hpp"

namespace vcl::cli {
namespace {

constexpr std::size_t most_ssh_hosts = 1000;     // each takes one of 1,024 descriptors
constexpr std::size_t most_logins_at_once = 10;  // a jump host's sshd drops any more, by default
constexpr int ssh_own_failure = 255;

/// Starts a daemon on one host.
class Login {
 public:
  Login(const Host& host, const std::vector<std::string>& arguments)
      : name_(host.name), command_{"ssh"} {
    if (!host.user.empty()) command_.insert(command_.end(), {"-l", host.user});
    if (const auto port = host.ssh_port != 0 ? host.ssh_port : host.port; port != 0) {
      command_.insert(command_.end(), {"-p", std::to_string(port)});
    }
    command_.insert(command_.end(), arguments.begin(), arguments.end());
    // What suits the user's own logins would break this one, or clash between several.
    command_.insert(command_.end(), {"-T", "-x", "-a", "-o", "RemoteCommand=none", "-o",
                                     "ClearAllForwardings=yes"});
  }

  const std::string& name() const { return name_; }

  /// Only one that `may_ask` prompts for a password, or about an unknown host.
  void start(RemoteCluster& cluster, bool may_ask) {
    if (real_name_.empty()) read_configuration();
    launcher_ = &cluster.launch(
        may_ask ? Launcher::Kind::asking_ssh : Launcher::Kind::ssh, name_,
        may_ask ? command({"-S", "none"}) : command({"-o", "BatchMode=yes"}), our_environment());
    deadline_ = std::chrono::steady_clock::now() + time_to_launch;
  }

  bool pending() const {
    if (launcher_ == nullptr || !launcher_->reports().empty() || launcher_->status()) return false;
    return std::chrono::steady_clock::now() < deadline_;
  }

  /// Whether an answer from the user might let it in.
  bool was_refused() const {
    return launcher_->reports().empty() && launcher_->status() == ssh_own_failure &&
           (launcher_->has_said("Permission denied") ||
            launcher_->has_said("Host key verification failed"));
  }

  /// Logs what there is to know, and returns where the daemon serves, if it does.
  std::optional<Endpoint> finish() const {
    const auto& reports = launcher_->reports();
    const auto address = reports.empty() ? std::nullopt : reports.front().address;
    const bool late = reports.empty() && !launcher_->status();
    if (!address) launcher_->terminate();
    launcher_->release_lines(!address);
    if (address) return reachable(*address);

    if (late)
      log::line(fmt::format("{}: no daemon served within {} s", name_, time_to_launch.count()));
    if (std::error_code ignored; std::filesystem::is_regular_file(name_, ignored)) {
      log::line(fmt::format("{0} was taken for a host; to read that file, write @{0}", name_));
    }
    return std::nullopt;
  }

 private:
  std::vector<std::string> command(const std::vector<std::string>& more) const {
    std::vector<std::string> words = command_;
    words.insert(words.end(), more.begin(), more.end());
    words.insert(words.end(), {"--", name_});
    return words;
  }

  /// The host may be an alias that only ssh knows.
  void read_configuration() {
    real_name_ = name_;
    const std::string listing = output_of(command({"-G"}));
    for (const std::string_view line : text::split(listing, "\n")) {
      if (line.starts_with("hostname ")) real_name_ = line.substr(line.find(' ') + 1);
      if (line == "connecttimeout none") {
        command_.insert(command_.end(), {"-o", "ConnectTimeout=20"});
      }
    }
  }

  /// The daemon listens where ssh came in. Its name reads better than that address, and is right
  /// behind address translation too, unless it stands for other addresses as well or for none.
  Endpoint reachable(const Endpoint& bound) const {
    const std::vector<std::string> addresses = addresses_of(real_name_);
    const bool everywhere = bound.host == "::" || bound.host == "0.0.0.0";
    const bool one_of_several =
        addresses.size() > 1 && std::ranges::count(addresses, bound.host) > 0;
    const bool by_name = everywhere || (!addresses.empty() && !one_of_several);
    return {by_name ? real_name_ : bound.host, bound.port};
  }

  std::string name_;
  std::string real_name_;
  std::vector<std::string> command_;
  Launcher* launcher_ = nullptr;
  std::chrono::steady_clock::time_point deadline_;
};

std::vector<Host> ssh_hosts(const std::vector<std::string>& lists) {
  std::error_code ignored;
  HostList list = read_host_list(lists, std::filesystem::current_path(ignored));
  if (!list.problems.empty()) throw std::runtime_error("--ssh: " + list.problems.front());
  if (list.hosts.empty()) throw std::runtime_error("--ssh: the list names no host");
  if (list.hosts.size() > most_ssh_hosts) {
    throw std::runtime_error(fmt::format("--ssh takes at most {} hosts", most_ssh_hosts));
  }
  return std::move(list.hosts);
}

bool can_ask_the_user() {
  const Descriptor terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
  if (!terminal) return our_environment().contains("SSH_ASKPASS");
  return ::tcgetpgrp(terminal.get()) == ::getpgrp();
}

}  // namespace

Launched launch_through_ssh(RemoteCluster& cluster, const std::vector<std::string>& hosts,
                            const std::vector<std::string>& arguments) {
  std::list<Login> logins;
  for (const Host& host : ssh_hosts(hosts)) logins.emplace_back(host, arguments);
  const auto wait_until_fewer_than = [&](std::size_t limit) {
    while (std::cmp_greater_equal(std::ranges::count_if(logins, &Login::pending), limit)) {
      cluster.poll();
    }
  };

  for (Login& login : logins) {
    wait_until_fewer_than(most_logins_at_once);
    login.start(cluster, false);
  }
  wait_until_fewer_than(1);

  // One at a time, so that the questions do not run into each other.
  for (Login& login : logins) {
    if (!login.was_refused() || !can_ask_the_user()) continue;
    login.start(cluster, true);
    wait_until_fewer_than(1);
  }

  Launched launched;
  for (const Login& login : logins) {
    if (const auto node = login.finish()) {
      launched.nodes.push_back(*node);
    } else {
      launched.failed.push_back(login.name());
    }
    cluster.poll({});  // the name service may be slow
  }
  return launched;
}

}  // namespace vcl::cli
