#pragma once

#include "common/file_cache.hpp"
#include "vcl-wire/protocol/messages.hpp"

namespace vcl::daemon {

/// Successful builds, shared by the workers of one key.
class BuildCache {
 public:
  struct Entry {
    Built built;
    std::string binary;  ///< may be empty
  };

  BuildCache(std::filesystem::path folder, std::uint64_t capacity)
      : files_(std::move(folder), ".vclbuild", capacity) {}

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
  FileCache files_;
};

}  // namespace vcl::daemon
