#pragma once

#include <clang/AST/ASTContext.h>

namespace vcl::analyser {

/// Makes Analysis::source_for_parts of a preprocessed program. Empty if it cannot be done.
std::string rewrite_for_parts(clang::ASTContext& program, bool checks_bounds);

}  // namespace vcl::analyser
