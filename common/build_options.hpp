// Build options, split as drivers split them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vcl::source {

struct Option {
  /// "-D", "-I", "-isystem", "-iquote" or "-include", or else a whole word, such as "-w".
  std::string flag;
  /// What follows one of those five, joined to it or not, without its quoting.
  std::string value;
  /// Where the option stands in the text, value included.
  std::size_t offset = 0;
  std::size_t size = 0;

  bool adds_search_folder() const {
    return flag == "-I" || flag == "-isystem" || flag == "-iquote";
  }
};

/// White space separates words, except between double quotes or after a backslash.
std::vector<Option> parse_options(std::string_view text);

/// Why no driver should be given `text`, if so. PoCL 3.1 crashes on a final -I or -D.
std::optional<std::string> fault_in_options(std::string_view text);

}  // namespace vcl::source
