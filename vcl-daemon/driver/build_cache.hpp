#pragma once

#include <filesystem>

#include "vcl-wire/protocol/messages.hpp"

namespace vcl::daemon {

/// Successful builds, a file for each, shared by the workers of one key. The least recently used
/// go when it is full. A file that is damaged or of another version counts as missing, and a folder
/// that cannot be written as no cache.
///
/// A file is "VCLBUILD", then its version, the size of the facts and an XXH3 hash of the rest, in
/// eight bytes each, then the facts and the driver's binary.
class BuildCache {
 public:
  struct Entry {
    Built built;
    std::string binary;  ///< may be empty
  };

  BuildCache(std::filesystem::path folder, std::uint64_t capacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  /// Nothing for a build that may come out differently next time.
  [[nodiscard]] std::optional<std::string> key_for(Build request, std::string_view device) const;

  [[nodiscard]] std::optional<Entry> find(const std::string& key) const;
  void store(const std::string& key, const Entry& entry) const;

  /// Keeps a binary that a program was given, so that a later copy of it can be checked.
  void remember_binary(const std::string& binary) const;
  /// Whether it is too short for any driver's, or a prefix of a cached one. PoCL aborts on
  /// such a binary.
  [[nodiscard]] bool is_cut_short(std::string_view binary) const;

 private:
  void trim() const;

  std::filesystem::path folder_;
  std::uint64_t capacity_;
};

}  // namespace vcl::daemon
