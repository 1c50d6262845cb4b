// A file is named by the 128-bit XXH3 hash of its key. It holds the 64-bit hash of its value, and
// then the value.
#include "common/file_cache.hpp"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "common/descriptor.hpp"
#include "common/files.hpp"

namespace vcl {

namespace fs = std::filesystem;

fs::path FileCache::path_of(std::string_view key) const {
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  return folder_ / fmt::format("{:016x}{:016x}{}", hash.high64, hash.low64, suffix_);
}

std::optional<std::string> FileCache::find(std::string_view key) const {
  const fs::path path = path_of(key);
  std::error_code failed;
  const std::uint64_t size = fs::file_size(path, failed);
  XXH64_hash_t hash = 0;
  if (failed || size < sizeof hash || size > capacity_) return std::nullopt;

  std::string value(size - sizeof hash, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&hash), sizeof hash).read(value.data(), std::ssize(value));
  if (!file || hash != XXH3_64bits(value.data(), value.size())) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), failed);
  return value;
}

bool FileCache::store(std::string_view key, std::string_view value) const {
  const XXH64_hash_t hash = XXH3_64bits(value.data(), value.size());
  if (sizeof hash + value.size() > capacity_) return true;

  std::error_code failed;
  if (fs::create_directories(folder_, failed)) {
    fs::permissions(folder_, fs::perms::owner_all, failed);
  }
  const bool is_stored = replace_file(path_of(key), std::string(bytes_of(hash)).append(value));
  trim();
  return is_stored;
}

void FileCache::trim() const {
  struct File {
    fs::file_time_type used;
    std::uint64_t size;
    fs::path path;
  };
  constexpr std::uint64_t block = 4096;  // what a file takes at the least
  std::vector<File> files;
  std::error_code failed;
  for (fs::directory_iterator next(folder_, failed), end; next != end; next.increment(failed)) {
    const std::uint64_t size = next->file_size(failed);
    if (failed || !next->path().native().ends_with(suffix_)) continue;
    files.push_back({next->last_write_time(failed), std::max(size, block), next->path()});
  }
  std::ranges::sort(files, std::greater(), &File::used);
  for (std::uint64_t total = 0; const File& file : files) {
    total += file.size;
    if (total > capacity_) fs::remove(file.path, failed);
  }
}

}  // namespace vcl
