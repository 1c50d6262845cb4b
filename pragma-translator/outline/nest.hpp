// Loops in OpenMP's canonical form, whose iterations can be counted before they run.
#pragma once

#include <clang/AST/Decl.h>
#include <clang/AST/Expr.h>
#include <clang/AST/StmtCXX.h>

#include <cstddef>
#include <string>
#include <vector>

namespace mglc {

/// `for (index = first; index < bound; index += step)`, or `for (index : bound)`.
struct Level {
  const clang::Stmt* statement = nullptr;
  const clang::VarDecl* index = nullptr;
  const clang::Expr* first = nullptr;  ///< Null in a loop over a range.
  const clang::Expr* bound = nullptr;
  const clang::Expr* step = nullptr;  ///< Null for 1.
  bool subtracts = false;
  clang::BinaryOperatorKind relation = clang::BO_LT;

  [[nodiscard]] bool is_over_range() const { return first == nullptr; }
};

struct Nest {
  std::vector<Level> levels;  ///< The outermost first.
  const clang::Stmt* body = nullptr;
};

/// Reads `depth` loops, each of which is all of the body of the one before. Throws Refusal.
Nest read_nest(const clang::Stmt& statement, std::size_t depth);

}  // namespace mglc
