#pragma once

#include "kernel-analysis/analyser/frontend.hpp"
#include "kernel-analysis/analyser/translator.hpp"

namespace vcl::analyser {

/// Completes a summary that has only names. Throws Failure if the kernel may touch memory in a way
/// that cannot be tied to an argument.
void add_accesses(llvm::Function& kernel, analysis::KernelSummary& summary);

}  // namespace vcl::analyser
