#pragma once

#include <string>
#include <string_view>

namespace vcl::text {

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

}  // namespace vcl::text
