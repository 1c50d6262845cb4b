// The C++ that Clang's parser gets in place of a directive. It lets the parser decide where the
// directive stands, which kernel it names and what its expressions mean.
//
//     kernel ... implements(f)          enum mgl_kernel_f {};
//     declare                           enum {};
//     task input(a, p[i:n]) global(n)   do { (false, a, p, sizeof(false, i, n, false), false);
//     f(a, p + i);                           sizeof(false, n, false);
//                                            mgl_kernel_f();
//                                            sizeof(false, a, p + i, false); } while (false);
//     parallel for reduction(+: s)      if (false) do { (false, s, false); } while (false); else
//
// The comma operator takes operands of any type and converts none; `false` at both ends makes
// Clang complete each of their classes. Numbers and arguments are under `sizeof` because a lambda
// need not capture a constant that the translated code only reads.
#pragma once

#include "pragma-translator/frontend/directive.hpp"

#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>

#include <vector>

namespace mglc {

/// A task's has no semicolon, since the call brings its own.
std::vector<clang::Token> stand_in(const Directive& directive, clang::Preprocessor& preprocessor);

/// `using ::scope::mgl_kernel_f;`
std::vector<clang::Token> using_stand_in(const Directive& kernel, const clang::DeclContext& scope,
                                         clang::SourceLocation location,
                                         clang::Preprocessor& preprocessor);

/// Makes these the next tokens that the preprocessor gives.
void push_tokens(const std::vector<clang::Token>& tokens, clang::Preprocessor& preprocessor,
                 bool expands_macros = false);

}  // namespace mglc
