#include "pragma-translator/frontend/imports.hpp"

#include "pragma-translator/emit/rewrite.hpp"
#include "pragma-translator/frontend/c_writer.hpp"
#include "pragma-translator/frontend/raw_lexer.hpp"

#include <clang/AST/DeclCXX.h>

#include <array>

namespace mglc {
namespace {

/// Blanks what C++ adds to a function that is otherwise C. Columns stay where they are.
void reduce_to_c(std::string& text) {
  static constexpr std::array<std::string_view, 3> specifiers{"inline", "constexpr", "noexcept"};
  const std::string original = text;
  for (RawLexer lexer(original); !lexer.is_done();) {
    const RawToken token = lexer.next();
    if (token.text == "std" && lexer.peek().text == "::") {
      const std::size_t length = lexer.next().end() - token.offset;
      text.replace(token.offset, length, length, ' ');
    } else if (llvm::is_contained(specifiers, token.text)) {
      text.replace(token.offset, token.text.size(), token.text.size(), ' ');
    }
  }
}

}  // namespace

std::optional<Piece> Importer::macro(std::string_view name) const {
  const clang::SourceManager& manager = preprocessor_.getSourceManager();
  const clang::MacroInfo* definition =
      preprocessor_.getMacroDefinitionAtLoc(preprocessor_.getIdentifierInfo(name), place_)
          .getMacroInfo();
  // An editor's `#define global` must not take the word from the kernel.
  const llvm::StringRef word = llvm::StringRef(name).ltrim('_');
  if (definition == nullptr || definition->isBuiltinMacro() ||
      manager.isInSystemHeader(definition->getDefinitionLoc()) ||
      llvm::is_contained({"kernel", "global", "local", "constant", "private"}, word)) {
    return std::nullopt;
  }
  const auto extent = sources_.extent_of_tokens(
      {definition->getDefinitionLoc(), definition->getDefinitionEndLoc()});
  if (!extent) return std::nullopt;
  return Piece{Piece::Kind::macro, definition, definition->getDefinitionLoc(),
               line_marker(extent->first_line, extent->name) + "#define " + sources_.text(*extent)};
}

const clang::NamedDecl* Importer::find(std::string_view name) const {
  for (const clang::DeclContext* scope = &scope_; scope != nullptr; scope = scope->getParent()) {
    if (const auto* found = find_in(*scope, preprocessor_.getIdentifierInfo(name))) return found;
  }
  return nullptr;
}

const clang::NamedDecl* Importer::find_in(const clang::DeclContext& scope,
                                          clang::DeclarationName name) const {
  const clang::NamedDecl* found = nullptr;
  const auto consider = [&](const clang::NamedDecl* candidate) {
    const clang::SourceLocation location = candidate->getCanonicalDecl()->getLocation();
    if (location.isValid() &&
        preprocessor_.getSourceManager().isBeforeInTranslationUnit(location, place_)) {
      found = candidate->getUnderlyingDecl();
    }
  };
  if (scope.isFunctionOrMethod()) {  // it keeps no table of names
    for (const clang::Decl* declaration : scope.decls()) {
      const auto* named = llvm::dyn_cast<clang::NamedDecl>(declaration);
      if (named != nullptr && named->getDeclName() == name) consider(named);
    }
    return found;
  }
  if (!scope.isLookupContext()) return nullptr;
  for (const clang::NamedDecl* candidate : scope.lookup(name)) consider(candidate);
  for (const clang::UsingDirectiveDecl* directive : scope.using_directives()) {
    if (found != nullptr) break;
    for (const auto* candidate : directive->getNominatedNamespace()->lookup(name)) {
      consider(candidate);
    }
  }
  return found;
}

std::vector<Piece> Importer::pieces_for(const clang::NamedDecl& declaration) const {
  const auto* callee = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
  return callee != nullptr ? function(*callee) : write_as_c(declaration);
}

std::vector<Piece> Importer::constant_over_built_in(const std::string& name) const {
  const clang::NamedDecl* constant = find(name);
  if (!llvm::isa_and_nonnull<clang::VarDecl, clang::EnumConstantDecl>(constant)) return {};
  std::vector<Piece> pieces = write_as_c(*constant);
  if (!pieces.empty()) {
    pieces.push_back({Piece::Kind::macro, constant->getIdentifier(), constant->getLocation(),
                      "#undef " + name + "\n#define " + name + " mgl_" + name});
  }
  return pieces;
}

std::vector<Piece> Importer::function(const clang::FunctionDecl& declaration) const {
  const clang::SourceManager& manager = preprocessor_.getSourceManager();
  const clang::FunctionDecl* definition = declaration.getDefinition();
  if (definition == nullptr || definition->isCXXInstanceMember() ||
      manager.isInSystemHeader(definition->getLocation())) {
    return {};
  }
  const auto extent = sources_.extent_of_tokens(definition->getSourceRange());
  if (!extent) return {};
  std::string text = sources_.text(*extent);
  reduce_to_c(text);
  text.insert(0, manager.getExpansionColumnNumber(definition->getBeginLoc()) - 1, ' ');
  return {{Piece::Kind::function, definition, definition->getLocation(),
           line_marker(extent->first_line, extent->name) + text}};
}

}  // namespace mglc
