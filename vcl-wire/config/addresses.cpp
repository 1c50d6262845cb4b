#include "vcl-wire/config/addresses.hpp"

#include <netdb.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>

namespace vcl {
namespace {

using AddressInfo = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

AddressInfo address_info(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const bool known = ::getaddrinfo(host.c_str(), nullptr, &hints, &found) == 0;
  return {known ? found : nullptr, &::freeaddrinfo};
}

/// Debian gives a host's own name a loopback address beside its real one.
enum class AddressKind : std::uint8_t { ipv4, ipv6, ipv4_loopback, ipv6_loopback };

AddressKind kind_of(const std::string& address) {
  if (address.starts_with("127.")) return AddressKind::ipv4_loopback;
  if (address == "::1") return AddressKind::ipv6_loopback;
  return address.find(':') == std::string::npos ? AddressKind::ipv4 : AddressKind::ipv6;
}

}  // namespace

bool is_numeric_address(const std::string& host) {
  return address_info(host, AI_NUMERICHOST) != nullptr;
}

std::vector<std::string> addresses_of(const std::string& host) {
  const AddressInfo found = address_info(host, 0);
  std::map<AddressKind, std::map<std::string, std::string>> by_kind;  // then by their bytes
  for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> digits{};
    ::getnameinfo(entry->ai_addr, entry->ai_addrlen, digits.data(), digits.size(), nullptr, 0,
                  NI_NUMERICHOST);
    const std::string bytes(reinterpret_cast<const char*>(entry->ai_addr), entry->ai_addrlen);
    by_kind[kind_of(digits.data())].emplace(bytes, digits.data());
  }
  std::vector<std::string> addresses;
  if (by_kind.empty()) return addresses;
  for (const auto& entry : by_kind.begin()->second) addresses.push_back(entry.second);
  return addresses;
}

}  // namespace vcl
