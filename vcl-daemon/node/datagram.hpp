// Whole messages over the SOCK_SEQPACKET pair between a listener and a worker. Nothing waits.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "vcl-wire/io/descriptor.hpp"

namespace vcl::daemon {

/// False if there is no room for it now, or the other end has gone.
inline bool send_datagram(const Descriptor& socket, std::string_view bytes) {
  return ::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

/// Nothing if none has come, and an empty one if the other end has gone.
inline std::optional<std::string> receive_datagram(const Descriptor& socket) {
  const ssize_t size = ::recv(socket.get(), nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC);
  // A reset is reported once, ahead of the datagrams that were sent before it.
  if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET)) return std::nullopt;
  std::string bytes(size < 0 ? 0 : static_cast<std::size_t>(size), '\0');
  if (::recv(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT) != size) bytes.clear();
  return bytes;
}

}  // namespace vcl::daemon
