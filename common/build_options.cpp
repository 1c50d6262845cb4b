#include "common/build_options.hpp"

#include <algorithm>
#include <array>

namespace vcl::source {
namespace {

constexpr std::string_view option_gaps = " \t\r\n";
constexpr std::array<std::string_view, 5> flags_with_values{"-D", "-I", "-isystem", "-iquote",
                                                            "-include"};

/// Reads the word at or after `at`, and leaves `at` just past it.
std::string next_word(std::string_view text, std::size_t& at) {
  std::string word;
  bool quoted = false;
  for (at = std::min(text.find_first_not_of(option_gaps, at), text.size()); at < text.size();
       ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "\\\"" || pair == "\\ ") {
      word += text[++at];
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (quoted || option_gaps.find(text[at]) == std::string_view::npos) {
      word += text[at];
    } else {
      break;
    }
  }
  return word;
}

}  // namespace

std::vector<Option> parse_options(std::string_view text) {
  std::vector<Option> options;
  for (std::size_t at = text.find_first_not_of(option_gaps); at < text.size();
       at = text.find_first_not_of(option_gaps, at)) {
    Option option{.offset = at};
    option.flag = next_word(text, at);
    for (const std::string_view flag : flags_with_values) {
      if (!option.flag.starts_with(flag)) continue;
      option.value = option.flag == flag ? next_word(text, at) : option.flag.substr(flag.size());
      option.flag = flag;
    }
    option.size = at - option.offset;
    options.push_back(std::move(option));
  }
  return options;
}

std::optional<std::string> fault_in_options(std::string_view text) {
  for (const Option& option : parse_options(text)) {
    if (option.value.empty() && std::ranges::count(flags_with_values, option.flag) > 0) {
      return "the option " + option.flag + " has no value";
    }
  }
  return std::nullopt;
}

}  // namespace vcl::source
