#pragma once

#include "pragma-translator/syntax/directive.hpp"

#include <clang/Basic/SourceLocation.h>
#include <clang/Lex/Token.h>

#include <deque>
#include <string>
#include <vector>

namespace mglc {

/// A directive as the preprocessor met it.
struct Directive {
  /// The call under a task directive.
  struct Call {
    std::string qualifier;
    std::string name;
    clang::SourceLocation name_location;
    std::size_t name_index = 0;  ///< In `tokens`, where the call follows the directive.
    TokenRange arguments;
    Span span;
    Extent extent;
  };

  /// The OpenCL C under a kernel or declare directive.
  struct Code {
    std::string kernel;  ///< Its name, if it has one.
    clang::SourceLocation begin;
    Extent extent;
  };

  clang::SourceLocation hash;  ///< Also the location of the tokens that stand in for it.
  Extent extent;               ///< With its code.
  DirectiveSyntax syntax;
  std::vector<clang::Token> tokens;
  std::vector<Token> spellings;  ///< Of `tokens`.
  Call call;
  Code code;
  bool is_valid = true;  ///< If not, the cause has been reported.

  /// The directive's name.
  [[nodiscard]] Span span() const { return spellings.front().span; }
};

/// In the order of the translation unit. An element never moves.
using Directives = std::deque<Directive>;

}  // namespace mglc
