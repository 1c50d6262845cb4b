// Writes a loop nest of C++ as an OpenCL C kernel.
#pragma once

#include "pragma-translator/model/loop.hpp"
#include "pragma-translator/outline/nest.hpp"
#include "pragma-translator/outline/usage.hpp"

#include <vector>

namespace mglc {

/// An item of a data clause or of a reduction clause.
struct Listed {
  const clang::Expr* data = nullptr;
  std::string combiner;                       ///< Empty in a data clause.
  const clang::CallExpr* function = nullptr;  ///< A call of the combiner, if that is a function.
  bool is_vouched_for = false;                ///< The program says that no iterations share it.
};

struct ParallelLoop {
  const clang::FunctionDecl& function;  ///< Where it stands.
  const Usage& usage;                   ///< That function's.
  Nest nest;
  std::vector<Listed> listed;
  /// What the function's loops reduce into. These go by address, so they can stay on the devices.
  std::vector<const clang::Expr*> results;
};

/// The kernel takes, in order:
///  - for each loop, outermost first, its first index, its step and its number of iterations;
///  - if there is a reduction, the four numbers of `Shares` in mgl/directives/iterations.hpp;
///  - each operand: a number, or a buffer and how many of its elements come before index 0.
///
/// Throws Refusal.
LoopKernel outline(const ParallelLoop& loop);

}  // namespace mglc
