#pragma once

#include <filesystem>

#include "vcl-wire/protocol/messages.hpp"

namespace vcl::daemon {

/// Successful builds, a file for each, shared by all of a node's workers. The least recently used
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

  static BuildCache of_settings();

  /// Nothing for a build that may come out differently next time.
  [[nodiscard]] std::optional<std::string> key_for(Build request, std::string_view device) const;

  [[nodiscard]] std::optional<Entry> find(const std::string& key) const;
  void store(const std::string& key, const Entry& entry) const;

 private:
  void trim() const;

  std::filesystem::path folder_;
  std::uint64_t capacity_;
};

}  // namespace vcl::daemon
