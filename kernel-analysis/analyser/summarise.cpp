#include "kernel-analysis/analyser/summarise.hpp"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "kernel-analysis/analyser/accesses.hpp"

namespace vcl::analyser {
namespace {

// Only passes that keep the source's arithmetic as it is. The optimiser's other passes assume that
// signed integers never overflow, and a driver's need not.
constexpr const char* passes =
    "always-inline,function(sroa,early-cse,simplifycfg,sroa,early-cse,loop-simplify)";

/// Kernels make a private variable volatile to steer a compiler, as CLBlast's do. Nothing else can
/// change it, so its value can be followed all the same.
void drop_private_volatility(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
    if (address == nullptr || !llvm::isa<llvm::AllocaInst>(address->stripInBoundsOffsets()))
      continue;
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) load->setVolatile(false);
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) store->setVolatile(false);
  }
}

void inline_all_calls(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    drop_private_volatility(function);
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes, nullptr, options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw std::runtime_error(LLVMGetErrorMessage(error));
}

analysis::KernelSummary summary_of(llvm::Function& kernel) {
  analysis::KernelSummary summary{kernel.getName().str()};
  const llvm::MDNode* names = kernel.getMetadata("kernel_arg_name");
  for (unsigned index = 0; index < kernel.arg_size(); ++index) {
    const auto* name = llvm::cast<llvm::MDString>(names->getOperand(index));
    summary.parameters.push_back({name->getString().str()});
  }
  try {
    analysis::KernelSummary followed = summary;
    add_accesses(kernel, followed);
    return followed;
  } catch (const Failure& failure) {
    summary.opacity = failure.what();
    summary.nodes = {{.value = 1}};
    return summary;
  }
}

}  // namespace

std::vector<analysis::KernelSummary> summarise(llvm::Module& module) {
  inline_all_calls(module);
  std::vector<analysis::KernelSummary> kernels;
  for (llvm::Function& function : module) {
    if (function.getCallingConv() != llvm::CallingConv::SPIR_KERNEL) continue;
    if (!function.isDeclaration()) kernels.push_back(summary_of(function));
  }
  return kernels;
}

}  // namespace vcl::analyser
