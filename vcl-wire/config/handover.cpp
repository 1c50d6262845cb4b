#include "vcl-wire/config/handover.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"

namespace vcl {
namespace {

constexpr std::string_view handover_tag{"vcl-handover 1\0", 15};

[[noreturn]] void refuse_handover() {
  throw ConfigError("the handover is not that of this version's 'vcl run'; install the same VCL");
}

std::uint64_t handover_number(std::string_view digits, std::uint64_t most) {
  const auto number = text::to_unsigned(digits);
  if (!number || *number > most) refuse_handover();
  return *number;
}

/// Unknown fields are passed over, so that a later version may add some.
void read_handover_field(std::string_view name, std::string_view value, Handover& handover) {
  if (name == "key") {
    const auto key = key_from_hex(value);
    if (!key) refuse_handover();
    handover.key = *key;
  } else if (name == "port") {
    handover.port = static_cast<std::uint16_t>(handover_number(value, UINT16_MAX));
  } else if (name == "missed-beats") {
    handover.missed_heartbeats = static_cast<std::uint32_t>(handover_number(value, UINT32_MAX));
  } else if (name == "gpus-from-slurm") {
    handover.gpus_from_slurm = handover_number(value, 1) == 1;
  } else if (name == "variable") {
    const std::size_t equals = value.find('=');
    if (equals == 0 || equals == std::string_view::npos) refuse_handover();
    handover.variables[std::string(value.substr(0, equals))] = value.substr(equals + 1);
  }
}

}  // namespace

std::string handover_bytes(const Handover& handover) {
  std::string bytes(handover_tag);
  const auto add = [&](std::string_view name, const auto& value) {
    bytes.append(fmt::format("{} {}", name, value)).push_back('\0');
  };
  add("key", to_hex(handover.key));
  add("port", handover.port);
  add("missed-beats", handover.missed_heartbeats);
  add("gpus-from-slurm", handover.gpus_from_slurm ? 1 : 0);
  for (const auto& [name, value] : handover.variables) add("variable", name + "=" + value);
  if (bytes.size() >= handover_limit) {
    throw ConfigError(fmt::format("the daemons' variables are over {} bytes long", handover_limit));
  }
  return bytes + '\0';
}

std::optional<Handover> parse_handover(std::string_view bytes) {
  if (!handover_tag.starts_with(bytes.substr(0, handover_tag.size()))) refuse_handover();
  const std::size_t end = bytes.substr(0, handover_limit).find(std::string_view("\0\0", 2));
  if (end == std::string_view::npos) {
    if (bytes.size() >= handover_limit) refuse_handover();
    return std::nullopt;
  }
  Handover handover;
  for (std::size_t start = handover_tag.size(); start < end;) {
    const std::string_view field = bytes.substr(start, bytes.find('\0', start) - start);
    const std::size_t space = field.find(' ');
    if (space == std::string_view::npos) refuse_handover();
    read_handover_field(field.substr(0, space), field.substr(space + 1), handover);
    start += field.size() + 1;
  }
  if (handover.key == Key{}) refuse_handover();
  return handover;
}

std::string key_file_in_memory(const Key& key) {
  const std::string line = key_file_text(key);
  const int made = ::memfd_create("vcl-key", MFD_CLOEXEC);
  // Off the standard streams' numbers, which are free if our caller closed those.
  const int fd = made < 0 ? made : ::fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (fd < 0 || ::fchmod(fd, S_IRUSR | S_IWUSR) != 0 ||
      ::write(fd, line.data(), line.size()) != std::ssize(line)) {
    throw ConfigError("cannot hold a key in memory: " + error_text(errno));
  }
  ::close(made);
  return std::filesystem::canonical("/proc/self/fd") / std::to_string(fd);
}

}  // namespace vcl
