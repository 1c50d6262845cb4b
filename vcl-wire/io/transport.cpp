#include "vcl-wire/io/transport.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

#include "common/files.hpp"

namespace vcl {
namespace {

class TcpTransport final : public Transport {
 public:
  using Transport::Transport;
  Read read(std::span<const iovec> parts) override { return read_socket(parts); }
  Written write(std::span<const iovec> parts) override { return write_socket(parts); }
};

msghdr header_of(std::span<const iovec> parts) {
  msghdr header{};
  header.msg_iov = const_cast<iovec*>(parts.data());  // NOLINT(*-const-cast): only read
  header.msg_iovlen = parts.size();
  return header;
}

std::size_t total_size(std::span<const iovec> parts) {
  std::size_t size = 0;
  for (const iovec& part : parts) size += part.iov_len;
  return size;
}

/// The bytes that a socket call moved.
std::size_t bytes_moved(ssize_t result) {
  if (result >= 0) return static_cast<std::size_t>(result);
  if (errno == EAGAIN) return 0;
  throw Disconnected(error_text(errno), errno == ECONNRESET || errno == EPIPE);
}

void tune_tcp(int socket) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  // What the kernel has taken cannot be overtaken, so it gets little more than it can send.
  set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, 256 << 10);

  // A program stopped in a debugger sends no heartbeat, but its machine still answers these.
  constexpr int probes = 3;
  const auto timeout = duration_cast<std::chrono::seconds>(settings().node_timeout).count();
  const int pause = static_cast<int>(std::clamp<std::int64_t>(timeout / (probes + 1), 1, 3600));
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, pause);
  set(IPPROTO_TCP, TCP_KEEPINTVL, pause);
  set(IPPROTO_TCP, TCP_KEEPCNT, probes);
}

}  // namespace

Transport::Read Transport::read_socket(std::span<const iovec> parts) const {
  msghdr header = header_of(parts);
  const ssize_t result = uninterrupted([&] { return ::recvmsg(socket(), &header, MSG_DONTWAIT); });
  if (result == 0) throw Disconnected("the connection was closed", true);
  const std::size_t size = bytes_moved(result);
  return {size, size < total_size(parts)};
}

Transport::Written Transport::write_socket(std::span<const iovec> parts) const {
  if (parts.empty()) return {0, false};
  const msghdr header = header_of(parts);
  const std::size_t size = bytes_moved(
      uninterrupted([&] { return ::sendmsg(socket(), &header, MSG_DONTWAIT | MSG_NOSIGNAL); }));
  return {size, size < total_size(parts)};
}

std::unique_ptr<Transport> make_transport(TransportChoice kind, Side side, Descriptor socket,
                                          const Key& link_key) {
  if (kind == TransportChoice::shm) return make_shm_transport(side, std::move(socket));
  tune_tcp(socket.get());
  if (kind == TransportChoice::tcp) return std::make_unique<TcpTransport>(std::move(socket));
  return make_tls_transport(side, std::move(socket), link_key);
}

}  // namespace vcl
