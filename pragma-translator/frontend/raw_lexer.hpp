#pragma once

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

#include <string_view>

namespace mglc {

struct RawToken {
  std::string_view text;  ///< Empty at the end.
  std::size_t offset = 0;
  bool is_word = false;  ///< An identifier or a keyword.
  bool starts_line = false;

  [[nodiscard]] std::size_t end() const { return offset + text.size(); }
  [[nodiscard]] bool starts_directive() const { return starts_line && text == "#"; }
};

/// The tokens of a text that no preprocessor has run over, without its comments.
class RawLexer {
 public:
  /// A NUL must follow `text`.
  explicit RawLexer(std::string_view text, std::size_t offset = 0)
      : text_(text),
        lexer_({}, language(), text.data(), text.data() + offset, text.data() + text.size()) {
    next();
  }

  [[nodiscard]] const RawToken& peek() const { return ahead_; }
  [[nodiscard]] bool is_done() const { return ahead_.text.empty(); }
  [[nodiscard]] bool is_line_done() const { return is_done() || ahead_.starts_line; }

  RawToken next() {
    clang::Token token;
    lexer_.LexFromRawLexer(token);
    std::size_t length = token.is(clang::tok::eof) ? 0 : token.getLength();
    const auto end = static_cast<std::size_t>(lexer_.getBufferLocation() - text_.data());
    // Clang counts a continuation that touches a token as a part of it.
    const std::string_view spelling = text_.substr(end - length, length);
    if (spelling.starts_with('\\') && spelling.find('\n') != std::string_view::npos) {
      length -= spelling.rfind('\n') + 1;
    }
    return std::exchange(ahead_, {text_.substr(end - length, length), end - length,
                                  token.is(clang::tok::raw_identifier), token.isAtStartOfLine()});
  }

 private:
  static const clang::LangOptions& language() {
    static const clang::LangOptions options = [] {
      clang::LangOptions cpp;
      cpp.LineComment = cpp.CPlusPlus = cpp.CPlusPlus11 = cpp.CPlusPlus14 = true;
      return cpp;
    }();
    return options;
  }

  std::string_view text_;
  clang::Lexer lexer_;
  RawToken ahead_;
};

}  // namespace mglc
