#include "vcl-icd/source/directives.hpp"

#include <algorithm>
#include <memory>
#include <optional>

#include "common/text.hpp"

namespace vcl::source {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Reads characters as if no line were continued with a backslash, and all ended in '\n'.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { skip_splices(); }

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  /// Nothing at the end of the line. `angled` says that <...> is one token here.
  std::optional<Token> next(bool angled = false) {
    Token token{.after_space = skip_space(), .origin = std::to_address(rest_.begin())};
    const char first = peek();
    if (first == '\n') return std::nullopt;
    token.text = take();
    if (first == '"' || first == '\'' || (first == '<' && angled)) {
      token.origin = std::to_address(rest_.begin());
      take_quoted(first == '<' ? '>' : first, token.text);
    } else if (is_word_character(first)) {
      while (is_word_character(peek()) || (is_digit(first) && peek() == '.')) token.text += take();
    } else if ((first == '#' && accept("#")) || (first == '.' && accept(".."))) {
      token.text = first == '#' ? "##" : "...";
    }
    return token;
  }

  Tokens rest_of_line(bool angled = false) {
    Tokens tokens;
    while (auto token = next(angled && tokens.empty())) tokens.push_back(std::move(*token));
    return tokens;
  }

  bool accept_hash() {
    skip_space();
    return accept("#") || accept("%:") || accept("?\?=");
  }

  /// Most lines are not directives, and are passed over without making tokens.
  void skip_line() {
    std::string ignored;
    for (skip_space(); peek() != '\n'; skip_space()) {
      const char c = take();
      if (c == '"' || c == '\'') take_quoted(c, ignored);
    }
    take();
  }

 private:
  char peek() const { return done() || rest_[0] == '\r' ? '\n' : rest_[0]; }

  char take() {
    const char c = peek();
    if (!done()) rest_.remove_prefix(1);
    skip_splices();
    return c;
  }

  void skip_splices() {
    while (rest_.starts_with('\\')) {
      const std::size_t end = rest_.find_first_not_of(" \t", 1);
      if (end == std::string_view::npos || (rest_[end] != '\n' && rest_[end] != '\r')) return;
      rest_.remove_prefix(end + (rest_.substr(end, 2) == "\r\n" ? 2 : 1));
    }
  }

  bool accept(std::string_view characters) {
    Lexer ahead = *this;
    if (!std::ranges::all_of(characters, [&](char c) { return ahead.take() == c; })) return false;
    *this = ahead;
    return true;
  }

  /// A stray quote, as in `#error don't`, reaches only to the end of its line.
  void take_quoted(char closing, std::string& text) {
    while (peek() != '\n') {
      text += take();
      if (text.back() == closing) return;
      if (text.back() == '\\' && peek() != '\n') text += take();
    }
  }

  bool skip_space() {
    for (bool skipped = false;; skipped = true) {
      const char c = peek();
      if (c == ' ' || c == '\t' || c == '\f' || c == '\v') {
        take();
      } else if (c == '/' && accept("/*")) {
        while (!done() && !accept("*/")) take();
      } else if (c == '/' && accept("//")) {
        while (peek() != '\n') take();
      } else {
        return skipped;
      }
    }
  }

  std::string_view rest_;
};

void find_include_tests(const Tokens& condition, std::vector<Tokens>& includes) {
  for (auto token = condition.begin(); token != condition.end(); ++token) {
    if (!token->text.starts_with("__has_include")) continue;
    if (token + 1 == condition.end() || token[1].text != "(") continue;
    Tokens& operand = includes.emplace_back();
    int depth = 1;
    for (++token; token + 1 != condition.end(); ++token) {
      depth += static_cast<int>(token[1].text == "(") - static_cast<int>(token[1].text == ")");
      if (depth == 0) break;
      operand.push_back(token[1]);
    }
  }
}

void read_directive(Lexer& lexer, Directives& found) {
  const std::string keyword = lexer.next().value_or(Token{}).text;
  if (keyword == "include" || keyword == "include_next" || keyword == "import") {
    found.includes.push_back(lexer.rest_of_line(true));
  } else if (keyword == "if" || keyword == "elif") {
    find_include_tests(lexer.rest_of_line(), found.includes);
  } else if (keyword == "define") {
    if (auto name = lexer.next())
      found.definitions.push_back({std::move(name->text), lexer.rest()});
  }
}

}  // namespace

bool Token::is_identifier() const {
  return !text.empty() && is_word_character(text[0]) && !is_digit(text[0]);
}

Tokens tokenize_line(std::string_view text) { return Lexer(text).rest_of_line(); }

Directives find_directives(std::string_view text) {
  Directives found;
  for (Lexer lexer(text::without_bom(text)); !lexer.done(); lexer.skip_line()) {
    if (lexer.accept_hash()) read_directive(lexer, found);
  }
  return found;
}

}  // namespace vcl::source
