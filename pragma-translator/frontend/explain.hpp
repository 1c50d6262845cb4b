#pragma once

#include "pragma-translator/frontend/directive.hpp"

#include <clang/Basic/Diagnostic.h>
#include <clang/Lex/Preprocessor.h>

#include <vector>

namespace mglc {

/// Takes Clang's errors about stand-ins, which the user never wrote, and says what caused them.
class Explainer {
 public:
  Explainer(Directives& directives, const Diagnostics& so_far, clang::Preprocessor& reader)
      : directives_(directives), so_far_(so_far), preprocessor_(reader) {}

  /// A Reporter::Filter.
  bool claim(const clang::Diagnostic& error);

  /// After the parse, when every kernel is known.
  void explain(Diagnostics& diagnostics) const;

  /// The names of kernels in using-declarations.
  [[nodiscard]] const std::vector<clang::SourceLocation>& usings() const { return usings_; }

 private:
  enum class Cause : std::uint8_t { in_macro, misplaced, redefined, unknown_kernel, plain_call };

  struct Claim {
    Cause cause;
    const Directive* directive;
    clang::SourceLocation location;
  };

  [[nodiscard]] const Directive* find_kernel(std::string_view name) const;
  bool claim_embedded(clang::SourceLocation pragma);
  bool claim_kernel_name(const clang::Diagnostic& error);
  void explain_unknown_kernel(const Directive& task, Diagnostics& diagnostics) const;

  Directives& directives_;
  const Diagnostics& so_far_;
  clang::Preprocessor& preprocessor_;
  std::vector<Claim> claims_;
  std::vector<clang::SourceLocation> usings_;
};

}  // namespace mglc
