#include "vcl-icd/source/mirror.hpp"

#include <algorithm>

namespace vcl::source {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view forwarding_prefix = "vcl_search";

std::string mirrored(const fs::path& absolute) {
  return std::string(mirror_prefix) + (absolute == "/" ? "" : absolute.native());
}

bool is_plain(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("/_-.+").find(c) != std::string_view::npos;
}

/// How many folders above its start a name reaches.
std::size_t climb_of(const Hit& hit) {
  const fs::path normal = hit.name.lexically_normal();
  return static_cast<std::size_t>(std::count(normal.begin(), normal.end(), ".."));
}

/// Clang's account of how it came to a file, where that passes through a forwarder. Nothing but
/// forwarders stands outside the mirror's tree, and each has only one line.
bool mentions_forwarder(std::string_view line) {
  constexpr std::string_view lead = "In file included from ";
  if (!line.starts_with(lead) || line.find(mirror_prefix) != std::string_view::npos) return false;
  line.remove_prefix(lead.size());
  return line.ends_with(":1:\n") && (line.starts_with("./") || line.starts_with(forwarding_prefix));
}

}  // namespace

void Mirror::add_header(const fs::path& header, std::string text) {
  files_.emplace(mirrored(header), std::move(text));
}

void Mirror::link(const fs::path& folder, const Hit& hit) { forward(mirrored(folder), hit); }

std::string Mirror::add_search_folder(const fs::path& folder, const std::vector<Hit>& hits) {
  if (!std::ranges::all_of(folder.native(), is_plain)) return add_forwarding_folder(hits);
  for (const Hit& hit : hits) link(folder, hit);
  return mirrored(folder);
}

std::string Mirror::add_working_folder(const std::vector<Hit>& hits) {
  std::vector<Hit> climbing;
  for (const Hit& hit : hits) {
    if (climb_of(hit) == 0) {
      forward({}, hit);
    } else {
      climbing.push_back(hit);
    }
  }
  return climbing.empty() ? "" : add_forwarding_folder(climbing);
}

std::string Mirror::add_forwarding_folder(const std::vector<Hit>& hits) {
  std::size_t depth = 0;
  for (const Hit& hit : hits) depth = std::max(depth, climb_of(hit));
  std::string folder = std::string(forwarding_prefix) + std::to_string(forwarding_folders_++);
  for (; depth > 0; --depth) folder += "/vcl_below";
  for (const Hit& hit : hits) forward(folder, hit);
  return folder;
}

void Mirror::forward(fs::path from, const Hit& hit) {
  for (const fs::path& part : hit.name.relative_path()) {
    if (part == "..") {
      if (from.empty()) return;                // it climbs above the client's root
      files_.emplace(from / ".vcl_keep", "");  // "a/.." leads nowhere unless "a" exists
      from = from.parent_path();
    } else if (part != ".") {
      from /= part;
    }
  }
  files_.emplace(from,
                 "#include \"" + mirrored(hit.header) + "\"\n");  // not over the header itself
}

std::vector<File> Mirror::files() && {
  std::vector<File> files;
  files.reserve(files_.size());
  for (auto& [name, text] : files_) files.push_back({name, std::move(text)});
  return files;
}

std::string restore_log(std::string_view log) {
  const std::string marker = std::string(mirror_prefix) + "/";
  if (log.find(marker) == std::string_view::npos) return std::string(log);

  std::string restored;
  while (!log.empty()) {
    std::string_view line = log.substr(0, std::min(log.find('\n'), log.size() - 1) + 1);
    log.remove_prefix(line.size());
    if (mentions_forwarder(line)) continue;
    for (std::size_t at = 0; (at = line.find(marker)) != std::string_view::npos;) {
      // The compiler puts "./" in front, or the node's own folder.
      std::size_t start = at;
      while (start > 0 && line[at - 1] == '/' && is_plain(line[start - 1])) --start;
      restored += line.substr(0, start);
      line.remove_prefix(at + mirror_prefix.size());
    }
    restored += line;
  }
  return restored;
}

}  // namespace vcl::source
