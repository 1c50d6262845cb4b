#include "vcl-wire/config/settings_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-wire/config/toml.hpp"

namespace vcl {
namespace {

constexpr std::int64_t settings_version = 1;
constexpr std::size_t settings_file_limit = 256 << 10;
constexpr std::size_t most_broken_lines = 8;

/// Parses `content`, emptying each line that TOML refuses until the rest parses.
toml::table parse_good_lines(std::string content, const std::string& path,
                             std::vector<std::string>& problems) {
  for (std::size_t broken = 0; broken <= most_broken_lines;) {
    try {
      return toml::parse(content);
    } catch (const toml::parse_error& error) {
      const std::size_t line = error.source().begin.line;
      std::size_t start = 0;
      for (std::size_t i = 1; i < line; ++i) start = content.find('\n', start) + 1;
      const std::size_t size = content.find('\n', start) - start;
      const std::string typed = content.substr(start, size);
      if (text::trim(typed).empty()) {
        throw ConfigError(
            fmt::format("{}:{}: {}; the file is ignored", path, line, error.description()));
      }
      if (text::with_plain_spaces(typed) != typed) {  // pasted from a web page
        content = text::with_plain_spaces(content);
        continue;
      }
      ++broken;
      const bool quoted = typed.find_first_of("\"'") != std::string::npos;
      problems.push_back(fmt::format("{}:{}: ignoring {}: {}{}", path, line, text::quote(typed),
                                     error.description(),
                                     quoted ? "" : " (write name = \"text\", with the quotes)"));
      content.erase(start, size);
    }
  }
  problems.resize(1);
  throw ConfigError(path + ": too many lines are not TOML; the file is ignored");
}

std::optional<std::string> scalar_text(const toml::node& node) {
  if (const auto* value = node.as_string()) return value->get();
  if (const auto* value = node.as_integer()) return std::to_string(value->get());
  if (const auto* value = node.as_floating_point()) return fmt::format("{}", value->get());
  if (const auto* value = node.as_boolean()) return value->get() ? "true" : "false";
  return std::nullopt;
}

std::optional<std::vector<std::string>> item_texts(const toml::node& node) {
  if (const auto single = scalar_text(node)) return std::vector{*single};
  if (!node.is_array()) return std::nullopt;
  std::vector<std::string> items;
  for (const toml::node& element : *node.as_array()) {
    const auto item = scalar_text(element);
    if (!item) return std::nullopt;
    items.push_back(*item);
  }
  return items;
}

/// "Key-File" is key_file.
std::string plain_name(std::string_view typed) {
  std::string name = text::lower(typed);
  std::ranges::replace(name, '-', '_');
  return name;
}

void collect_entries(const toml::table& table, const std::string& path, SettingsFile& file) {
  const toml::node* version = nullptr;
  for (const auto& [name, node] : table) {
    if (plain_name(name.str()) == "version") version = &node;
  }
  if (version != nullptr && scalar_text(*version) != std::to_string(settings_version)) {
    throw ConfigError(fmt::format("{}:{}: this VCL reads only version {}; the file is ignored",
                                  path, version->source().begin.line, settings_version));
  }
  for (const auto& [name, node] : table) {
    if (&node == version) continue;
    const std::string place = fmt::format("{}:{}", path, node.source().begin.line);
    if (auto items = item_texts(node)) {
      file.entries.push_back({plain_name(name.str()), std::move(*items), place});
    } else {
      file.problems.push_back(fmt::format(
          "{}: ignoring {}: {}", place, text::quote(name.str()),
          node.is_table() ? "settings stand at the top of the file, in no [section]"
                          : "a value is text, a number, true, false or a list of them"));
    }
  }
}

}  // namespace

SettingsFile read_settings_file(const std::string& path, bool must_exist) {
  SettingsFile file;
  try {
    if (const auto found = read_small_file(path, settings_file_limit)) {
      collect_entries(parse_good_lines(found->text, path, file.problems), path, file);
    } else if (must_exist) {
      throw ConfigError(fmt::format("settings file {} does not exist", path));
    }
  } catch (const ConfigError& error) {
    file.problems.emplace_back(error.what());
  }
  return file;
}

}  // namespace vcl
