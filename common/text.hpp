// Text as people type it.
#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace vcl::text {

/// Without white space at either end, no-break spaces and byte-order marks included.
std::string_view trim(std::string_view text);

/// With a space for each no-break space, which text from a web page often has.
std::string with_plain_spaces(std::string_view text);

/// The trimmed pieces between any of `separators`, less the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// The text of each of `items`, which `spell` gives, with `separator` between them.
template <class Spell = std::identity>
std::string join(auto&& items, std::string_view separator, const Spell& spell = {}) {
  std::string joined;
  for (std::string_view before; const auto& item : items) {
    joined.append(std::exchange(before, separator)).append(std::invoke(spell, item));
  }
  return joined;
}

/// Without the byte-order mark that some editors put first.
std::string_view without_bom(std::string_view text);

/// ASCII only, whatever the process's locale.
std::string lower(std::string_view text);
std::string upper(std::string_view text);

/// In single quotes for a message, cut short if it is long.
std::string quote(std::string_view text);

/// As one word that a POSIX shell takes literally.
std::string shell_word(std::string_view text);

/// In quotes for a CSV file, and after a ' if a spreadsheet would take it for a formula.
std::string csv_field(std::string_view text);

/// One line of valid UTF-8 that cannot drive a terminal or reorder what follows it. Control
/// characters, marks of direction and bytes that are not UTF-8 are spelt out, as \n, \x1b or
/// \u202e. Those in `kept` stay as they are.
std::string printable(std::string_view text, std::string_view kept = {});

/// The first character of `text`, which is not empty. `size` is 0 if it is not UTF-8.
struct Character {
  char32_t code = 0;
  std::size_t size = 0;
};
Character first_character(std::string_view text);

/// Nothing unless all of `text` is a decimal number that fits.
std::optional<std::uint64_t> to_unsigned(std::string_view text);

/// A finite decimal number that fits, with any spaces around it and perhaps a plus sign.
template <class T>
std::optional<T> to_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

// The values of settings: "yes" or "0", "1.5GiB" or "4096", "500ms" or "3".
std::optional<bool> to_flag(std::string_view text);
std::optional<std::uint64_t> to_bytes(std::string_view text);
std::optional<double> to_seconds(std::string_view text);

/// The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The one of `names` that `typed` most likely means, if any is close.
std::optional<std::string> nearest(std::string_view typed, std::span<const std::string> names);

}  // namespace vcl::text
