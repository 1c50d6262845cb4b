#include "vcl-wire/config/key.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-wire/config/log.hpp"

namespace vcl {
namespace {

constexpr std::string_view key_tag = "vcl-key";
constexpr std::string_view key_version = "1";
constexpr std::size_t key_file_limit = 4096;

/// Messages never quote the file, which may hold most of a secret.
Key decode_key(std::string_view content, const std::string& path) {
  const auto bad = [&](std::string_view cause) {
    return ConfigError(fmt::format("key file {} {}", path, cause));
  };
  const auto words = text::split(content, " \t\n");
  if (words.size() < 2 || words[0] != key_tag || !text::to_unsigned(words[1])) {
    throw bad("holds no VCL key; 'vcl keygen FILE' makes one");
  }
  if (words[1] != key_version) {
    throw bad(fmt::format("has version {}, and this VCL reads version {}", words[1], key_version));
  }
  const auto key = key_from_hex(words.size() == 3 ? words[2] : std::string_view());
  if (!key) throw bad("is damaged: it does not end in 64 hexadecimal digits; copy it again");
  return *key;
}

std::optional<Key> load_key_if_there(const std::string& path) {
  const auto file = read_small_file(path, key_file_limit);
  if (!file) return std::nullopt;
  const Key key = decode_key(file->text, path);
  if ((file->mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw ConfigError(fmt::format("key file {} is open to other users; run: chmod 600 {}", path,
                                  text::shell_word(path)));
  }
  return key;
}

/// Returns 0 or an errno value. The key is written under another name first, so that no reader
/// sees half of it.
int publish_key(const Key& key, const std::string& path) {
  for (auto slash = path.find('/', 1); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    if (::mkdir(path.substr(0, slash).c_str(), S_IRWXU) != 0 && errno != EEXIST) return errno;
  }
  std::string draft = path + ".XXXXXX";
  const int fd = ::mkostemp(draft.data(), O_CLOEXEC);
  if (fd < 0) return errno;

  const std::string line = key_file_text(key);
  errno = ENOSPC;  // a short write sets none
  // Some file systems have no hard links, and others no exclusive rename.
  const bool published =
      ::fchmod(fd, S_IRUSR | S_IWUSR) == 0 &&
      ::write(fd, line.data(), line.size()) == std::ssize(line) && ::fsync(fd) == 0 &&
      (::link(draft.c_str(), path.c_str()) == 0 ||
       (errno != EEXIST &&
        ::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0));
  const int error = published ? 0 : errno;
  ::close(fd);
  ::unlink(draft.c_str());
  return error;
}

std::optional<Key> create_key_if_absent(const std::string& path) {
  const Key key = random_key();
  const int error = publish_key(key, path);
  if (error == 0) return key;
  if (error == EEXIST) return std::nullopt;
  throw ConfigError(fmt::format("cannot create key file {}: {}", path, error_text(error)));
}

}  // namespace

Key random_key() {
  Key key;
  if (::getentropy(key.bytes.data(), key.bytes.size()) != 0) {
    throw ConfigError("the system gave no random bytes for a key: " + error_text(errno));
  }
  return key;
}

std::string to_hex(const Key& key) { return fmt::format("{:02x}", fmt::join(key.bytes, "")); }

std::optional<Key> key_from_hex(std::string_view digits) {
  Key key;
  if (digits.size() != 2 * key.bytes.size()) return std::nullopt;
  for (std::size_t i = 0; i < key.bytes.size(); ++i) {
    const char* pair = &digits[2 * i];
    if (std::from_chars(pair, pair + 2, key.bytes[i], 16).ptr != pair + 2) return std::nullopt;
  }
  return key;
}

std::string key_file_text(const Key& key) {
  return fmt::format("{} {} {}\n", key_tag, key_version, to_hex(key));
}

Key create_key_file(const std::string& path) {
  if (const auto key = create_key_if_absent(path)) return *key;
  throw ConfigError(fmt::format("{} already exists, and is left as it is", path));
}

Key load_key_file(const std::string& path) {
  if (const auto key = load_key_if_there(path)) return *key;
  throw ConfigError(
      fmt::format("key file {} does not exist; copy the nodes' key there, or set key_file", path));
}

Key load_or_create_key_file(const std::string& path) {
  if (const auto key = load_key_if_there(path)) return *key;
  if (const auto key = create_key_if_absent(path)) {
    log::info("made a new key in {}", path);
    return *key;
  }
  return load_key_file(path);
}

std::string default_key_file() {
  const std::string folder = user_config_folder();
  return (folder.empty() ? "/etc/vcl" : folder) + "/key";
}

}  // namespace vcl
