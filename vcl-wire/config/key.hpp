// The cluster's shared secret, and its file: one line, "vcl-key 1" and 64 hexadecimal digits.
// What fails here throws ConfigError.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vcl {

struct Key {
  std::array<std::uint8_t, 32> bytes{};

  /// Not in constant time: never use it on something that a peer sent.
  friend bool operator==(const Key&, const Key&) = default;
};

Key random_key();

/// 64 digits, in lower case.
std::string to_hex(const Key& key);

/// Nothing unless `digits` is 64 hexadecimal digits.
std::optional<Key> key_from_hex(std::string_view digits);

std::string key_file_text(const Key& key);

/// Writes a new key with mode 0600, making missing folders. The file appears whole or not at all,
/// and nothing is ever overwritten.
Key create_key_file(const std::string& path);

/// Refuses a file that other users may read or write.
Key load_key_file(const std::string& path);

/// For a daemon's first start. Processes that race here all get the same key.
Key load_or_create_key_file(const std::string& path);

/// "key" in the user's config folder; /etc/vcl/key for a user with no home.
std::string default_key_file();

}  // namespace vcl
