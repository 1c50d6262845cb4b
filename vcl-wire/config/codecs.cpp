#include "vcl-wire/config/codecs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "vcl-wire/config/files.hpp"

namespace vcl::codec {
namespace {

struct Unit {
  std::string_view names;  ///< in lower case; "-" stands for no unit
  std::uint64_t factor;
};

/// A decimal number and one of `units`, with or without a space between them.
std::optional<std::uint64_t> read_quantity(std::string_view text, std::span<const Unit> units) {
  double number = 0;
  const auto [stop, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;
  const std::string suffix = text::lower(text::trim(text.substr(stop - text.data())));
  for (const Unit& unit : units) {
    const auto names = text::split(unit.names, " ");
    if (std::ranges::find(names, suffix.empty() ? "-" : suffix) == names.end()) continue;
    const double scaled = std::round(number * static_cast<double>(unit.factor));
    if (scaled >= 0 && scaled < 0x1p63) return static_cast<std::uint64_t>(scaled);
  }
  return std::nullopt;
}

[[noreturn]] void refuse(std::string_view text, std::string_view wanted) {
  throw ConfigError(fmt::format("{} is not {}", text::quote(text), wanted));
}

}  // namespace

bool Flag::read(std::string_view text) {
  const std::string word = text::lower(text);
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  refuse(text, syntax());
}

std::uint32_t Count::read(std::string_view text) {
  const auto number = text::to_unsigned(text);
  if (!number || *number > UINT32_MAX) refuse(text, "a whole number from 0 to 4294967295");
  return static_cast<std::uint32_t>(*number);
}

std::uint64_t Bytes::read(std::string_view text) {
  constexpr std::array<Unit, 5> units{{{"- b", 1},
                                       {"k kb kib", 1ULL << 10U},
                                       {"m mb mib", 1ULL << 20U},
                                       {"g gb gib", 1ULL << 30U},
                                       {"t tb tib", 1ULL << 40U}}};
  if (const auto bytes = read_quantity(text, units)) return *bytes;
  refuse(text, "a size, such as 4096, 512M or 1.5G");
}

std::string Bytes::show(std::uint64_t value) {
  std::string suffix;
  for (const char larger : {'K', 'M', 'G', 'T'}) {
    if (value == 0 || value % 1024 != 0) break;
    value /= 1024;
    suffix = larger;
  }
  return std::to_string(value) + suffix;
}

std::chrono::milliseconds Duration::read(std::string_view text) {
  constexpr std::array<Unit, 4> units{
      {{"ms", 1}, {"- s sec second seconds", 1000}, {"m min", 60'000}, {"h", 3'600'000}}};
  const auto count = read_quantity(text, units);
  if (!count) refuse(text, "a time, such as 500ms, 3s or 2min");
  const std::chrono::milliseconds time(*count);
  if (*count == 0 || time > std::chrono::hours(24)) refuse(text, "between 1ms and 24h");
  return time;
}

std::string Duration::show(std::chrono::milliseconds value) {
  const auto count = value.count();
  return count % 1000 == 0 ? fmt::format("{}s", count / 1000) : fmt::format("{}ms", count);
}

std::string Path::read(std::string_view text, const std::string& folder) {
  if (text.starts_with('/')) return std::string(text);
  if (text.starts_with("~/")) return home_folder() + std::string(text.substr(1));
  return folder + "/" + std::string(text);
}

std::size_t choose(std::string_view text, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, text::lower(text));
  if (found == names.end()) refuse(text, alternatives(names));
  return static_cast<std::size_t>(found - names.begin());
}

std::string alternatives(const std::vector<std::string>& names) {
  return text::join(std::span(names).first(names.size() - 1), ", ") + " or " + names.back();
}

}  // namespace vcl::codec
