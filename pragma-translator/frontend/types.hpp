// Clang's types as the model's.
#pragma once

#include "pragma-translator/model/types.hpp"
#include "pragma-translator/outline/c_types.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

#include <optional>

namespace mglc {

/// None unless the type is plain data: numbers, and arrays and simple classes of them.
std::optional<Layout> layout_of(clang::QualType type, const clang::ASTContext& context);

HostType host_type_of(const clang::Expr& expression, const clang::ASTContext& context);

}  // namespace mglc
