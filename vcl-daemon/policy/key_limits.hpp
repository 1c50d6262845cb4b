// What each key may take of a node. docs/limits.md describes the file.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vcl-wire/config/keyring.hpp"

namespace vcl::daemon {

/// What has no value has no limit. The defaults are those of a user's key.
struct KeyLimits {
  std::string key;
  std::vector<std::string> devices{"all"};   ///< see `names_device`
  std::optional<std::uint32_t> max_devices;  ///< on which it has memory or a lease at once
  std::optional<std::uint64_t> memory;       ///< on each device, for all its programs together
  std::optional<std::uint32_t> programs;
  std::uint32_t max_weight = 1;
  std::optional<double> lease;           ///< seconds that one may last; 0: it may not lease
  std::optional<double> idle_lease = 5;  ///< seconds with no kernel, if others are waiting

  /// For a refusal: "the limit NAME of key 'KEY'".
  [[nodiscard]] std::string rule(std::string_view name) const;

  friend bool operator==(const KeyLimits&, const KeyLimits&) = default;
};

class LimitsFile {
 public:
  /// Without `must_exist`, a file that is missing sets no limit. It does not read yet.
  LimitsFile(std::string path, bool must_exist) : path_(std::move(path)), must_exist_(must_exist) {}

  /// Throws ConfigError, which names the file and the line, and then nothing has changed.
  void reread();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] KeyLimits of(const std::string& key) const;

  /// A line for each section that is for none of `keys`.
  [[nodiscard]] std::vector<std::string> stray_sections(std::span<const NamedKey> keys) const;

 private:
  struct Section {
    KeyLimits limits;
    std::string place;
  };

  std::string path_;
  bool must_exist_;
  KeyLimits of_users_;
  std::map<std::string, Section> sections_;  // by the key's name, in lower case
};

}  // namespace vcl::daemon
