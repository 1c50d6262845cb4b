#include <clang/CodeGen/CodeGenAction.h>
#include <llvm/IR/Module.h>

#include "kernel-analysis/analyser/compiler.hpp"
#include "kernel-analysis/analyser/rewrite.hpp"

namespace vcl::analyser {
namespace {

class Compilation final : public clang::EmitLLVMOnlyAction {
 public:
  Compilation(llvm::LLVMContext* context, bool checks_bounds)
      : EmitLLVMOnlyAction(context), checks_bounds_(checks_bounds) {}

  std::string source_for_parts;

 private:
  void ExecuteAction() override {
    clang::CompilerInstance& compiler = getCompilerInstance();
    compiler.getCodeGenOpts().ClearASTBeforeBackend = 0;
    EmitLLVMOnlyAction::ExecuteAction();
    if (compiler.getDiagnostics().hasErrorOccurred()) return;
    source_for_parts = rewrite_for_parts(compiler.getASTContext(), checks_bounds_);
  }

  bool checks_bounds_;
};

}  // namespace

Compiled compile(const analysis::Request& request, const std::string& preprocessed,
                 llvm::LLVMContext& context) {
  // At -O0, the bodies of `inline` functions would be left out.
  Compiler compiler(
      request, preprocessed,
      {"-emit-llvm-only", "-finclude-default-header", "-fdeclare-opencl-builtins", "-O1",
       "-disable-llvm-passes", "-disable-lifetime-markers", "-fwrapv", "-fpreserve-vec3-type",
       "-debug-info-kind=line-tables-only", "-cl-kernel-arg-info"});
  Compilation action(&context, request.checks_bounds);
  compiler.run(action);
  return {action.takeModule(), std::move(action.source_for_parts)};
}

}  // namespace vcl::analyser
