// Rewrites a program so that it tests each of its accesses to global memory as it runs.
#pragma once

#include <clang/AST/ASTContext.h>

#include <functional>
#include <string>

namespace vcl::analyser {

/// The OpenCL C that the checks call. They find their BoundsTable in `vcl_grid.s3`.
extern const char* const bounds_check_functions;

/// Text to put before a place in the source. Calls for one place come in the order of the text.
using Insert = std::function<void(clang::SourceLocation before, const std::string& text)>;

/// Returns whether `body` has any access to check.
bool add_bounds_checks(const clang::Stmt& body, clang::ASTContext& program, const Insert& insert);

}  // namespace vcl::analyser
