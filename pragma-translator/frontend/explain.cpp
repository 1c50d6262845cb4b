#include "pragma-translator/frontend/explain.hpp"

#include "pragma-translator/frontend/raw_lexer.hpp"
#include "pragma-translator/frontend/reporter.hpp"
#include "pragma-translator/frontend/stand_in.hpp"
#include "pragma-translator/syntax/spelling.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticSema.h>

#include <algorithm>

namespace mglc {

bool Explainer::claim(const clang::Diagnostic& error) {
  // After code that has no end the rest of its file was skipped, and the parser is lost.
  if (std::ranges::count(so_far_.list(), Severity::fatal, &Diagnostic::severity) > 0) return true;
  const clang::SourceLocation location = error.getLocation();
  if (location.isInvalid()) return false;
  if (error.getID() == clang::diag::err_embedded_directive) return claim_embedded(location);

  for (Directive& directive : llvm::reverse(directives_)) {
    const bool is_at_callee = location == directive.call.name_location;
    if (location != directive.hash && !is_at_callee) continue;
    if (std::exchange(directive.is_valid, false)) {
      const bool is_redefined = error.getID() == clang::diag::err_redefinition;
      const Cause at_hash = is_redefined ? Cause::redefined : Cause::misplaced;
      claims_.push_back({is_at_callee ? Cause::unknown_kernel : at_hash, &directive, location});
    }
    return true;
  }
  return claim_kernel_name(error);
}

/// Clang drops a directive among a macro's arguments, and GCC would pass over it in silence.
bool Explainer::claim_embedded(clang::SourceLocation pragma) {
  const auto [file, offset] = preprocessor_.getSourceManager().getDecomposedLoc(pragma);
  RawLexer lexer(preprocessor_.getSourceManager().getBufferData(file), offset);
  if (lexer.next().text != "pragma" || lexer.next().text != "mgl") return false;
  directives_.push_back({.hash = pragma, .spellings = {{"", span_of(pragma)}}, .is_valid = false});
  claims_.push_back({Cause::in_macro, &directives_.back(), pragma});
  return true;
}

/// C++ does not know a kernel by its own name, so any use of that outside a task is an error.
bool Explainer::claim_kernel_name(const clang::Diagnostic& error) {
  namespace diag = clang::diag;
  const unsigned id = error.getID();
  const bool is_qualified = id == diag::err_no_member || id == diag::err_no_member_suggest;
  if (!is_qualified && id != diag::err_undeclared_var_use &&
      id != diag::err_undeclared_var_use_suggest) {
    return false;
  }
  const clang::SourceLocation location = error.getLocation();
  const auto [file, offset] = preprocessor_.getSourceManager().getDecomposedSpellingLoc(location);
  RawLexer lexer(preprocessor_.getSourceManager().getBufferData(file), offset);
  const Directive* kernel = find_kernel(lexer.next().text);
  if (kernel == nullptr) return false;

  if (is_qualified) {
    if (error.getArgKind(1) != clang::DiagnosticsEngine::ak_declcontext) return false;
    const auto& scope = *reinterpret_cast<const clang::DeclContext*>(error.getRawArg(1));
    const auto* type =
        preprocessor_.getIdentifierInfo(std::string(kernel_prefix) + kernel->code.kernel);
    if (!scope.isFileContext() || scope.lookup(type).empty()) return false;
    // `using ns::name;` The parser is at the semicolon, so what is pushed now comes right after it.
    if (lexer.peek().text == ";" && location.isFileID()) {
      push_tokens(using_stand_in(*kernel, scope, location, preprocessor_), preprocessor_);
      usings_.push_back(location);
      return true;
    }
  }
  // A task directive that was misspelt leaves such a call behind.
  if (directives_.back().is_valid) claims_.push_back({Cause::plain_call, kernel, location});
  return true;
}

void Explainer::explain(Diagnostics& diagnostics) const {
  for (const auto& [cause, directive, location] : claims_) {
    const std::string& kernel = directive->code.kernel;
    switch (cause) {
      case Cause::in_macro:
        diagnostics.error(directive->span(), "a directive cannot be in the arguments of a macro");
        break;
      case Cause::misplaced:
        diagnostics.error(directive->span(), "'{}' must stand where a {} can",
                          directive->spellings.front().text,
                          directive->code.begin.isValid() ? "declaration" : "statement");
        break;
      case Cause::redefined:
        diagnostics.error(directive->span(), "redefinition of kernel '{}'", kernel);
        diagnostics.note(find_kernel(kernel)->span(), "previous definition is here");
        break;
      case Cause::unknown_kernel:
        explain_unknown_kernel(*directive, diagnostics);
        break;
      case Cause::plain_call:
        diagnostics.error(span_of(location), "'{}' is a kernel; call it under '#pragma mgl task'",
                          kernel);
        break;
    }
  }
}

const Directive* Explainer::find_kernel(std::string_view name) const {
  const auto found = std::ranges::find_if(
      directives_, [&](const Directive& directive) { return directive.code.kernel == name; });
  return found == directives_.end() ? nullptr : &*found;
}

void Explainer::explain_unknown_kernel(const Directive& task, Diagnostics& diagnostics) const {
  const Directive::Call& call = task.call;
  const Span span = span_of(call.name_location);
  if (const Directive* kernel = find_kernel(call.name)) {
    const bool is_later =
        preprocessor_.getSourceManager().isBeforeInTranslationUnit(task.hash, kernel->hash);
    diagnostics.error(span, "kernel '{}{}' {}", call.qualifier, call.name,
                      is_later ? "is used before its definition" : "is not in scope here");
    diagnostics.note(kernel->span(), "'{}' is defined here", call.name);
    return;
  }
  std::vector<std::string_view> names;
  for (const Directive& directive : directives_) {
    if (!directive.code.kernel.empty()) names.emplace_back(directive.code.kernel);
  }
  diagnostics.error(span, "unknown kernel '{}'{}", call.name, did_you_mean(call.name, names));
}

}  // namespace mglc
