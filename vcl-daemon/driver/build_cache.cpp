#include "vcl-daemon/driver/build_cache.hpp"

#include <fmt/core.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>

#include "common/files.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/io/descriptor.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {
namespace {

namespace fs = std::filesystem;

struct EntryHeader {
  std::array<char, 8> magic{'V', 'C', 'L', 'B', 'U', 'I', 'L', 'D'};
  std::uint64_t version = 2;
  std::uint64_t facts_size = 0;
  std::uint64_t hash = 0;

  friend bool operator==(const EntryHeader&, const EntryHeader&) = default;
};

/// Only files that are named so are ever removed, whatever else the folder holds.
constexpr std::string_view entry_suffix = ".vclbuild";

bool depends_on_the_moment(std::string_view text) {
  return std::ranges::any_of(std::array{"__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include"},
                             [&](const char* name) { return text.find(name) != text.npos; });
}

/// PoCL's binaries differ within so many bytes.
constexpr std::size_t binary_head = 64;

std::string entry_name(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}{}", hash.high64, hash.low64, entry_suffix);
}

}  // namespace

void BuildCache::remember_binary(const std::string& binary) const {
  store(entry_name(binary.substr(0, binary_head)), {.binary = binary});
}

bool BuildCache::is_cut_short(std::string_view binary) const {
  if (binary.size() < binary_head) return true;
  const std::optional<Entry> known = find(entry_name(binary.substr(0, binary_head)));
  return known && known->binary.size() > binary.size() && known->binary.starts_with(binary);
}

std::optional<std::string> BuildCache::key_for(Build request, std::string_view device) const {
  const bool is_text = request.input == Build::Input::source || request.input == Build::Input::il;
  if (capacity_ == 0 || request.stage != Build::Stage::build || !is_text || !request.complete) {
    return std::nullopt;
  }
  request.program = {};
  request.device = {};
  const std::string all = encode(request).append(device);
  if (depends_on_the_moment(all)) return std::nullopt;
  return entry_name(all);
}

std::optional<BuildCache::Entry> BuildCache::find(const std::string& key) const {
  const fs::path path = folder_ / key;
  std::error_code failed;
  const std::uint64_t size = fs::file_size(path, failed);
  EntryHeader header;
  if (failed || size < sizeof header || size > capacity_) return std::nullopt;

  std::string body(size - sizeof header, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&header), sizeof header).read(body.data(), std::ssize(body));
  const EntryHeader expected{.facts_size = std::min(header.facts_size, body.size()),
                             .hash = XXH3_64bits(body.data(), body.size())};
  if (!file || header != expected) return std::nullopt;

  fs::last_write_time(path, fs::file_time_type::clock::now(), failed);
  try {
    return Entry{decode<Built>(std::string_view(body).substr(0, header.facts_size)),
                 body.substr(header.facts_size)};
  } catch (const ProtocolError&) {
    return std::nullopt;
  }
}

void BuildCache::store(const std::string& key, const Entry& entry) const {
  std::string body = encode(entry.built);
  EntryHeader header{.facts_size = body.size()};
  body += entry.binary;
  header.hash = XXH3_64bits(body.data(), body.size());
  if (sizeof header + body.size() > capacity_) return;

  std::error_code failed;
  if (fs::create_directories(folder_, failed))
    fs::permissions(folder_, fs::perms::owner_all, failed);
  if (!replace_file(folder_ / key, std::string(bytes_of(header)) + body)) {
    log::info("cannot write to the build cache in {}", folder_.string());
  }
  trim();
}

void BuildCache::trim() const {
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
    if (failed || !next->path().native().ends_with(entry_suffix)) continue;
    files.push_back({next->last_write_time(failed), std::max(size, block), next->path()});
  }
  std::ranges::sort(files, std::greater(), &File::used);
  for (std::uint64_t total = 0; const File& file : files) {
    total += file.size;
    if (total > capacity_) fs::remove(file.path, failed);
  }
}

}  // namespace vcl::daemon
