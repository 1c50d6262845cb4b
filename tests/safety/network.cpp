#include "tests/safety/network.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <linux/if_ether.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include <fstream>

namespace vcl::test {
namespace {

void run_script(const std::string& script) {
  const Outcome outcome = run({{"sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin\n" + script}});
  if (outcome.status != 0) throw std::runtime_error(script + "\n" + outcome.err);
}

bool become_root_of_new_namespace() {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(CLONE_NEWUSER) != 0) return false;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << "0 " << user << " 1";
  std::ofstream("/proc/self/gid_map") << "0 " << group << " 1";
  return ::geteuid() == 0;
}

}  // namespace

bool enter_network_of(std::size_t count) {
  if (::geteuid() != 0 && !become_root_of_new_namespace()) return false;
  if (::unshare(CLONE_NEWNET | CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      ::mount("none", "/run", "tmpfs", 0, nullptr) != 0) {
    return false;
  }
  run_script(R"(ip link set lo up
                ip link add switch type bridge
                ip address add 10.78.0.254/24 dev switch
                ip link set switch up)");
  for (std::size_t host = 1; host <= count; ++host) {
    run_script(fmt::format(R"(ip netns add host{0}
                              ip link add port{0} type veth peer name wire netns host{0}
                              ip link set port{0} master switch up
                              ip -n host{0} address add 10.78.0.{0}/24 dev wire
                              ip -n host{0} link set wire up)",
                           host));
  }
  return true;
}

std::vector<std::string> on_host(std::size_t host) {
  return {"nsenter", fmt::format("--net=/run/netns/host{}", host + 1)};
}

NodeSpec node_on_host(std::size_t host, const Environment& environment) {
  return {.environment = environment,
          .host = fmt::format("10.78.0.{}", host + 1),
          .launcher = on_host(host)};
}

void set_receive_buffers(std::size_t host, int bytes) {
  run_script(fmt::format("echo {1} {1} {1} | {0} tee /proc/sys/net/ipv4/tcp_rmem",
                         fmt::join(on_host(host), " "), bytes));
}

void drop_packets_of(std::size_t host) {
  // On the way in at each end: a packet that is dropped on its way out gives its sender an error.
  run_script(fmt::format(R"(
      drop() {{
        echo "table ip cut {{ chain cut {{ type filter hook input priority 0; $1 drop; }}; }}"
      }}
      drop 'ip saddr 10.78.0.{0}' | nft -f -
      for host in /run/netns/*; do drop 'ip saddr 10.78.0.{0}' | nsenter --net=$host nft -f -; done
      drop | nsenter --net=/run/netns/host{0} nft -f -)",
                         host + 1));
}

Capture::Capture()
    : socket_(checked(::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htons(ETH_P_ALL)), "socket")) {
  const int room = 64 << 20;
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room);
  reader_ = std::jthread([this](const std::stop_token& stop) {
    std::vector<char> packet(std::size_t{128} << 10);
    pollfd entry{socket_.get(), POLLIN, 0};
    while (::poll(&entry, 1, 20) > 0 || !stop.stop_requested()) {
      const ssize_t size = ::recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
      if (size > 0) bytes_.append(packet.data(), static_cast<std::size_t>(size));
    }
  });
}

std::string Capture::stop() {
  reader_ = {};
  return std::move(bytes_);
}

}  // namespace vcl::test
