#include "pragma-translator/frontend/frontend.hpp"

#include "pragma-translator/frontend/bind.hpp"
#include "pragma-translator/frontend/conditions.hpp"
#include "pragma-translator/frontend/device.hpp"
#include "pragma-translator/frontend/explain.hpp"
#include "pragma-translator/frontend/pragmas.hpp"

#include <clang/Basic/Stack.h>
#include <fmt/core.h>

namespace mglc {
namespace {

/// A guess, which saves a pass when it is right and costs a parse when it is wrong.
bool seems_to_have_directives(const std::string& path) {
  const auto file = llvm::MemoryBuffer::getFile(path);
  return file && (*file)->getBuffer().contains("pragma mgl");
}

}  // namespace

/// One reading of the file, to some depth.
class Frontend::Pass {
 public:
  Pass(const Request& request, Compilation::Depth depth)
      : reporter(request.has_colour),
        compilation(Compilation::for_host(request.path, request.flags), reporter, depth) {
    clang::Preprocessor& preprocessor = compilation->getPreprocessor();
    const Sources& sources = Sources::attach(preprocessor);
    Diagnostics diagnostics;
    Explainer explainer(directives, diagnostics, preprocessor);
    read_pragmas(preprocessor, sources, directives, diagnostics);
    preprocessor.addPPCallbacks(
        std::make_unique<ConditionWatcher>(compilation->getSourceManager(), diagnostics));
    reporter.set_filter([&](const clang::Diagnostic& error) { return explainer.claim(error); });
    compilation->getDiagnostics().setErrorLimit(0);
    compilation.run();
    reporter.set_filter(nullptr);

    program.files = sources.files();
    if (directives.empty() || depth == Compilation::Depth::preprocess) return;
    for (const auto name : explainer.usings()) program.usings.push_back(sources.extent(name, name));
    explainer.explain(diagnostics);
    reporter.report(compilation->getDiagnostics(), diagnostics);
    if (!compilation->getDiagnostics().hasFatalErrorOccurred()) bind(sources);
  }

  Reporter reporter;
  Directives directives;
  Compilation compilation;
  Program program;
  bool knows_all_types = true;
  bool is_whole = false;  ///< Every directive is in the program.

 private:
  void bind(const Sources& sources) {
    const clang::ASTContext& context = compilation->getASTContext();
    const Survey survey(context, directives);
    DeviceChecker checker(compilation, sources, reporter);
    KernelIndices kernels;
    for (const Directive& directive : directives) {
      const DirectiveKind kind = directive.syntax.kind;
      const clang::DeclContext* scope = survey.scope_of(directive);
      if (kind == DirectiveKind::declare || kind == DirectiveKind::end) {
        program.declare_blocks.push_back(directive.extent);
        if (scope != nullptr) checker.check(directive, *scope);
      } else if (scope != nullptr) {
        kernels[&directive] = program.kernels.size();
        program.kernels.push_back(checker.check(directive, *scope));
      }
    }

    Diagnostics diagnostics;
    const Binding binding =
        bind_statements(context, survey, sources, kernels, program, diagnostics);
    knows_all_types = binding.knows_all_types;
    const auto lost = std::ranges::find_if(directives, [&](const Directive& directive) {
      return directive.syntax.kind != DirectiveKind::end && !binding.bound.contains(&directive) &&
             survey.scope_of(directive) == nullptr;
    });
    is_whole = lost == directives.end();
    // One that is in no function's body, yet parses, would stay in the output unheeded.
    if (!is_whole && reporter.getNumErrors() == 0 && !diagnostics.has_errors()) {
      diagnostics.error(lost->span(), "a directive cannot stand here");
    }
    reporter.report(compilation->getDiagnostics(), diagnostics);
  }
};

Frontend::Frontend(const Request& request) {
  using enum Compilation::Depth;
  clang::noteBottomOfStack();
  if (!seems_to_have_directives(request.path)) {
    pass_ = std::make_unique<Pass>(request, preprocess);
    if (!has_directives()) return;
  }
  pass_ = std::make_unique<Pass>(request, skip_library_bodies);
  // A template with a task may be instantiated only by the library, as by std::for_each.
  if (!pass_->knows_all_types) pass_ = std::make_unique<Pass>(request, everything);
}

Frontend::~Frontend() = default;

bool Frontend::has_directives() const { return !pass_->directives.empty(); }

const Program& Frontend::program() const { return pass_->program; }

bool Frontend::conclude(const Diagnostics& later, unsigned error_limit,
                        const std::function<bool()>& compiler_accepts) {
  Reporter& reporter = pass_->reporter;
  reporter.report(pass_->compilation->getDiagnostics(), later);
  const bool has_only_doubts =
      reporter.getNumErrors() > 0 && pass_->is_whole && !reporter.has_own_errors();
  if (has_only_doubts && compiler_accepts()) reporter.keep_only_own();
  fmt::print(stderr, "{}", reporter.text(pass_->compilation->getSourceManager(), error_limit));
  return reporter.getNumErrors() == 0;
}

}  // namespace mglc
