#pragma once

#include "pragma-translator/frontend/sources.hpp"
#include "pragma-translator/outline/usage.hpp"

#include <optional>
#include <vector>

namespace mglc {

/// Code is quiet if it can neither touch an element of any array nor throw: it only computes with
/// named numbers and pointers, and swaps containers. Returns the mentions of those numbers that a
/// device could be using, or none if some part is not quiet. Null parts are skipped.
std::optional<std::vector<Extent>> numbers_if_quiet(llvm::ArrayRef<const clang::Stmt*> parts,
                                                    const Usage& usage, const Sources& sources);

}  // namespace mglc
