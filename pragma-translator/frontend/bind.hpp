#pragma once

#include "pragma-translator/frontend/sources.hpp"
#include "pragma-translator/frontend/survey.hpp"

#include <clang/AST/ASTContext.h>

namespace mglc {

/// For each kernel directive, its index in Program::kernels.
using KernelIndices = llvm::DenseMap<const Directive*, std::size_t>;

struct Binding {
  llvm::DenseSet<const Directive*> bound;  ///< Those that are in the program.
  bool knows_all_types = true;  ///< No template has a task that no instantiation has shown.
};

/// Adds the program's tasks, loops, waits and guards.
Binding bind_statements(const clang::ASTContext& context, const Survey& survey,
                        const Sources& sources, const KernelIndices& kernels, Program& program,
                        Diagnostics& diagnostics);

}  // namespace mglc
