#pragma once

#include "pragma-translator/frontend/directive.hpp"
#include "pragma-translator/frontend/sources.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

#include <vector>

namespace mglc {

/// Describes an expression that the user wrote in this directive or in its call.
Expression describe(const clang::Expr& expression, const Directive& directive,
                    const Sources& sources, const clang::ASTContext& context);

/// The operands between the ends of `(false, a, b, false)`, which may be under `sizeof`.
std::vector<const clang::Expr*> operands_of(const clang::Stmt& list);

}  // namespace mglc
