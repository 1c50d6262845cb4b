#include "vcl-wire/auth/local_socket.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "common/descriptor.hpp"
#include "vcl-wire/auth/derived_keys.hpp"

namespace vcl {
namespace {

std::string first_digits(const Key& key) { return to_hex(key).substr(0, 24); }

/// How the names made here begin. Nothing if the system does not say where this is.
std::optional<std::string> local_socket_prefix() {
  std::array<char, 36> boot{};
  struct stat network{};
  const Descriptor file(::open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  if (::read(file.get(), boot.data(), boot.size()) != std::ssize(boot) ||
      ::stat("/proc/thread-self/ns/net", &network) != 0) {
    return std::nullopt;
  }
  const std::string place = fmt::format("{} {}", bytes_of(boot), network.st_ino);
  return fmt::format("vcld-{}-", first_digits(derive_key({}, place)));
}

}  // namespace

std::string fresh_local_socket() {
  return local_socket_prefix().value_or("vcld-") + first_digits(random_key());
}

bool is_local_socket_here(std::string_view name) {
  const auto prefix = local_socket_prefix();
  return prefix && name.starts_with(*prefix);
}

}  // namespace vcl
