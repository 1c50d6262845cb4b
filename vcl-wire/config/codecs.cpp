#include "vcl-wire/config/codecs.hpp"

#include <fmt/core.h>

#include <cmath>
#include <span>

#include "common/files.hpp"

namespace vcl::codec {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view wanted) {
  throw ConfigError(fmt::format("{} is not {}", text::quote(text), wanted));
}

}  // namespace

bool Flag::read(std::string_view text) {
  if (const auto flag = text::to_flag(text)) return *flag;
  refuse(text, syntax());
}

std::uint32_t Count::read(std::string_view text) {
  const auto number = text::to_unsigned(text);
  if (!number || *number > UINT32_MAX) refuse(text, "a whole number from 0 to 4294967295");
  return static_cast<std::uint32_t>(*number);
}

std::uint32_t Weight::read(std::string_view text) {
  const auto weight = text::to_unsigned(text).value_or(0);
  if (weight < 1 || weight > 1000) refuse(text, "a whole " + syntax());
  return static_cast<std::uint32_t>(weight);
}

std::uint64_t Bytes::read(std::string_view text) {
  if (const auto bytes = text::to_bytes(text)) return *bytes;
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
  const double count = std::round(text::to_seconds(text).value_or(-1) * 1e3);
  if (count < 0 || !std::isfinite(count)) refuse(text, "a time, such as 500ms, 3s or 2min");
  if (count == 0 || count > 24 * 3600e3) refuse(text, "between 1ms and 24h");
  return std::chrono::milliseconds(static_cast<std::int64_t>(count));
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
