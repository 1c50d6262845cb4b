#pragma once

#include "pragma-translator/frontend/directive.hpp"
#include "pragma-translator/frontend/sources.hpp"
#include "pragma-translator/frontend/stand_in.hpp"

#include <clang/Lex/Pragma.h>

#include <vector>

namespace mglc {

/// Reads each `#pragma mgl` that the preprocessor reaches, with the code or the call under it, and
/// gives the parser a stand-in for them.
class PragmaReader : public clang::PragmaHandler {
 public:
  /// The arguments must outlive the reader, which the preprocessor comes to own.
  PragmaReader(clang::Preprocessor& preprocessor, const Sources& sources, Directives& directives,
               Diagnostics& diagnostics);

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer,
                    clang::Token& name) override;

 private:
  const clang::Token& append(Directive& directive, const clang::Token& token);
  const clang::Token& append_next(Directive& directive);
  void push(const std::vector<clang::Token>& tokens) { push_tokens(tokens, preprocessor_); }
  void refuse(Directive& directive, Span span, std::string message);

  void read_line(Directive& directive);
  void read_code(Directive& directive);
  void read_end(Directive& directive);
  void defer_call(Directive& directive);
  void read_call(Directive& directive);
  bool read_callee(Directive& directive);
  bool read_arguments(Directive& directive);

  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& manager_;
  const Sources& sources_;
  Directives& directives_;
  Diagnostics& diagnostics_;
  Directive* deferred_ = nullptr;
  bool is_in_declare_block_ = false;
};

}  // namespace mglc
