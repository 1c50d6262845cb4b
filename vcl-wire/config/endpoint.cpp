#include "vcl-wire/config/endpoint.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "common/error.hpp"
#include "common/text.hpp"

namespace vcl {
namespace {

bool is_address(int family, std::string_view host) {
  in6_addr address{};
  return host.find('\0') == std::string_view::npos &&
         ::inet_pton(family, std::string(host).c_str(), &address) == 1;
}

bool is_name(std::string_view host) {
  constexpr std::size_t longest = 253;
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  return !host.empty() && host.size() <= longest &&
         text::lower(host).find_first_not_of(allowed) == std::string::npos;
}

/// A link-local address may name its interface after a '%'.
bool is_ipv6(std::string_view host) {
  const std::size_t zone = host.find('%');
  return is_address(AF_INET6, host.substr(0, zone)) &&
         (zone == std::string_view::npos || is_name(host.substr(zone + 1)));
}

}  // namespace

Endpoint parse_endpoint(std::string_view text) {
  const std::string_view whole = text::trim(text);
  const auto bad = [&](std::string_view cause) {
    return ConfigError(fmt::format("{} is not HOST or HOST:PORT: {}", text::quote(whole), cause));
  };
  if (whole.find("://") != std::string_view::npos) throw bad("leave out the part up to '://'");

  std::string_view host = whole;
  std::string_view rest;
  if (whole.starts_with('[')) {
    const std::size_t close = whole.find(']');
    if (close == std::string_view::npos) throw bad("the ']' is missing");
    host = whole.substr(1, close - 1);
    rest = whole.substr(close + 1);
    if (!is_ipv6(host)) throw bad("the brackets do not hold an IPv6 address");
  } else if (!is_ipv6(whole)) {
    if (std::ranges::count(whole, ':') > 1) throw bad("write an IPv6 address as [ADDRESS]:PORT");
    host = whole.substr(0, whole.find(':'));
    rest = whole.substr(host.size());
    if (host.empty()) throw bad("the host is missing");
    if (!is_name(host)) throw bad("a host name has only letters, digits, '-', '_' and '.'");
    if (host.starts_with('-')) throw bad("a host name does not start with '-'");
    // The resolver would take "7433" or "10.1" as addresses, which nobody means by them.
    const bool numeric = host.find_first_not_of("0123456789.") == std::string_view::npos;
    if (numeric && !is_address(AF_INET, host)) throw bad("the host is not an IPv4 address");
  }
  if (rest.empty()) return {std::string(host), default_port};

  const auto port = rest.starts_with(':') ? text::to_unsigned(rest.substr(1)) : std::nullopt;
  if (!port || *port > UINT16_MAX) throw bad("the port is not a number up to 65535");
  return {std::string(host), static_cast<std::uint16_t>(*port)};
}

std::string to_string(const Endpoint& endpoint) {
  const bool ipv6 = endpoint.host.find(':') != std::string::npos;
  return (ipv6 ? "[" + endpoint.host + "]" : endpoint.host) + ":" + std::to_string(endpoint.port);
}

std::string to_string(const std::vector<Endpoint>& nodes) {
  return text::join(nodes, ",", [](const Endpoint& node) { return to_string(node); });
}

}  // namespace vcl
