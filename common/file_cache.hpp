#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace vcl {

/// Values by key, a file for each, which processes can share. The least recently used go when it is
/// full. A file that is damaged counts as missing, and a folder that cannot be written as no cache.
class FileCache {
 public:
  /// Only files whose names end in `suffix` are ever removed, whatever else the folder holds.
  FileCache(std::filesystem::path folder, std::string suffix, std::uint64_t capacity)
      : folder_(std::move(folder)), suffix_(std::move(suffix)), capacity_(capacity) {}

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  /// Returns false if the folder cannot be written.
  bool store(std::string_view key, std::string_view value) const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] bool is_off() const { return capacity_ == 0; }

 private:
  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::string suffix_;
  std::uint64_t capacity_;
};

}  // namespace vcl
