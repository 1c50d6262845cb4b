#include "vcl-wire/config/settings_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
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
constexpr const char* kinds_of_value = "a value is text, a number, true, false or a list of them";

/// Where a line begins in `content`, and its size. Lines count from 1.
std::pair<std::size_t, std::size_t> line_in(const std::string& content, std::size_t line) {
  std::size_t start = 0;
  for (std::size_t i = 1; i < line; ++i) start = content.find('\n', start) + 1;
  return {start, content.find('\n', start) - start};
}

/// What is wrong with the line `typed`, and how it is likely to be mended.
std::string explain(const toml::parse_error& error, std::string_view typed) {
  const bool quoted = typed.find_first_of("\"'") != std::string::npos;
  const char* remedy = text::trim(typed).starts_with('[')
                           ? " (write [\"name\"], with the quotes)"
                           : " (write name = \"text\", with the quotes)";
  return fmt::format("{}: {}{}", text::quote(typed), error.description(), quoted ? "" : remedy);
}

/// Parses `content`, emptying each line that TOML refuses until the rest parses.
toml::table parse_good_lines(std::string content, const std::string& path,
                             std::vector<std::string>& problems) {
  for (std::size_t broken = 0; broken <= most_broken_lines;) {
    try {
      return toml::parse(content);
    } catch (const toml::parse_error& error) {
      const std::size_t line = error.source().begin.line;
      const auto [start, size] = line_in(content, line);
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
      problems.push_back(fmt::format("{}:{}: ignoring {}", path, line, explain(error, typed)));
      content.erase(start, size);
    }
  }
  problems.resize(1);
  throw ConfigError(path + ": too many lines are not TOML; the file is ignored");
}

toml::table parse_all_lines(const std::string& content, const std::string& path) {
  try {
    return toml::parse(content);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    const auto [start, size] = line_in(content, line);
    throw ConfigError(
        fmt::format("{}:{}: {}", path, line, explain(error, content.substr(start, size))));
  }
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
      file.problems.push_back(
          fmt::format("{}: ignoring {}: {}", place, text::quote(name.str()),
                      node.is_table() ? "settings stand at the top of the file, in no [section]"
                                      : kinds_of_value));
    }
  }
}

using EntriesByLine = std::multimap<std::size_t, SettingsFile::Entry>;

/// TOML takes [a.b] for a table within a table, and here it is the section "a.b".
void collect_sections(const toml::table& table, const std::string& section, const std::string& path,
                      EntriesByLine& entries) {
  for (const auto& [name, node] : table) {
    const std::size_t line = node.source().begin.line;
    const std::string place = fmt::format("{}:{}", path, line);
    if (const toml::table* inner = node.as_table(); inner != nullptr && !name.empty()) {
      collect_sections(*inner, section + (section.empty() ? "" : ".") + std::string(name.str()),
                       path, entries);
    } else if (auto items = item_texts(node)) {
      entries.insert(
          {line, {plain_name(name.str()), std::move(*items), place, section, node.is_array()}});
    } else {
      throw ConfigError(fmt::format("{}: {}: {}", place, text::quote(name.str()), kinds_of_value));
    }
  }
}

}  // namespace

std::vector<SettingsFile::Entry> read_sectioned_file(const std::string& path, bool must_exist) {
  const std::optional<SmallFile> found = read_small_file(path, settings_file_limit);
  if (!found && must_exist) throw ConfigError(path + " does not exist");
  if (!found) return {};
  if (S_ISREG(found->mode) && (found->mode & S_IWOTH) != 0) {
    throw ConfigError(
        fmt::format("every user can change {}; run: chmod o-w {}", path, text::shell_word(path)));
  }
  EntriesByLine by_line;
  collect_sections(parse_all_lines(text::with_plain_spaces(found->text), path), "", path, by_line);
  std::vector<SettingsFile::Entry> entries;
  for (auto& [line, entry] : by_line) entries.push_back(std::move(entry));
  return entries;
}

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
