// Decides where a function waits for its parallel loops. The program must find their results as if
// each loop ended with a barrier, but a barrier brings all data to the host. So it is put off until
// a statement that might look: one that is not made of numbers, pointers and swaps alone. Such a
// quiet statement waits only for the numbers that it names.
#pragma once

#include "pragma-translator/frontend/sources.hpp"
#include "pragma-translator/frontend/survey.hpp"
#include "pragma-translator/outline/nest.hpp"
#include "pragma-translator/outline/usage.hpp"

#include <map>
#include <set>

namespace mglc {

/// What a parallel loop needs of the host before it starts.
struct LoopHead {
  std::vector<const clang::Expr*> numbers;  ///< Its bounds, and the numbers in its clauses.
  Loop* loop = nullptr;
};

/// Adds to `marks`, and to the loops. `heads` has every parallel loop of the function.
void place_barriers(const clang::FunctionDecl& function, const Usage& usage, const Survey& survey,
                    const Sources& sources, const std::map<const Directive*, LoopHead>& heads,
                    std::vector<Mark>& marks);

/// The empty extent after a statement and its semicolon. None if that is inside a macro.
std::optional<Extent> end_of(const clang::Stmt& statement, const Survey& survey,
                             const Sources& sources);

}  // namespace mglc
