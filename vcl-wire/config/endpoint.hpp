#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vcl {

inline constexpr std::uint16_t default_port = 7433;

/// Where a daemon listens.
struct Endpoint {
  std::string host;  ///< a name, or an IPv4 or IPv6 address without brackets
  std::uint16_t port = default_port;

  friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

/// Reads "HOST", "HOST:PORT", "[IPv6]", "[IPv6]:PORT" or a bare IPv6 address, and resolves nothing.
/// Port 0 passes, since a listener may ask for any port. Throws ConfigError.
Endpoint parse_endpoint(std::string_view text);

/// "HOST:PORT" or "[IPv6]:PORT".
std::string to_string(const Endpoint& endpoint);

/// A node list, as VCL_NODES takes it.
std::string to_string(const std::vector<Endpoint>& nodes);

}  // namespace vcl
