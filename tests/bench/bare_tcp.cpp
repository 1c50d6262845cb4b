// The floor under any remote platform: what blocking TCP sockets cost with nothing above them.
//
//   bench-tcp serve HOST PORT            answers one client, then ends
//   bench-tcp measure HOST PORT BYTES    prints the seconds of a round trip and of sending BYTES
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/descriptor.hpp"

namespace {

using vcl::checked;

int tuned(int socket) {
  const int on = 1;
  const timeval deadline{.tv_sec = 30};
  checked(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  checked(setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &deadline, sizeof deadline), "setsockopt");
  checked(setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &deadline, sizeof deadline), "setsockopt");
  return socket;
}

void send_all(int socket, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    bytes = bytes.subspan(checked(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL), "send"));
  }
}

/// False if the other end closed first.
bool receive_all(int socket, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = checked(recv(socket, bytes.data(), bytes.size(), MSG_WAITALL), "recv");
    if (count == 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

// A request is a length and that many bytes. Its answer is the length again.
using Length = std::array<std::uint32_t, 1>;

void serve(int listener, const sockaddr_in& address) {
  checked(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  checked(listen(listener, 1), "listen");
  const int client = tuned(checked(accept(listener, nullptr, nullptr), "accept"));
  std::vector<std::byte> payload;
  for (Length length{}; receive_all(client, std::as_writable_bytes(std::span(length)));) {
    payload.resize(length[0]);
    if (receive_all(client, payload)) send_all(client, std::as_bytes(std::span(length)));
  }
}

/// Seconds for one request: the median of five batches.
double time_requests(int server, std::uint32_t bytes, int batch) {
  const std::vector payload(bytes, std::byte{1});
  std::array<double, 5> seconds{};
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; ++i) {
      Length length{bytes};
      send_all(server, std::as_bytes(std::span(length)));
      send_all(server, payload);
      if (!receive_all(server, std::as_writable_bytes(std::span(length))) || length[0] != bytes) {
        throw std::runtime_error("the server did not answer");
      }
    }
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / batch;
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

void measure(int server, const sockaddr_in& address, std::uint32_t bytes) {
  checked(connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  const double round_trip = time_requests(server, 0, 500);
  std::printf("%.9f %.9f\n", round_trip, time_requests(server, bytes, 1));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool serving = words.size() == 3 && words[0] == "serve";
  const bool measuring = words.size() == 4 && words[0] == "measure";
  sockaddr_in address{.sin_family = AF_INET};
  if (!(serving || measuring) || inet_pton(AF_INET, words[1].c_str(), &address.sin_addr) != 1) {
    throw std::invalid_argument("expected serve IPV4 PORT, or measure IPV4 PORT BYTES");
  }
  address.sin_port = htons(std::stoi(words[2]));
  const int endpoint = tuned(checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
  serving ? serve(endpoint, address) : measure(endpoint, address, std::stoul(words[3]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-tcp: %s\n", error.what());
  return 1;
}
