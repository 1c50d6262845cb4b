#pragma once

#include "pragma-translator/frontend/sources.hpp"
#include "pragma-translator/frontend/survey.hpp"

#include <vector>

namespace mglc {

/// A `parallel for` in one function, which is no template.
struct LoopSite {
  const Survey::Site* site = nullptr;
  std::size_t loop = 0;  ///< Index in Program::loops.
  Statement statement;   ///< With the types that it has there.
  /// For each clause, the expressions of its items, without their sections.
  std::vector<std::vector<const clang::Expr*>> items;
  std::vector<const clang::Expr*> identities;  ///< For each clause; null if it has none.
  std::vector<const clang::Expr*> numbers;     ///< In its sections and other clauses.
};

/// Gives the program's loops their kernels, and places their barriers.
void bind_loops(const std::vector<LoopSite>& sites, const Survey& survey, const Sources& sources,
                Program& program, Diagnostics& diagnostics);

}  // namespace mglc
