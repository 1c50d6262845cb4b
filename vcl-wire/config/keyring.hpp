// A daemon's keys: the main one in its key file FILE, and users' in FILE.d/NAME.key. Each is an
// ordinary key file, so a user's is handed over by copying it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "vcl-wire/config/key.hpp"

namespace vcl {

/// The name of the key in the key file itself, which is the administrator's.
inline constexpr std::string_view main_key_name = "main";

/// A daemon tries every key on every caller.
inline constexpr std::size_t max_named_keys = 1024;

struct NamedKey {
  std::string name;
  Key key;
};

/// Where the key of that name is kept. Throws ConfigError if `name` is not fit for a key.
std::string named_key_file(const std::string& main_file, std::string_view name);

class Keyring {
 public:
  /// `main` is what `main_file` holds. The named keys come with the first `reread`.
  Keyring(std::string main_file, const Key& main);

  /// Reads all the files again, and returns a line for each that is bad. Such a file keeps the key
  /// that it had, and does not hold up the others: only removing or replacing one withdraws a key.
  std::vector<std::string> reread();

  /// The main one, then the others by name.
  [[nodiscard]] const std::vector<NamedKey>& keys() const { return keys_; }
  [[nodiscard]] bool holds(const Key& key) const;

  /// The files and folders that hold the keys, with links resolved.
  [[nodiscard]] std::vector<std::string> paths() const;

 private:
  std::string main_file_;
  std::vector<NamedKey> keys_;
};

}  // namespace vcl
