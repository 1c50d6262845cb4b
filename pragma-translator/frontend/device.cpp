#include "pragma-translator/frontend/device.hpp"

#include "pragma-translator/emit/rewrite.hpp"
#include "pragma-translator/frontend/raw_lexer.hpp"
#include "pragma-translator/frontend/signature.hpp"

#include <clang/AST/Attr.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include <algorithm>
#include <list>

namespace mglc {
namespace {

/// A name that stands for the extensions that a declare block enables, which every kernel gets.
constexpr std::string_view extension_key = "EXTENSION";

std::string assemble(const std::vector<Piece>& found, const clang::SourceManager& manager) {
  std::list<Piece> pieces(found.begin(), found.end());
  pieces.sort([&](const Piece& a, const Piece& b) {
    if (a.kind != b.kind) return a.kind < b.kind;
    return a.kind >= Piece::Kind::function &&
           manager.isBeforeInTranslationUnit(a.location, b.location);
  });
  std::string text;
  for (const Piece& piece : pieces) text += piece.text.empty() ? "" : piece.text + '\n';
  return text;
}

/// What follows each `flag` in build options, joined to it or as the next word.
std::vector<llvm::StringRef> values_of(llvm::StringRef flag, llvm::StringRef options) {
  std::vector<llvm::StringRef> values;
  bool is_awaited = false;
  for (llvm::StringRef word : llvm::split(options, ' ')) {
    is_awaited |= word.consume_front(flag);
    if (!word.empty() && std::exchange(is_awaited, false)) values.push_back(word);
  }
  return values;
}

/// The `-D` options as lines of the program, so that they follow its code into other kernels.
std::string definitions_in(llvm::StringRef options) {
  std::vector<std::string> lines;
  for (const llvm::StringRef word : values_of("-D", options)) {
    const auto [name, value] = word.split('=');
    lines.push_back("#define " + name.str() + " " + (word.contains('=') ? value.str() : "1"));
  }
  return llvm::join(lines, "\n");
}

bool is_about_missing_name(unsigned id) {
  namespace diag = clang::diag;
  return llvm::is_contained<unsigned>(
      {diag::err_undeclared_var_use, diag::err_undeclared_var_use_suggest,
       diag::err_unknown_typename, diag::err_unknown_typename_suggest, diag::err_undeclared_use,
       diag::err_undeclared_use_suggest},
      id);
}

}  // namespace

/// One compilation of a unit, and the names that it may have lacked.
class DeviceChecker::Attempt {
 public:
  /// The directive's own code must end the text.
  Attempt(std::shared_ptr<clang::CompilerInvocation> invocation, const Directive& directive,
          bool has_colour)
      : reporter(has_colour),
        compilation_(std::move(invocation), reporter, Compilation::Depth::everything),
        sources_(Sources::attach(compilation_->getPreprocessor())),
        manager_(compilation_->getSourceManager()),
        directive_(directive) {
    reporter.set_filter([this](const clang::Diagnostic& error) {
      note_names(error);
      return false;
    });
    compilation_.run();
    for (const clang::Decl* declaration : declarations()) {
      const auto* tag = llvm::dyn_cast<clang::TagDecl>(declaration);
      if (tag != nullptr && tag->getDefinition() == nullptr) missing.insert(tag->getName().str());
    }
  }

  Reporter reporter;
  std::set<std::string> missing;
  std::set<std::string> uncalled;  ///< Built-in functions, such as `length`, that stand for values.
  std::set<std::string> suspects;  ///< The tokens around the first error, if it is of another kind.

  /// The functions, types, constants and macros that the directive's own code defines.
  std::set<std::string> own_names() {
    std::set<std::string> names;
    const auto add = [&](const clang::Decl* declaration) {
      const auto* named = llvm::dyn_cast<clang::NamedDecl>(declaration);
      if (named != nullptr && !named->isImplicit() && own_offset(named->getLocation())) {
        names.insert(named->getNameAsString());
      }
    };
    for (const clang::Decl* declaration : declarations()) {
      add(declaration);
      if (const auto* enumeration = llvm::dyn_cast<clang::EnumDecl>(declaration)) {
        llvm::for_each(enumeration->decls(), add);
      }
    }
    const clang::Preprocessor& preprocessor = compilation_->getPreprocessor();
    for (const auto& entry : preprocessor.macros()) {
      const clang::MacroInfo* macro = preprocessor.getMacroInfo(entry.first);
      if (macro != nullptr && own_offset(macro->getDefinitionLoc())) {
        names.insert(entry.first->getName().str());
      }
    }
    return names;
  }

  void read_kernel(Kernel& kernel, Diagnostics& diagnostics) {
    const clang::FunctionDecl* function = find_kernel();
    if (function == nullptr) {
      diagnostics.error(directive_.span(), "the code under this directive defines no kernel");
    } else if (function->getName() != kernel.name) {
      diagnostics.error(host_span(function->getLocation()),
                        "this kernel is called '{}', but its directive implements '{}'",
                        function->getName().str(), kernel.name);
    } else if (!function->hasAttr<clang::OpenCLKernelAttr>()) {
      diagnostics.error(host_span(function->getLocation()), "'{}' needs the qualifier 'kernel'",
                        kernel.name);
    } else {
      const auto to_host = [this](clang::SourceLocation place) { return host_span(place); };
      read_signature(*function, sources_, to_host, kernel, diagnostics);
    }
  }

  [[nodiscard]] const Files& files() const { return sources_.files(); }

 private:
  clang::DeclContext::decl_range declarations() {
    return compilation_->getASTContext().getTranslationUnitDecl()->decls();
  }

  const clang::FunctionDecl* find_kernel() {
    const clang::FunctionDecl* found = nullptr;
    for (const clang::Decl* declaration : declarations()) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      if (function == nullptr || !function->doesThisDeclarationHaveABody() ||
          !own_offset(function->getLocation())) {
        continue;
      }
      if (function->getName() == directive_.code.kernel) return function;
      if (function->hasAttr<clang::OpenCLKernelAttr>()) found = function;
    }
    return found;
  }

  /// The offset in the directive's own code of a location, or of the `#include` that leads to it.
  [[nodiscard]] std::optional<int> own_offset(clang::SourceLocation location) const {
    location = manager_.getExpansionLoc(location);
    while (location.isValid() && !manager_.isWrittenInMainFile(location)) {
      location = manager_.getIncludeLoc(manager_.getFileID(location));
    }
    const Extent& code = directive_.code.extent;
    const std::size_t begin = files().front().text.size() - 1 - (code.end - code.begin);
    if (location.isInvalid() || manager_.getFileOffset(location) < begin) return std::nullopt;
    return static_cast<int>(manager_.getFileOffset(location) - begin);
  }

  [[nodiscard]] Span host_span(clang::SourceLocation location) const {
    return span_of(directive_.code.begin.getLocWithOffset(own_offset(location).value_or(0)));
  }

  void note_names(const clang::Diagnostic& error) {
    const clang::SourceLocation location = error.getLocation();
    if (location.isInvalid()) return;
    const auto [file, offset] = manager_.getDecomposedSpellingLoc(location);
    const llvm::StringRef text = manager_.getBufferData(file);
    if (is_about_missing_name(error.getID())) {
      missing.emplace(RawLexer(text, offset).next().text);
    } else if (error.getID() == clang::diag::err_ovl_unresolvable) {
      uncalled.emplace(RawLexer(text, offset).next().text);
    } else if (reporter.getNumErrors() == 0) {
      RawLexer lexer(text, text.take_front(offset).rfind('\n') + 1);
      RawToken before;
      while (!lexer.is_done() && lexer.peek().offset < offset) before = lexer.next();
      suspects = {std::string(before.text), std::string(lexer.next().text)};
    }
  }

  Compilation compilation_;
  const Sources& sources_;
  const clang::SourceManager& manager_;
  const Directive& directive_;
};

bool DeviceChecker::Unit::add(const Piece& piece) {
  if (std::ranges::count(pieces, piece.origin, &Piece::origin) > 0) return false;
  pieces.push_back(piece);
  return true;
}

bool DeviceChecker::Unit::add(const Unit& other) {
  const std::size_t before = pieces.size();
  for (const Piece& piece : other.pieces) add(piece);
  folders.insert(other.folders.begin(), other.folders.end());
  is_valid &= other.is_valid;
  return pieces.size() > before;
}

Kernel DeviceChecker::check(const Directive& directive, const clang::DeclContext& scope) {
  Kernel kernel{.name = directive.code.kernel,
                .options = directive.syntax.word(ClauseKind::options),
                .extent = directive.extent,
                .is_in_namespace = scope.getRedeclContext()->isFileContext()};
  const Importer importer(host_->getPreprocessor(), sources_, scope, directive.hash);
  const Extent& extent = directive.code.extent;
  const std::string code = sources_.text(extent);
  const llvm::StringRef folder = llvm::sys::path::parent_path(sources_.files()[extent.file].name);
  const std::string path = (folder.empty() ? "." : folder.str()) + "/<kernel>";

  Unit& unit = units_.emplace_back();
  unit.is_valid = directive.is_valid;
  unit.folders.insert(llvm::sys::path::parent_path(path).str());
  unit.add({Piece::Kind::block, &directive, directive.hash,
            line_marker(extent.first_line, extent.name) + code});
  unit.add({Piece::Kind::macro, &directive.syntax, directive.hash, definitions_in(kernel.options)});
  add_named(unit, code, importer);

  Diagnostics diagnostics;
  std::optional<Attempt> attempt;
  do {
    auto invocation = Compilation::for_device(
        path, assemble(unit.pieces, host_->getSourceManager()), flags_for(unit, kernel));
    if (!invocation) {
      diagnostics.error(directive.span(), "'{}' are not OpenCL build options", kernel.options);
      reporter_.report(host_->getDiagnostics(), diagnostics);
      return kernel;
    }
    attempt.emplace(std::move(invocation), directive, reporter_.has_colour());
  } while (add_missing(unit, *attempt, importer));

  const bool is_kernel = directive.syntax.kind == DirectiveKind::kernel;
  for (const std::string& name : attempt->own_names()) {
    (is_kernel ? in_kernels_ : in_declare_blocks_)[name] = &unit;
  }
  if (!is_kernel && code.find(extension_key) != std::string::npos) {
    in_declare_blocks_[std::string(extension_key)] = &unit;
  }
  if (!unit.is_valid) return kernel;
  if (attempt->reporter.getNumErrors() > 0) {
    unit.is_valid = false;
    report_failure(unit, *attempt, directive, importer);
    return kernel;
  }
  if (is_kernel) attempt->read_kernel(kernel, diagnostics);
  reporter_.report(host_->getDiagnostics(), diagnostics);
  kernel.files = attempt->files();
  kernel.is_valid = !diagnostics.has_errors();
  return kernel;
}

/// Adds the declare blocks that the text names, and the host's macros that its preprocessor lines
/// name: that one of these is missing is no error.
void DeviceChecker::add_named(Unit& unit, const std::string& text, const Importer& importer) const {
  const auto add_block = [&](std::string_view name) {
    const auto block = in_declare_blocks_.find(name);
    if (block != in_declare_blocks_.end()) unit.add(*block->second);
    return block != in_declare_blocks_.end();
  };
  add_block(extension_key);

  bool is_condition = false;
  for (RawLexer lexer(text); !lexer.is_done();) {
    const RawToken token = lexer.next();
    if (token.starts_line) {
      const std::string_view keyword = lexer.peek().text;
      is_condition = token.starts_directive() && keyword != "define" && keyword != "undef";
    }
    if (!token.is_word || add_block(token.text) || !is_condition) continue;
    if (const auto macro = importer.macro(token.text); macro && unit.add(*macro)) {
      // What its body names is in the condition too.
      add_named(unit, "#if " + macro->text.substr(macro->text.find("#define") + 1), importer);
    }
  }
}

bool DeviceChecker::add_missing(Unit& unit, const Attempt& attempt,
                                const Importer& importer) const {
  const auto add_macros = [&](const std::set<std::string>& names) {
    const std::size_t before = unit.pieces.size();
    for (const std::string& name : names) {
      if (const auto macro = importer.macro(name)) unit.add(*macro);
    }
    return unit.pieces.size() > before;
  };
  bool has_grown = add_macros(attempt.missing) || add_macros(attempt.uncalled);
  for (const std::string& name : attempt.uncalled) {
    for (const Piece& piece : importer.constant_over_built_in(name)) has_grown |= unit.add(piece);
  }
  for (const std::string& name : attempt.missing) {
    if (importer.macro(name)) continue;
    const clang::NamedDecl* declaration = importer.find(name);
    const auto pieces = declaration ? importer.pieces_for(*declaration) : std::vector<Piece>{};
    // A kernel's own helper goes before the host's function of that name, but not before a type.
    const auto kernel = in_kernels_.find(name);
    if (kernel != in_kernels_.end() &&
        (pieces.empty() || pieces.back().kind == Piece::Kind::function)) {
      has_grown |= unit.add(*kernel->second);
      continue;
    }
    for (const Piece& piece : pieces) has_grown |= unit.add(piece);
  }
  // A macro for something other than a name, as in `float* RESTRICT p`, gives any kind of error.
  return has_grown || add_macros(attempt.suspects);
}

void DeviceChecker::report_failure(const Unit& unit, const Attempt& attempt,
                                   const Directive& directive, const Importer& importer) {
  reporter_.adopt(attempt.reporter, directive.hash);
  Diagnostics notes;
  for (const Piece& piece : unit.pieces) {
    if (piece.kind != Piece::Kind::function) continue;
    notes.note(span_of(piece.location),
               "this function is compiled as OpenCL C, as a kernel calls it");
  }
  for (const std::string& name : attempt.missing) {
    const clang::NamedDecl* declaration = importer.find(name);
    if (declaration == nullptr ||
        host_->getSourceManager().isInSystemHeader(declaration->getLocation())) {
      continue;
    }
    notes.note(span_of(declaration->getLocation()), "the host's '{}' is not {}", name,
               llvm::isa<clang::VarDecl>(declaration) ? "a constant; pass it as an argument"
                                                      : "a plain type or function");
  }
  reporter_.report(host_->getDiagnostics(), notes);
}

std::vector<std::string> DeviceChecker::flags_for(const Unit& unit, const Kernel& kernel) const {
  std::vector<std::string> flags;
  for (const std::string& folder : unit.folders) flags.insert(flags.end(), {"-iquote", folder});
  for (const llvm::StringRef folder : values_of("-I", kernel.options)) {
    flags.insert(flags.end(), {"-I", folder.str()});
  }
  for (const auto& entry : host_->getHeaderSearchOpts().UserEntries) {
    if (entry.Group == clang::frontend::Quoted || entry.Group == clang::frontend::Angled) {
      flags.insert(flags.end(), {"-I", entry.Path});
    }
  }
  for (const llvm::StringRef option : llvm::split(kernel.options, ' ')) {
    // The rest are in the program by now, or are for the driver's code generator.
    if (option.starts_with("-cl-std=")) flags.push_back(option.str());
  }
  return flags;
}

}  // namespace mglc
