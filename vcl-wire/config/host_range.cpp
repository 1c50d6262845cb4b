#include "vcl-wire/config/host_range.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"

namespace vcl {
namespace {

constexpr std::size_t longest_host_word = 64 << 10;
constexpr std::size_t longest_expansion = 400;  // a user's name, a host's name and a port
constexpr std::size_t most_range_digits = 18;

/// The numbers that the inside of one pair of brackets stands for. As in Slurm, each has at least
/// as many digits as the first of its run.
std::vector<std::string> numbers_in(std::string_view inside, std::size_t limit) {
  std::vector<std::string> numbers;
  for (const std::string_view run : text::split(inside, ",")) {
    const std::size_t dash = run.find('-');
    const std::string_view from = text::trim(run.substr(0, dash));
    const auto first = text::to_unsigned(from);
    const auto last = dash == std::string_view::npos
                          ? first
                          : text::to_unsigned(text::trim(run.substr(dash + 1)));
    if (!first || !last || from.size() > most_range_digits) {
      throw ConfigError(text::quote(run) + " is not a number or a run such as 01-16");
    }
    if (*last < *first) throw ConfigError(text::quote(run) + " runs backwards");
    if (*last - *first >= limit - numbers.size()) return std::vector<std::string>(limit + 1);
    for (std::uint64_t i = 0; i <= *last - *first; ++i) {
      numbers.push_back(fmt::format("{:0{}}", *first + i, from.size()));
    }
  }
  if (numbers.empty()) throw ConfigError("the brackets are empty");
  return numbers;
}

/// A word as a row of choices. Plain text is a choice of one.
std::vector<std::vector<std::string>> choices_in(std::string_view word, std::size_t limit) {
  std::vector<std::vector<std::string>> choices;
  std::size_t count = 1;
  std::size_t size = 0;
  while (!word.empty()) {
    std::size_t taken = std::min(word.find('['), word.size());
    if (taken == 0) {
      taken = word.find(']') + 1;
      if (taken == 0) throw ConfigError("the ']' is missing");
    }
    const std::string_view piece = word.substr(0, taken);
    const bool is_range = piece.starts_with('[') && piece.find(':') == std::string_view::npos;
    choices.push_back(is_range ? numbers_in(piece.substr(1, taken - 2), limit)
                               : std::vector{std::string(piece)});
    count *= choices.back().size();
    size += choices.back().back().size();
    if (count > limit) throw ConfigError(fmt::format("it stands for more than {} hosts", limit));
    if (size > longest_expansion) throw ConfigError("it is too long");
    word.remove_prefix(taken);
  }
  return choices;
}

}  // namespace

std::vector<std::string_view> host_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while ((end = text.find_first_of(",; \t\r\n[", end)) < text.size() && text[end] == '[') {
      // A bracket that is never closed must not swallow the hosts after it.
      const std::size_t close = text.find_first_of("[]\n", end + 1);
      end = close < text.size() && text[close] == ']' ? close : end + 1;
    }
    end = std::min(end, text.size());
    const std::string_view word = text::trim(text.substr(start, end - start));
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

std::vector<std::string> expand_ranges(std::string_view word, std::size_t limit) {
  std::vector<std::string> names(1);
  try {
    if (word.size() > longest_host_word) throw ConfigError("it is too long");
    for (const std::vector<std::string>& choice : choices_in(word, limit)) {
      std::vector<std::string> longer;
      longer.reserve(names.size() * choice.size());
      for (const std::string& name : names) {
        for (const std::string& piece : choice) longer.push_back(name + piece);
      }
      names = std::move(longer);
    }
  } catch (const ConfigError& error) {
    throw ConfigError(
        fmt::format("{} is not a host or a range of hosts: {}", text::quote(word), error.what()));
  }
  return names;
}

}  // namespace vcl
