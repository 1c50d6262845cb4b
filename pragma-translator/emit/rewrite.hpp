// Turns edited files into one text, in which every line keeps its number and its file's name.
#pragma once

#include "pragma-translator/model/source.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mglc {

struct Edit {
  Extent extent;
  std::string text;  ///< May have fewer or more lines than it replaces.
};

/// Which included files take the place of their `#include`.
enum class Inlining : std::uint8_t {
  edited,  ///< Those with an edit, and those that include one of these.
  all,
};

/// The main file with the edits made. They must not overlap; those at one place keep their order.
std::string rewrite(const Files& files, std::vector<Edit> edits, Inlining inlining);

/// `text` as a C string literal.
std::string quoted(std::string_view text);

/// `text` as a raw string literal, after a newline.
std::string raw_string(const std::string& text);

/// A `#line` directive and its newline.
std::string line_marker(unsigned line, std::string_view file);

}  // namespace mglc
