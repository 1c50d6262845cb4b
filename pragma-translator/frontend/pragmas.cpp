#include "pragma-translator/frontend/pragmas.hpp"

#include "pragma-translator/frontend/lift.hpp"
#include "pragma-translator/frontend/reporter.hpp"
#include "pragma-translator/frontend/stand_in.hpp"

#include <clang/Lex/Pragma.h>
#include <fmt/core.h>

#include <utility>

namespace mglc {
namespace {

bool is_forced_on(clang::SourceLocation location, const clang::SourceManager& manager) {
  clang::FileID file = manager.getFileID(location);
  while (manager.getIncludeLoc(file).isValid())
    file = manager.getFileID(manager.getIncludeLoc(file));
  return file != manager.getMainFileID();
}

std::string why_incomplete(DirectiveKind kind, const Lifted& lifted) {
  if (kind == DirectiveKind::declare) return "this block has no '#pragma mgl end declare'";
  if (lifted.name.empty()) return "expected the definition of a kernel under this directive";
  return fmt::format("kernel '{}' has no end; expected '}}'", lifted.name);
}

class PragmaReader : public clang::PragmaHandler {
 public:
  PragmaReader(clang::Preprocessor& preprocessor, const Sources& sources, Directives& directives,
               Diagnostics& diagnostics)
      : PragmaHandler("mgl"),
        preprocessor_(preprocessor),
        manager_(preprocessor.getSourceManager()),
        sources_(sources),
        directives_(directives),
        diagnostics_(diagnostics) {}

  void HandlePragma(clang::Preprocessor& /*preprocessor*/, clang::PragmaIntroducer introducer,
                    clang::Token& /*name*/) override {
    if (deferred_ != nullptr) {
      preprocessor_.DiscardUntilEndOfDirective();
      return read_call(*std::exchange(deferred_, nullptr));
    }
    Directive& directive = directives_.emplace_back();
    directive.hash = introducer.Loc;
    read_line(directive);
    if (introducer.Kind != clang::PIK_HashPragma) {
      return refuse(directive, span_of(introducer.Loc),
                    "a directive cannot come from '_Pragma'; write '#pragma mgl'");
    }
    directive.extent = sources_.extent(directive.hash, directive.tokens.back().getLocation());

    Diagnostics found;
    auto syntax = parse_directive(directive.spellings, found);
    for (const Diagnostic& error : found.list()) refuse(directive, error.span, error.message);
    if (!syntax) return;
    directive.syntax = std::move(*syntax);
    if (is_forced_on(directive.hash, manager_)) {
      refuse(directive, directive.span(), "a directive cannot be in a file that '-include' names");
    }

    switch (directive.syntax.kind) {
      case DirectiveKind::kernel:
      case DirectiveKind::declare:
        return read_code(directive);
      case DirectiveKind::end:
        return read_end(directive);
      case DirectiveKind::task:
        return defer_call(directive);
      case DirectiveKind::taskwait:
      case DirectiveKind::loop:
        if (directive.is_valid) push(stand_in(directive, preprocessor_));
    }
  }

 private:
  void push(const std::vector<clang::Token>& tokens) { push_tokens(tokens, preprocessor_); }

  const clang::Token& append(Directive& directive, const clang::Token& token) {
    const bool has_text = !token.isAnnotation() && !token.isOneOf(clang::tok::eod, clang::tok::eof);
    directive.spellings.push_back(
        {has_text ? preprocessor_.getSpelling(token) : "", span_of(token.getLocation())});
    return directive.tokens.emplace_back(token);
  }

  const clang::Token& append_next(Directive& directive) {
    clang::Token token;
    preprocessor_.Lex(token);
    return append(directive, token);
  }

  void refuse(Directive& directive, Span span, std::string message) {
    directive.is_valid = false;
    diagnostics_.add(Severity::error, span, std::move(message));
  }

  /// Macros are expanded, but never the name of a directive or a clause: programs that keep kernels
  /// among C++ often define `kernel`, `global` and `local` away for their editor's sake.
  void read_line(Directive& directive) {
    int depth = 0;
    clang::Token token;
    do {
      preprocessor_.LexUnexpandedToken(token);
      const auto* word = token.is(clang::tok::identifier) ? token.getIdentifierInfo() : nullptr;
      if (word != nullptr && word->hasMacroDefinition() &&
          (depth > 0 || !is_directive_word(word->getName()))) {
        push_tokens({token}, preprocessor_, /*expands_macros=*/true);
        preprocessor_.Lex(token);
      }
      if (token.is(clang::tok::l_paren)) ++depth;
      if (token.is(clang::tok::r_paren)) --depth;
    } while (append(directive, token).isNot(clang::tok::eod));
  }

  void read_code(Directive& directive) {
    // Only a Lexer reads a file, and only a file has a '#pragma'.
    auto& lexer = static_cast<clang::Lexer&>(*preprocessor_.getCurrentFileLexer());
    const auto at = [&](std::size_t offset) {
      return manager_.getComposedLoc(lexer.getFileID(), static_cast<unsigned>(offset));
    };
    const std::size_t begin = lexer.getCurrentBufferOffset();
    const DirectiveKind kind = directive.syntax.kind;
    const std::string name = directive.syntax.word(ClauseKind::implements);
    const Lifted lifted = kind == DirectiveKind::kernel
                              ? lift_kernel(lexer.getBuffer(), begin, name)
                              : lift_declarations(lexer.getBuffer(), begin);
    if (!lifted.is_complete) {
      directive.is_valid = false;
      diagnostics_.add(Severity::fatal,
                       lifted.name.empty() ? directive.span() : span_of(at(lifted.name_offset)),
                       why_incomplete(kind, lifted));
      return lexer.seek(static_cast<unsigned>(lexer.getBuffer().size()), /*IsAtStartOfLine=*/true);
    }
    is_in_declare_block_ = kind == DirectiveKind::declare;
    lexer.seek(static_cast<unsigned>(lifted.end), /*IsAtStartOfLine=*/is_in_declare_block_);

    directive.extent = sources_.extent(directive.hash, at(lifted.end));
    directive.code = {name.empty() ? lifted.name : name, at(begin),
                      sources_.extent(at(begin), at(lifted.end))};
    push(stand_in(directive, preprocessor_));
  }

  void read_end(Directive& directive) {
    const std::vector<Token>& words = directive.spellings;
    if (!std::exchange(is_in_declare_block_, false)) {
      refuse(directive, directive.span(), "'end' has no '#pragma mgl declare' before it");
    } else if (words.size() != 3 || words[1].text != "declare") {
      refuse(directive, words[1].span, "expected '#pragma mgl end declare'");
    }
  }

  /// Reading the call may run off the end of the file, which frees the lexer that has called this
  /// handler. So it is read from a `_Pragma`, when that lexer is no longer on the stack.
  void defer_call(Directive& directive) {
    std::vector<clang::Token> tokens;
    for (const auto kind : {clang::tok::identifier, clang::tok::l_paren, clang::tok::string_literal,
                            clang::tok::r_paren}) {
      clang::Token& token = tokens.emplace_back();
      token.startToken();
      token.setKind(kind);
      token.setLocation(directive.hash);
    }
    tokens[0].setIdentifierInfo(preprocessor_.getIdentifierInfo("_Pragma"));
    preprocessor_.CreateString("\"mgl\"", tokens[2]);
    deferred_ = &directive;
    push_tokens(tokens, preprocessor_, /*expands_macros=*/true);
  }

  void read_call(Directive& directive) {
    const auto first = static_cast<std::ptrdiff_t>(directive.tokens.size());
    const auto give_back = [&] {
      push({directive.tokens.begin() + first, directive.tokens.end()});
    };
    if (!read_callee(directive) || !read_arguments(directive)) return give_back();
    Directive::Call& call = directive.call;
    call.span = {directive.spellings[first].span.first, directive.spellings.back().span.last};
    const bool holds_directive = &directive != &directives_.back();
    const auto extent = sources_.extent_of_tokens(range_of(call.span));
    const clang::Token after = append_next(directive);

    if (after.isNot(clang::tok::semi)) {
      refuse(directive, {call.span.last, call.span.last}, "expected ';' after the call of a task");
      return give_back();
    }
    if (holds_directive) {
      refuse(directive, call.span, "a directive cannot be in the arguments of a task");
    } else if (!extent) {
      refuse(directive, call.span, "a macro that holds the call of a task must hold nothing else");
    } else {
      call.extent = *extent;
    }
    std::vector<clang::Token> tokens;
    if (directive.is_valid) tokens = stand_in(directive, preprocessor_);
    tokens.push_back(after);
    push(tokens);
  }

  bool read_callee(Directive& directive) {
    Directive::Call& call = directive.call;
    bool wants_name = true;
    while (true) {
      const clang::Token token = append_next(directive);
      if (token.is(clang::tok::l_paren) && !wants_name) return true;
      if (token.is(clang::tok::coloncolon)) {
        call.qualifier += std::exchange(call.name, "") + "::";
        wants_name = true;
      } else if (token.is(clang::tok::identifier) && wants_name) {
        call.name = directive.spellings.back().text;
        call.name_location = token.getLocation();
        call.name_index = directive.tokens.size() - 1;
        wants_name = false;
      } else {
        refuse(directive, directive.span(), "expected the call of a kernel under this directive");
        return false;
      }
    }
  }

  bool read_arguments(Directive& directive) {
    const std::size_t begin = directive.tokens.size();
    int parentheses = 1;
    int braces = 0;
    while (parentheses > 0) {
      const clang::Token token = append_next(directive);
      if (token.is(clang::tok::l_paren)) ++parentheses;
      if (token.is(clang::tok::r_paren)) --parentheses;
      if (token.is(clang::tok::l_brace) && braces++ == 0 && parentheses == 1 &&
          directive.tokens.end()[-2].isOneOf(clang::tok::l_paren, clang::tok::comma)) {
        refuse(directive, directive.spellings.back().span,
               "a braced argument needs its type before it");
      }
      if (token.is(clang::tok::r_brace)) --braces;
      if (token.is(clang::tok::eof) || braces < 0 || (token.is(clang::tok::semi) && braces == 0)) {
        refuse(directive, directive.spellings[begin - 1].span, "expected ')' to close this call");
        return false;
      }
    }
    directive.call.arguments = {begin, directive.tokens.size() - 1};
    return true;
  }

  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& manager_;
  const Sources& sources_;
  Directives& directives_;
  Diagnostics& diagnostics_;
  Directive* deferred_ = nullptr;
  bool is_in_declare_block_ = false;
};

}  // namespace

void read_pragmas(clang::Preprocessor& preprocessor, const Sources& sources, Directives& directives,
                  Diagnostics& diagnostics) {
  preprocessor.AddPragmaHandler(new PragmaReader(preprocessor, sources, directives, diagnostics));
}

}  // namespace mglc
