#pragma once

#include <clang/Frontend/CompilerInstance.h>

#include <set>

#include "kernel-analysis/analyser/frontend.hpp"

namespace vcl::analyser {

/// Clang, set up as a node's compiler for one request. It sees no file but the request's and
/// OpenCL C's header.
class Compiler final : clang::DiagnosticConsumer {
 public:
  /// `flags` are for `clang -cc1`.
  Compiler(const analysis::Request& request, const std::string& source,
           const std::vector<std::string>& flags);

  /// Throws Failure with the first error.
  void run(clang::FrontendAction& action);

  /// Those that an #if took for 0, as they are no macros.
  std::set<std::string> undefined_names;

 private:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override;

  clang::CompilerInstance instance_;
  std::string first_error_;
};

/// Whether an option of the build is one that only the preprocessor needs.
bool is_for_preprocessor(std::string_view option);

}  // namespace vcl::analyser
