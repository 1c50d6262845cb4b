#include "vcl-wire/config/keyring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"

namespace vcl {
namespace {

constexpr std::string_view key_suffix = ".key";

std::string key_folder_of(const std::string& main_file) { return main_file + ".d"; }

/// The names of the key files in `folder`, which need not exist.
std::set<std::string> key_names_in(const std::string& folder, std::vector<std::string>& problems) {
  namespace fs = std::filesystem;
  std::set<std::string> names;
  try {
    const fs::file_status status = fs::status(folder);
    if (!fs::exists(status)) return names;
    if ((status.permissions() & (fs::perms::group_write | fs::perms::others_write)) !=
        fs::perms::none) {
      throw ConfigError(fmt::format("other users can add keys to {}; run: chmod 700 {}", folder,
                                    text::shell_word(folder)));
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path& path = entry.path();
      if (path.filename().native().starts_with('.')) continue;
      if (path.extension() == key_suffix) {
        names.insert(path.stem());
      } else {
        problems.push_back(
            fmt::format("{} is ignored: its name does not end in {}", path.native(), key_suffix));
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw ConfigError(fmt::format("cannot read {}: {}", folder, error.code().message()));
  }
  if (names.size() > max_named_keys) {
    throw ConfigError(fmt::format("{} holds more than {} keys", folder, max_named_keys));
  }
  return names;
}

/// Reading a pipe would stop the daemon until somebody wrote to it.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

bool is_gone(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::symlink_status(path, ignored).type() ==
         std::filesystem::file_type::not_found;
}

}  // namespace

std::string named_key_file(const std::string& main_file, std::string_view name) {
  constexpr std::size_t longest = 64;
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_-.@";
  if (name.empty() || name.size() > longest || name.starts_with('.') || name.starts_with('-') ||
      text::lower(name).find_first_not_of(allowed) != std::string::npos) {
    throw ConfigError(fmt::format(
        "{} cannot name a key: use up to {} letters, digits and '_-.@', and no '.' or '-' first",
        text::quote(name), longest));
  }
  if (name == main_key_name) {
    throw ConfigError(fmt::format("{} is the name of the key in {}", text::quote(name), main_file));
  }
  return fmt::format("{}/{}{}", key_folder_of(main_file), name, key_suffix);
}

Keyring::Keyring(std::string main_file, const Key& main)
    : main_file_(std::move(main_file)), keys_{{std::string(main_key_name), main}} {}

std::vector<std::string> Keyring::reread() {
  std::vector<std::string> problems;
  const std::vector<NamedKey> before = keys_;
  try {
    if (!is_stream(main_file_)) keys_.front().key = load_key_file(main_file_);
  } catch (const ConfigError& error) {
    problems.push_back(fmt::format("{} (the key that it had is kept)", error.what()));
  }

  std::set<std::string> names;
  try {
    names = key_names_in(key_folder_of(main_file_), problems);
  } catch (const ConfigError& error) {
    problems.push_back(fmt::format("{} (no key is taken from it)", error.what()));
    std::erase_if(keys_, [this](const NamedKey& known) {
      return known.name != main_key_name && is_gone(named_key_file(main_file_, known.name));
    });
    return problems;
  }

  keys_.resize(1);
  for (const std::string& name : names) {
    try {
      const std::string path = named_key_file(main_file_, name);
      if (is_stream(path)) throw ConfigError(path + " is not a file");
      const Key key = load_key_file(path);
      const auto twin = std::ranges::find(keys_, key, &NamedKey::key);
      if (twin != keys_.end()) {
        throw ConfigError(fmt::format("{} holds the same key as {}, so neither could be withdrawn",
                                      path, text::quote(twin->name)));
      }
      keys_.push_back({name, key});
    } catch (const ConfigError& error) {
      const auto old = std::ranges::find(before.begin() + 1, before.end(), name, &NamedKey::name);
      const bool kept = old != before.end() && !holds(old->key);
      if (kept) keys_.push_back(*old);
      problems.push_back(
          fmt::format("{} ({})", error.what(), kept ? "the key that it had is kept" : "left out"));
    }
  }
  return problems;
}

bool Keyring::holds(const Key& key) const {
  return std::ranges::find(keys_, key, &NamedKey::key) != keys_.end();
}

std::vector<std::string> Keyring::paths() const {
  std::error_code ignored;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  const std::filesystem::path folder = resolved(key_folder_of(main_file_));
  std::vector<std::string> paths{resolved(main_file_), folder};
  for (const NamedKey& named : keys_) {
    if (named.name == main_key_name) continue;
    const std::filesystem::path file = resolved(named_key_file(main_file_, named.name));
    if (file.parent_path() != folder) paths.push_back(file);
  }
  std::erase(paths, "");
  return paths;
}

}  // namespace vcl
