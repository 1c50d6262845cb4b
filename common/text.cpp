#include "common/text.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace vcl::text {
namespace {

constexpr std::array<std::string_view, 6> blanks{" ", "\t", "\r", "\n", "\u00A0", "\uFEFF"};

std::string shift_letters(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& c : result) {
    if (c >= from && c <= from + ('z' - 'a')) c = static_cast<char>(c - from + to);
  }
  return result;
}

struct Unit {
  std::string_view names;  ///< in lower case; "-" stands for no unit
  double factor;
};

/// A decimal number and one of `units`, with or without a space between them.
std::optional<double> to_quantity(std::string_view text, std::initializer_list<Unit> units) {
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  const std::string suffix = lower(trim(text.substr(stop - text.data())));
  for (const auto& [names, factor] : units) {
    if (std::ranges::count(split(names, " "), suffix.empty() ? "-" : suffix) > 0) {
      return number * factor;
    }
  }
  return std::nullopt;
}

}  // namespace
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before;
  std::vector<std::size_t> last(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::vector<std::size_t> row(b.size() + 1, i);
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
    before = std::move(last);
    last = std::move(row);
  }
  return last.back();
}

std::string_view trim(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view blank : blanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00A0";
  std::string plain;
  while (!text.empty()) {
    const bool odd = text.starts_with(no_break_space);
    plain += odd ? ' ' : text[0];
    text.remove_prefix(odd ? no_break_space.size() : 1);
  }
  return plain;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    const std::string_view piece = trim(text.substr(start, end - start));
    if (!piece.empty()) pieces.push_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view mark = "\uFEFF";
  while (text.starts_with(mark)) text.remove_prefix(mark.size());
  return text;
}

std::string lower(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper(std::string_view text) { return shift_letters(text, 'a', 'A'); }

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 100;
  std::string quoted = "'";
  // An exception's text would end at a NUL, before the cause.
  for (const char c : text.substr(0, longest)) quoted += c == '\0' ? "\\x00" : std::string(1, c);
  return quoted + (text.size() > longest ? "...'" : "'");
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789_-+.,/:@";
  if (!text.empty() && lower(text).find_first_not_of(plain) == std::string::npos) {
    return std::string(text);
  }
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string csv_field(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

std::optional<std::uint64_t> to_unsigned(std::string_view text) {
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<bool> to_flag(std::string_view text) {
  const std::string word = lower(text);
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::optional<std::uint64_t> to_bytes(std::string_view text) {
  const auto bytes = to_quantity(text, {{"- b", 1},
                                        {"k kb kib", 0x1p10},
                                        {"m mb mib", 0x1p20},
                                        {"g gb gib", 0x1p30},
                                        {"t tb tib", 0x1p40}});
  if (bytes && *bytes >= 0 && *bytes < 0x1p63) return std::llround(*bytes);
  return to_unsigned(text);
}

std::optional<double> to_seconds(std::string_view text) {
  return to_quantity(text, {{"ms", 1e-3},
                            {"- s sec second seconds", 1},
                            {"m min minute minutes", 60},
                            {"h hour hours", 3600},
                            {"d day days", 24 * 3600},
                            {"w week weeks", 7 * 24 * 3600}});
}

std::optional<std::string> nearest(std::string_view typed, std::span<const std::string> names) {
  const std::string word = lower(typed);
  std::optional<std::string> best;
  std::size_t best_distance = SIZE_MAX;
  for (const std::string& name : names) {
    const std::size_t distance = edit_distance(word, name);
    const bool slip = distance <= (name.size() <= 5 ? 1 : 2);
    const bool word_more_or_less = word.starts_with(name + "_") || name.starts_with(word + "_");
    if ((slip || word_more_or_less) && distance < best_distance) {
      best = name;
      best_distance = distance;
    }
  }
  return best;
}

}  // namespace vcl::text
