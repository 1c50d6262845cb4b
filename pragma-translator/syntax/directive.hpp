// The grammar of a directive: its name, its clauses and their sections. The expressions in
// between are left to the C++ parser.
#pragma once

#include "pragma-translator/model/program.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mglc {

struct Token {
  std::string text;
  Span span;
};

/// Indices [begin, end) in a directive's tokens.
struct TokenRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool empty() const { return begin == end; }
};

/// A colon that belongs to the directive, and the brackets around it if it is a section's.
struct Colon {
  std::size_t index = 0;
  std::optional<TokenRange> section;  ///< Brackets included.
};

struct ClauseSyntax {
  ClauseKind kind = ClauseKind::input;
  std::size_t name = 0;
  TokenRange arguments;
  std::vector<Colon> colons;
  std::optional<std::string> word;  ///< The argument of a clause that takes no expression.

  // What a reduction has before its list, which alone is in `arguments`.
  std::string combiner;
  TokenRange function;  ///< Empty for an operator.
  TokenRange identity;
};

enum class DirectiveKind : std::uint8_t { kernel, declare, end, task, taskwait, loop };

struct DirectiveSyntax {
  DirectiveKind kind = DirectiveKind::task;
  std::vector<ClauseSyntax> clauses;

  /// The word of the clause of this kind, or nothing.
  [[nodiscard]] std::string word(ClauseKind clause) const;
};

/// Whether this names a directive or a clause, which no macro may then replace.
bool is_directive_word(std::string_view word);

/// Reads the tokens that follow `#pragma mgl`; the last stands for the end of the line. After an
/// error it returns what it could read, and nothing if that is not even the directive's name.
std::optional<DirectiveSyntax> parse_directive(std::span<const Token> tokens,
                                               Diagnostics& diagnostics);

}  // namespace mglc
