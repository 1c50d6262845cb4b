// DNS-SD, through Avahi's own commands. They run as child processes, so that neither a program nor
// a listener loads D-Bus. An announcement is only a hint: anybody on the network can make one.
#pragma once

#include <chrono>
#include <memory>
#include <string_view>
#include <vector>

#include "common/process/child.hpp"
#include "vcl-wire/config/endpoint.hpp"

namespace vcl {

inline constexpr std::size_t most_announcements = 512;

/// Announces this host's name and where it listens, for as long as the child lives.
std::unique_ptr<process::Child> announce_node(const Endpoint& bound);

/// The addresses that are announced, as far as they are heard of within `deadline`. Throws
/// ConfigError if Avahi cannot be asked.
std::vector<Endpoint> announced_addresses(std::chrono::milliseconds deadline);

/// Reads what `avahi-browse --parsable --resolve` prints. The result is in the order of the
/// services' names, and has first each one's address that other nodes are most likely to reach.
std::vector<Endpoint> parse_announcements(std::string_view output);

}  // namespace vcl
