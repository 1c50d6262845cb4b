// The preprocessor's first phases: lines, comments and tokens.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vcl::source {

struct Token {
  std::string text;
  bool after_space = false;
  /// Where it was typed, past any opening quote. A made token has that of its first part, so an
  /// include's name leads back to the place where its first character can be edited.
  const char* origin = nullptr;

  bool is_identifier() const;
};

using Tokens = std::vector<Token>;

/// The tokens up to the end of the logical line. They point into `text`.
Tokens tokenize_line(std::string_view text);

/// What matters of a text's directives, in whichever branch of an #if they stand.
struct Directives {
  struct Definition {
    std::string name;
    std::string_view rest;  ///< from just after the name; may run on past the directive
  };

  std::vector<Definition> definitions;
  std::vector<Tokens> includes;  ///< the operands of #include, its kin and __has_include
};

Directives find_directives(std::string_view text);

}  // namespace vcl::source
