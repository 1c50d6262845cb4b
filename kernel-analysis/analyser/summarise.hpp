#pragma once

#include "kernel-analysis/analyser/frontend.hpp"

namespace vcl::analyser {

/// One for each kernel. It changes the module.
std::vector<analysis::KernelSummary> summarise(llvm::Module& module);

}  // namespace vcl::analyser
