#include "pragma-translator/frontend/compilation.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Decl.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/PreprocessorOptions.h>

#include <stdexcept>

namespace mglc {
namespace {

class BodySkipper : public clang::ASTConsumer {
 public:
  explicit BodySkipper(const clang::SourceManager& manager) : filter_(manager) {}

  bool shouldSkipFunctionBody(clang::Decl* function) override {
    return filter_.is_library(function->getLocation());
  }

 private:
  LibraryFilter filter_;
};

class ParseAction : public clang::ASTFrontendAction {
 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& instance,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<BodySkipper>(instance.getSourceManager());
  }
};

llvm::IntrusiveRefCntPtr<clang::DiagnosticsEngine> silent_engine() {
  const auto options = llvm::makeIntrusiveRefCnt<clang::DiagnosticOptions>();
  return clang::CompilerInstance::createDiagnostics(options.get(), new clang::IgnoringDiagConsumer);
}

std::vector<const char*> joined(std::vector<const char*> arguments,
                                const std::vector<std::string>& flags, const std::string& path) {
  for (const std::string& flag : flags) arguments.push_back(flag.c_str());
  arguments.push_back(path.c_str());
  return arguments;
}

}  // namespace

std::shared_ptr<clang::CompilerInvocation> Compilation::for_host(
    const std::string& path, const std::vector<std::string>& flags) {
  // Warnings are the real compiler's to give, and so are the errors that it takes for warnings.
  const auto arguments = joined({MGLC_CLANG_DRIVER, "-resource-dir", MGLC_CLANG_RESOURCES,
                                 "-fsyntax-only", "-Wno-everything", "-x", "c++"},
                                flags, path);
  std::shared_ptr<clang::CompilerInvocation> invocation =
      clang::createInvocation(arguments, {.Diags = silent_engine(), .RecoverOnError = true});
  if (!invocation) throw std::runtime_error("Clang cannot be set up to read '" + path + "'");
  invocation->getFrontendOpts().DisableFree = false;
  return invocation;
}

std::shared_ptr<clang::CompilerInvocation> Compilation::for_device(
    const std::string& path, const std::string& text, const std::vector<std::string>& flags) {
  const auto arguments = joined(
      {"-triple", "spir64", "-x", "cl", "-cl-std=CL1.2", "-finclude-default-header",
       "-fdeclare-opencl-builtins", "-nostdsysteminc", "-resource-dir", MGLC_CLANG_RESOURCES, "-w"},
      flags, path);
  auto invocation = std::make_shared<clang::CompilerInvocation>();
  if (!clang::CompilerInvocation::CreateFromArgs(*invocation, arguments, *silent_engine())) {
    return nullptr;
  }
  invocation->getPreprocessorOpts().addRemappedFile(
      path, llvm::MemoryBuffer::getMemBufferCopy(text, path).release());
  return invocation;
}

Compilation::Compilation(std::shared_ptr<clang::CompilerInvocation> invocation,
                         clang::DiagnosticConsumer& consumer, Depth depth) {
  invocation->getFrontendOpts().SkipFunctionBodies = depth == Depth::skip_library_bodies;
  instance_.setInvocation(std::move(invocation));
  instance_.createDiagnostics(&consumer, /*ShouldOwnClient=*/false);
  if (depth == Depth::preprocess) {
    action_ = std::make_unique<clang::PreprocessOnlyAction>();
  } else {
    action_ = std::make_unique<ParseAction>();
  }
  const auto& inputs = instance_.getFrontendOpts().Inputs;
  if (!instance_.createTarget()) {
    throw std::runtime_error("Clang does not know the target that the -m flags describe");
  }
  if (inputs.empty() || !action_->BeginSourceFile(instance_, inputs.front())) {
    throw std::runtime_error("Clang cannot open the source file");
  }
}

Compilation::~Compilation() { action_->EndSourceFile(); }

void Compilation::run() {
  if (llvm::Error error = action_->Execute()) {
    throw std::runtime_error(llvm::toString(std::move(error)));
  }
}

bool LibraryFilter::is_library(clang::SourceLocation location) {
  if (location.isInvalid()) return true;
  location = manager_.getExpansionLoc(location);
  const auto [entry, is_new] = known_.try_emplace(manager_.getFileID(location));
  if (is_new) {
    entry->second = manager_.isInSystemHeader(location) &&
                    !manager_.getBufferData(entry->first).contains("mgl");
  }
  return entry->second;
}

}  // namespace mglc
