#include "mgl-programs/formats/cells.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "common/text.hpp"

namespace app {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::string_view no_break_space = "\u00A0";
constexpr std::string_view narrow_space = "\u202F";
constexpr std::string_view digits = "0123456789";

bool cut_prefix(std::string_view& text, Words prefixes) {
  const auto* found =
      std::ranges::find_if(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
  if (found != prefixes.end()) text.remove_prefix(found->size());
  return found != prefixes.end();
}

bool cut_suffix(std::string_view& text, Words suffixes) {
  const auto* found =
      std::ranges::find_if(suffixes, [&](auto suffix) { return text.ends_with(suffix); });
  if (found != suffixes.end()) text.remove_suffix(found->size());
  return found != suffixes.end();
}

/// Moves the digits at the start of `text` to `plain`, and returns how many there were.
std::size_t take_digits(std::string_view& text, std::string& plain) {
  const std::size_t count = std::min(text.find_first_not_of(digits), text.size());
  plain += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

bool is_one_of(std::string_view cell, Words words) {
  return std::ranges::any_of(words, [&](auto word) { return equal_in_any_case(cell, word); });
}

}  // namespace

bool equal_in_any_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string_view trimmed(std::string_view cell) {
  // Joined files have byte-order marks in the middle.
  const Words spaces{" ", "\t", no_break_space, narrow_space, "\u200B", "\uFEFF", "\x1A"};
  const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  while (!cell.empty() && !is_plain(cell.front()) && cut_prefix(cell, spaces)) {
  }
  while (!cell.empty() && !is_plain(cell.back()) && cut_suffix(cell, spaces)) {
  }
  return cell;
}

std::optional<double> number_in(std::string_view cell, char decimal) {
  std::string plain = cut_prefix(cell, {"-", "\u2212"}) ? "-" : "";
  if (plain.empty()) cut_prefix(cell, {"+"});
  const bool may_group = !cell.starts_with('0');
  const std::size_t lead = take_digits(cell, plain);
  const Words separators{
      decimal == '.' ? "," : ".", " ", no_break_space, narrow_space, "'", "\u2019"};
  while (!cell.empty() && cell[0] != decimal && cut_prefix(cell, separators)) {
    if (!may_group || lead < 1 || lead > 3 || take_digits(cell, plain) != 3) return std::nullopt;
  }
  if (cell.starts_with(decimal)) {
    plain += '.';
    cell.remove_prefix(1);
  } else if (lead == 0 || cell.starts_with('.')) {
    return std::nullopt;
  }
  return vcl::text::to_number<double>(plain.append(cell));
}

bool is_missing(std::string_view cell) {
  return is_one_of(cell, {"", "-", "--", "?", ".", "NA", "N/A", "NaN", "null", "None", "#N/A",
                          "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "inf", "-inf"});
}

bool is_decorated_number(std::string_view cell) {
  const std::size_t first = cell.find_first_of(digits);
  if (first == std::string_view::npos || is_number(cell)) return false;
  const std::size_t end = cell.find_last_of(digits) + 1;
  std::string_view before = cell.substr(0, first);
  std::string_view after = cell.substr(end);
  const Words marks{"$", "\u20AC", "\u00A3", "\u00A5", "%", "(",           ")",
                    "-", "'",      "=",      "\"",     " ", no_break_space};
  const bool unit =
      after.size() <= 5 && (after.starts_with(' ') || after.starts_with(no_break_space));
  while (cut_prefix(before, marks) || cut_prefix(after, marks)) {
  }
  return before.empty() && (after.empty() || unit) && is_number(cell.substr(first, end - first));
}

bool is_total(std::string_view cell) {
  cut_suffix(cell, {":"});
  return is_one_of(cell, {"total", "totals", "subtotal", "grand total", "sum"});
}

bool is_statistic(std::string_view cell) {
  cut_suffix(cell, {":"});
  return is_one_of(cell, {"mean", "average"});
}

}  // namespace app
