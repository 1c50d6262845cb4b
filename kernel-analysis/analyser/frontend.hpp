// Clang's part of the work. Its headers are slow to compile, so they stay behind this one.
#pragma once

#include <memory>
#include <stdexcept>

#include "kernel-analysis/summary/summary.hpp"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace vcl::analyser {

/// A program cannot be analysed. `what()` completes the sentence "it runs whole because ...".
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Preprocessed {
  /// It needs no header and no -D. OpenCL C's own macros stand unexpanded, since their values are
  /// each driver's business.
  std::string text;
  std::vector<std::string> assumptions;
};

Preprocessed preprocess(const analysis::Request& request);

struct Compiled {
  std::unique_ptr<llvm::Module> module;  ///< Not optimised.
  std::string source_for_parts;
};

Compiled compile(const analysis::Request& request, const std::string& preprocessed,
                 llvm::LLVMContext& context);

/// "line 7" in the program's own text, and "lib.h:7" in a header.
std::string place_in_source(std::string_view file, unsigned line);

}  // namespace vcl::analyser
