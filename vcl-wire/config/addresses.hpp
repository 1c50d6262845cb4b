// Asking the name service what a host's name stands for.
#pragma once

#include <string>
#include <vector>

namespace vcl {

bool is_numeric_address(const std::string& host);

/// The IPv4 addresses of `host`, or if it has none its IPv6 ones, in numeric order. Loopback
/// addresses count only if there are no others. Blocks for as long as the name service likes.
std::vector<std::string> addresses_of(const std::string& host);

}  // namespace vcl
