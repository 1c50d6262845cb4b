// A node's compiler has macros of its own, and only it knows them. So the preprocessor notes every
// answer that it has given about a macro which the program does not define, for the node to check.
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>

#include "kernel-analysis/analyser/compiler.hpp"

namespace vcl::analyser {
namespace {

struct Findings {
  std::set<std::string> own_names;  // that the program has defined or undefined so far
  std::set<std::string> assumptions;
  std::string compilers_own;  // a macro whose value cannot be checked
  std::string output;
  std::size_t header_end = 0;  // in the output
};

class MacroWatcher final : public clang::PPCallbacks {
 public:
  MacroWatcher(clang::Preprocessor& preprocessor, Findings& findings)
      : preprocessor_(preprocessor), findings_(findings) {}

 private:
  using Location = clang::SourceLocation;
  using Definition = clang::MacroDefinition;

  static std::string name_of(const clang::Token& token) {
    return token.getIdentifierInfo()->getName().str();
  }

  [[nodiscard]] bool is_in_program(Location location) const {
    const clang::SourceManager& sources = preprocessor_.getSourceManager();
    const Location used = sources.getExpansionLoc(location);
    return sources.getFileEntryRefForID(sources.getFileID(used)) &&
           sources.getFileID(used) != header_;
  }

  void FileChanged(Location location, FileChangeReason reason,
                   clang::SrcMgr::CharacteristicKind kind, clang::FileID left) override {
    if (reason == EnterFile && kind == clang::SrcMgr::C_System && header_.isInvalid() &&
        preprocessor_.getSourceManager().getFilename(location).ends_with("opencl-c-base.h")) {
      header_ = preprocessor_.getSourceManager().getFileID(location);
    }
    if (reason != ExitFile || left != header_ || header_.isInvalid()) return;
    findings_.header_end = findings_.output.size();
    for (clang::MacroInfo* macro : header_macros_) macro->DisableMacro();
  }

  void MacroDefined(const clang::Token& name, const clang::MacroDirective* directive) override {
    if (is_in_program(name.getLocation())) findings_.own_names.insert(name_of(name));
    const bool is_feature =
        name_of(name).starts_with("cl_") || name_of(name).starts_with("__opencl");
    if (preprocessor_.getSourceManager().getFileID(name.getLocation()) == header_ && !is_feature) {
      header_macros_.push_back(const_cast<clang::MacroInfo*>(directive->getMacroInfo()));
    }
  }

  void MacroUndefined(const clang::Token& name, const Definition& /*definition*/,
                      const clang::MacroDirective* /*directive*/) override {
    if (is_in_program(name.getLocation())) findings_.own_names.insert(name_of(name));
  }

  [[nodiscard]] bool is_compilers(const clang::Token& name) const {
    return is_in_program(name.getLocation()) && !findings_.own_names.contains(name_of(name));
  }

  void MacroExpands(const clang::Token& name, const Definition& definition,
                    clang::SourceRange /*range*/, const clang::MacroArgs* /*arguments*/) override {
    static const std::set<std::string> portable{"__LINE__", "__FILE__", "__COUNTER__", "_Pragma"};
    if (!is_compilers(name) || portable.contains(name_of(name))) return;
    const clang::MacroInfo& macro = *definition.getMacroInfo();
    if (macro.getNumTokens() == 1 && macro.tokens().front().is(clang::tok::numeric_constant)) {
      findings_.assumptions.insert(name_of(name) +
                                   " == " + preprocessor_.getSpelling(macro.tokens().front()));
    } else {
      findings_.compilers_own = name_of(name);
    }
  }

  void note_test(const clang::Token& name, const Definition& definition) {
    if (!is_compilers(name)) return;
    findings_.assumptions.insert((definition ? "defined(" : "!defined(") + name_of(name) + ')');
  }

  void Defined(const clang::Token& name, const Definition& definition,
               clang::SourceRange /*range*/) override {
    note_test(name, definition);
  }
  void Ifdef(Location /*at*/, const clang::Token& name, const Definition& definition) override {
    note_test(name, definition);
  }
  void Ifndef(Location /*at*/, const clang::Token& name, const Definition& definition) override {
    note_test(name, definition);
  }
  using PPCallbacks::Elifdef;
  using PPCallbacks::Elifndef;
  void Elifdef(Location /*at*/, const clang::Token& name, const Definition& definition) override {
    note_test(name, definition);
  }
  void Elifndef(Location /*at*/, const clang::Token& name, const Definition& definition) override {
    note_test(name, definition);
  }

  clang::Preprocessor& preprocessor_;
  Findings& findings_;
  clang::FileID header_;
  std::vector<clang::MacroInfo*> header_macros_;
};

class Preprocessing final : public clang::PreprocessorFrontendAction {
 public:
  explicit Preprocessing(Findings& findings) : findings_(findings) {}

 private:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<MacroWatcher>(preprocessor, findings_));
    clang::PreprocessorOutputOptions options;
    options.ShowCPP = options.ShowLineMarkers = options.UseLineDirectives = 1;
    llvm::raw_string_ostream stream(findings_.output);
    clang::DoPrintPreprocessedInput(preprocessor, &stream, options);
  }

  Findings& findings_;
};

}  // namespace

Preprocessed preprocess(const analysis::Request& request) {
  Findings findings;
  std::vector<std::string> flags{"-E", "-imacros", "opencl-c-base.h", "-I."};
  for (const std::string& option : request.options) {
    if (is_for_preprocessor(option)) flags.push_back(option);
    if (option.starts_with("-D") || option.starts_with("-U")) {
      findings.own_names.insert(option.substr(2, option.find_first_of("=(") - 2));
    }
  }
  Compiler compiler(request, request.source, flags);
  Preprocessing action(findings);
  compiler.run(action);

  if (!findings.compilers_own.empty()) {
    throw Failure("it uses " + findings.compilers_own + ", which differs between compilers");
  }
  for (const std::string& name : compiler.undefined_names) {
    findings.assumptions.insert("!defined(" + name + ')');
  }
  return {findings.output.substr(findings.header_end),
          {findings.assumptions.begin(), findings.assumptions.end()}};
}

}  // namespace vcl::analyser
