// Plain blocking TCP, for tests that play one end of a connection.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/descriptor.hpp"
#include "vcl-wire/config/endpoint.hpp"

namespace vcl::test {

/// A socket that holds a port of 127.0.0.1 (0: any free one) and refuses connections to it.
Descriptor bind_loopback(std::uint16_t port = 0);
Descriptor listen_on_loopback(std::uint16_t port = 0);
Endpoint endpoint_of(const Descriptor& socket);

/// Holds -1 if the connection is refused. The host must be numeric.
Descriptor dial(const Endpoint& endpoint);

/// These two throw when their patience runs out.
Descriptor accept_from(const Descriptor& listener);
std::string receive(const Descriptor& socket, std::size_t size);  ///< fewer bytes if it closes

void send_all(const Descriptor& socket, std::string_view bytes);

}  // namespace vcl::test
