#include "mgl/sched/speeds_file.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/file.h>

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <fstream>
#include <functional>
#include <thread>
#include <utility>

#include "common/files.hpp"
#include "common/text.hpp"
#include "mgl/core/failure.hpp"

namespace MGL::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view speeds_magic = "mgl-speeds";
constexpr int speeds_version = 1;
constexpr std::size_t most_file_bytes = 1 << 20;
constexpr std::size_t most_written_bytes = 1 << 18;
constexpr double least_figure = 1e-15;
constexpr double most_figure = 1e30;

/// Takes the text up to the next of `ends` off `text`, skipping any that it starts with.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  text.remove_prefix(std::min(text.find_first_not_of(ends), text.size()));
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view take_word(std::string_view& line) { return take_until(line, " \t"); }
std::string_view take_line(std::string_view& text) { return take_until(text, "\r\n"); }

bool take_number(std::string_view& line, auto& number, auto... base) {
  const std::string_view word = take_word(line);
  const char* const last = std::to_address(word.end());
  const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, number, base...);
  return error == std::errc() && end == last;
}

bool is_figure(double number) { return number >= least_figure && number <= most_figure; }

void parse_kernel(std::string_view line, SavedSpeeds& into) {
  std::pair<std::uint64_t, std::uint64_t> key;
  SavedSpeeds::Kernel kernel;
  if (!take_number(line, key.first, 16) || !take_number(line, key.second, 16) ||
      !take_number(line, kernel.time) || !take_number(line, kernel.variants, 16)) {
    return;
  }
  while (line.find_first_not_of(" \t") != std::string_view::npos) {
    double number = 0;
    if (!take_number(line, number) || !is_figure(number)) return;
    kernel.points.push_back(number);
  }
  if (!kernel.points.empty() && kernel.points.size() % 2 == 0) into.kernels[key] = kernel;
}

void parse_link(std::string_view line, SavedSpeeds& into) {
  std::uint64_t key = 0;
  SavedSpeeds::Link link;
  if (take_number(line, key, 16) && take_number(line, link.time) &&
      take_number(line, link.round_trip) && take_number(line, link.bytes_per_second) &&
      (link.round_trip == 0 || is_figure(link.round_trip)) &&
      (link.bytes_per_second == 0 || is_figure(link.bytes_per_second))) {
    into.links[key] = link;
  }
}

struct Contents {
  enum class Kind : std::uint8_t { ours, other_version, garbage, no_plain_file };

  Kind kind = Kind::ours;
  SavedSpeeds saved;
};

Contents contents_of(const fs::path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) return {};
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return {Contents::Kind::no_plain_file};
  std::string bytes(std::min<std::uintmax_t>(size, most_file_bytes), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file) return {Contents::Kind::no_plain_file};
  file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));

  std::string_view text(bytes.data(), static_cast<std::size_t>(file.gcount()));
  if (text.empty()) return {};
  text = vcl::text::without_bom(text);
  std::string_view header = take_line(text);
  int version = 0;
  if (take_word(header) != speeds_magic || !take_number(header, version)) {
    return {Contents::Kind::garbage};
  }
  if (version != speeds_version) return {Contents::Kind::other_version};
  return {Contents::Kind::ours, SavedSpeeds::parse(text)};
}

/// While the result lives, no other run merges into the folder's file. It gives up after 0.5 s, and
/// then the worst outcome is that one run's measurements are lost.
auto lock_folder(const fs::path& path) {
  std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  for (int tries = 0; tries < 100 && folder; ++tries) {
    if (::flock(::dirfd(folder.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return folder;
}

}  // namespace

std::uint64_t digest_of(std::initializer_list<std::string_view> words) {
  std::uint64_t digest = 0;
  for (const std::string_view word : words) digest = XXH64(word.data(), word.size(), digest);
  return digest;
}

SavedSpeeds SavedSpeeds::parse(std::string_view lines) {
  SavedSpeeds parsed;
  while (!lines.empty()) {
    std::string_view line = take_line(lines);
    if (lines.empty()) break;  // with no end, it may have been cut short
    const std::string_view type = take_word(line);
    if (type == "kernel") parse_kernel(line, parsed);
    if (type == "link") parse_link(line, parsed);
  }
  return parsed;
}

std::string SavedSpeeds::print() const {
  std::multimap<std::int64_t, std::string, std::greater<>> lines;
  for (const auto& [key, kernel] : kernels) {
    std::string line = fmt::format("kernel {:016x} {:016x} {} {:016x}", key.first, key.second,
                                   kernel.time, kernel.variants);
    for (const double number : kernel.points) line += fmt::format(" {:.6g}", number);
    lines.emplace(kernel.time, line + '\n');
  }
  for (const auto& [key, link] : links) {
    lines.emplace(link.time, fmt::format("link {:016x} {} {:.6g} {:.6g}\n", key, link.time,
                                         link.round_trip, link.bytes_per_second));
  }
  std::string text;
  for (const auto& [time, line] : lines) {
    if (text.size() + line.size() > most_written_bytes) break;
    text += line;
  }
  return text;
}

SpeedsFile::SpeedsFile(const std::string& setting) : named_(!setting.empty()) {
  if (setting == "off") return;
  const fs::path cache = vcl::user_cache_root(vcl::own_variable("HOME"));  // not the account's own
  if (!named_ && !cache.is_absolute()) return;
  std::error_code error;  // which leaves the path empty
  path_ = fs::weakly_canonical(
      fs::absolute(named_ ? fs::path(setting) : cache / "mgl/speeds", error), error);
}

SavedSpeeds SpeedsFile::load() const {
  return path_.empty() ? SavedSpeeds() : contents_of(path_).saved;
}

void SpeedsFile::save(const SavedSpeeds& update) const {
  if (path_.empty() || (update.kernels.empty() && update.links.empty())) return;
  const auto give_up = [&](std::string_view why) {
    if (named_) report(fmt::format("the speeds are not saved: '{}' {}", path_.string(), why));
  };
  std::error_code ignored;
  fs::create_directories(path_.parent_path(), ignored);
  const auto lock = lock_folder(path_.parent_path());
  auto [kind, all] = contents_of(path_);
  if (kind == Contents::Kind::other_version) return give_up("is of another version of MGL");
  if (kind == Contents::Kind::no_plain_file) return give_up("is no file that can be read");
  if (kind == Contents::Kind::garbage && named_) return give_up("holds something else");

  for (const auto& [key, kernel] : update.kernels) all.kernels[key] = kernel;
  for (const auto& [key, link] : update.links) all.links[key] = link;
  if (!vcl::replace_file(path_,
                         fmt::format("{} {}\n{}", speeds_magic, speeds_version, all.print()))) {
    give_up("cannot be written");
  }
}

}  // namespace MGL::detail
