// Runs the analyser. It is a process of its own, so that LLVM is never loaded into a program, and
// so that no source can crash the program or hold it up for long.
#pragma once

#include <functional>

#include "common/file_cache.hpp"
#include "kernel-analysis/summary/summary.hpp"

namespace vcl::analysis {

/// Where the analyser is installed, from the folder of the libraries.
inline constexpr const char* analyser_beside_libraries = "vcl/vcl-analyser";
inline constexpr const char* no_analyser =
    "the kernel analyser is missing: install the package vcl-analyser, or build VCL with LLVM 19";

/// The analyser beside the library that this code is a part of.
const std::string& installed_analyser();

/// Blocks, unless `cache` has the result. Whatever goes wrong is the result's `failure`.
/// `on_delay` is called once if it takes more than two seconds.
Analysis analyse(const Request& request, const std::string& analyser, const FileCache& cache,
                 const std::function<void()>& on_delay = {});

}  // namespace vcl::analysis
