#pragma once

#include "pragma-translator/frontend/sources.hpp"
#include "pragma-translator/model/program.hpp"

#include <clang/AST/Decl.h>

#include <functional>

namespace mglc {

/// Gives the place in the host's code of a location in a device program.
using HostSpan = std::function<Span(clang::SourceLocation)>;

/// Fills in the kernel's parameters, and the places where a scattered kernel differs.
void read_signature(const clang::FunctionDecl& function, const Sources& sources,
                    const HostSpan& host_span, Kernel& kernel, Diagnostics& diagnostics);

}  // namespace mglc
