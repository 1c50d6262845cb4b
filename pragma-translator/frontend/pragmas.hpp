#pragma once

#include "pragma-translator/frontend/directive.hpp"
#include "pragma-translator/frontend/sources.hpp"

namespace mglc {

/// Reads each `#pragma mgl` that the preprocessor reaches, with the code or the call under it, and
/// gives the parser a stand-in for them. The arguments must outlive the preprocessor's run.
void read_pragmas(clang::Preprocessor& preprocessor, const Sources& sources, Directives& directives,
                  Diagnostics& diagnostics);

}  // namespace mglc
