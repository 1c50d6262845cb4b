#include "tests/support/socket.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>

#include "tests/support/wait.hpp"

namespace vcl::test {
namespace {

/// Accepted sockets inherit their listener's options.
Descriptor tcp_socket(int family) {
  Descriptor socket(checked(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const int on = 1;
  checked(::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
  checked(::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return socket;
}

void await_input(const Descriptor& socket) {
  pollfd entry{socket.get(), POLLIN, 0};
  if (checked(::poll(&entry, 1, static_cast<int>(patience.count())), "poll") == 0) {
    throw std::runtime_error("nothing arrived in time");
  }
}

}  // namespace

Descriptor bind_loopback(std::uint16_t port) {
  Descriptor socket = tcp_socket(AF_INET);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "bind");
  return socket;
}

Descriptor listen_on_loopback(std::uint16_t port) {
  Descriptor socket = bind_loopback(port);
  checked(::listen(socket.get(), SOMAXCONN), "listen");
  return socket;
}

Endpoint endpoint_of(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return {"127.0.0.1", ntohs(address.sin_port)};
}

Descriptor dial(const Endpoint& endpoint) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  const std::string port = std::to_string(endpoint.port);
  addrinfo* found = nullptr;
  if (::getaddrinfo(endpoint.host.c_str(), port.c_str(), &hints, &found) != 0) {
    throw std::invalid_argument(endpoint.host + " is not a numeric address");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, &::freeaddrinfo);
  Descriptor socket = tcp_socket(address->ai_family);
  if (::connect(socket.get(), address->ai_addr, address->ai_addrlen) != 0) return {};
  return socket;
}

Descriptor accept_from(const Descriptor& listener) {
  await_input(listener);
  return Descriptor(checked(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
}

std::string receive(const Descriptor& socket, std::size_t size) {
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    await_input(socket);
    const ssize_t count = ::read(socket.get(), &bytes[filled], size - filled);
    if (count <= 0) break;
    filled += static_cast<std::size_t>(count);
  }
  bytes.resize(filled);
  return bytes;
}

void send_all(const Descriptor& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    bytes.remove_prefix(static_cast<std::size_t>(checked(count, "send")));
  }
}

}  // namespace vcl::test
