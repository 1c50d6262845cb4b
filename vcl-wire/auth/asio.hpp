// Boost.Asio, which is slow to compile: only dial.cpp and acceptor.cpp include this.
#pragma once

#include <sys/socket.h>

#include <utility>  // Boost 1.81's awaitable.hpp uses std::exchange without it

// clang-format off
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
// clang-format on

#include "common/descriptor.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/config/endpoint.hpp"

namespace vcl {

namespace asio = boost::asio;
using AnyProtocol = asio::generic::stream_protocol;
using AnyAddress = AnyProtocol::endpoint;
using AnySocket = AnyProtocol::socket;

inline AnyAddress abstract_address(const std::string& name) {
  return asio::local::stream_protocol::endpoint('\0' + name);
}

/// Asio's own `open` would let the descriptor pass to programs that this process executes.
template <class Socket>
void open_socket(Socket& socket, const AnyAddress& address) {
  const int descriptor = ::socket(address.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) throw boost::system::system_error(errno, boost::system::system_category());
  socket.assign(address.protocol(), descriptor);
}

/// May block for as long as the name service likes.
inline std::vector<AnyAddress> resolve(const Endpoint& endpoint) {
  asio::io_context io;
  std::vector<AnyAddress> addresses;
  for (const auto& entry :
       asio::ip::tcp::resolver(io).resolve(endpoint.host, std::to_string(endpoint.port),
                                           asio::ip::resolver_base::numeric_service)) {
    addresses.emplace_back(entry.endpoint());
  }
  return addresses;
}

/// Reads the bytes of `value` from byte `skip` on.
template <class T>
auto read_into(AnySocket& socket, T& value, std::size_t skip = 0) {
  return asio::async_read(socket, asio::buffer(&value, sizeof value) + skip, asio::use_awaitable);
}

/// These two carry a sealed order or receipt, after its size.
inline asio::awaitable<void> write_sized(AnySocket& socket, std::string bytes) {
  bytes.insert(0, bytes_of(static_cast<std::uint32_t>(bytes.size())));
  co_await asio::async_write(socket, asio::buffer(bytes), asio::use_awaitable);
}

inline asio::awaitable<std::string> read_sized(AnySocket& socket, std::size_t most) {
  std::uint32_t size = 0;
  co_await read_into(socket, size);
  if (size > most) throw HandshakeError("its message is too long");
  std::string bytes(size, '\0');
  co_await asio::async_read(socket, asio::buffer(bytes), asio::use_awaitable);
  co_return bytes;
}

}  // namespace vcl
