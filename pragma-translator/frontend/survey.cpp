#include "pragma-translator/frontend/survey.hpp"

#include "pragma-translator/frontend/compilation.hpp"

#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/SetVector.h>

namespace mglc {
namespace {

/// Collects the user's function definitions and enumerations, instantiations included. Lambdas and
/// local classes are members of their scope too, so no statement needs to be read.
class DeclarationWalker {
 public:
  explicit DeclarationWalker(const clang::SourceManager& manager) : filter_(manager) {}

  std::vector<const clang::FunctionDecl*> functions;
  std::vector<const clang::EnumDecl*> enumerations;

  void walk(const clang::DeclContext& scope) {
    for (const clang::Decl* declaration : scope.decls()) visit(declaration);
  }

 private:
  void visit(const clang::Decl* declaration) {
    if (declaration == nullptr || filter_.is_library(declaration->getLocation()) ||
        !seen_.insert(declaration).second) {
      return;
    }
    if (const auto* befriended = llvm::dyn_cast<clang::FriendDecl>(declaration)) {
      visit(befriended->getFriendDecl());
    } else if (const auto* type = llvm::dyn_cast<clang::ClassTemplateDecl>(declaration)) {
      visit_template(*type);
    } else if (const auto* generic = llvm::dyn_cast<clang::FunctionTemplateDecl>(declaration)) {
      visit_template(*generic);
    } else if (const auto* enumeration = llvm::dyn_cast<clang::EnumDecl>(declaration)) {
      enumerations.push_back(enumeration);
    } else if (const auto* scope = llvm::dyn_cast<clang::DeclContext>(declaration)) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      if (function != nullptr && function->doesThisDeclarationHaveABody() &&
          function->getBody() != nullptr) {
        functions.push_back(function);
      }
      walk(*scope);
    }
  }

  void visit_template(const auto& declaration) {
    visit(declaration.getTemplatedDecl());
    for (const clang::Decl* specialization : declaration.specializations()) visit(specialization);
  }

  LibraryFilter filter_;
  llvm::DenseSet<const clang::Decl*> seen_;
};

/// The outermost instantiated function that this one is or lies in, or null.
const clang::FunctionDecl* instantiation_around(const clang::FunctionDecl& function) {
  const clang::FunctionDecl* found = nullptr;
  for (const clang::DeclContext* scope = &function; scope != nullptr; scope = scope->getParent()) {
    const auto* outer = llvm::dyn_cast<clang::FunctionDecl>(scope);
    if (outer != nullptr && outer->isTemplateInstantiation()) found = outer;
  }
  return found;
}

}  // namespace

Survey::Survey(const clang::ASTContext& context, const Directives& directives) {
  for (const Directive& directive : directives) by_hash_[directive.hash] = &directive;

  DeclarationWalker walker(context.getSourceManager());
  walker.walk(*context.getTranslationUnitDecl());
  for (const clang::EnumDecl* enumeration : walker.enumerations) {
    if (const Directive* directive = directive_at(enumeration->getLocation())) {
      scopes_.try_emplace(directive, enumeration->getDeclContext());
    }
  }
  for (const clang::FunctionDecl* function : walker.functions) {
    if (instantiation_around(*function) != nullptr) continue;
    if (find_sites(*function->getBody(), *function, false)) functions_.push_back(function);
  }
  for (const clang::FunctionDecl* function : walker.functions) {
    if (instantiation_around(*function) != nullptr)
      find_sites(*function->getBody(), *function, false);
  }
}

const Directive* Survey::directive_of(const clang::Stmt& statement) const {
  const bool may_stand_in = llvm::isa<clang::DoStmt, clang::IfStmt>(statement);
  return may_stand_in ? directive_at(statement.getBeginLoc()) : nullptr;
}

bool Survey::find_sites(const clang::Stmt& statement, const clang::FunctionDecl& function,
                        bool is_in_lambda) {
  bool holds = false;
  if (const Directive* directive = directive_of(statement)) {
    // A lambda's sites are listed when its call operator has its turn.
    const auto* head = llvm::dyn_cast<clang::IfStmt>(&statement);
    const auto* stand_in = llvm::dyn_cast<clang::DoStmt>(head ? head->getThen() : &statement);
    if (!is_in_lambda && stand_in != nullptr) {
      sites_.push_back({directive, stand_in, instantiation_around(function), &function,
                        head ? head->getElse() : nullptr});
    }
    holds = true;
  } else {
    is_in_lambda |= llvm::isa<clang::LambdaExpr>(statement);
    for (const clang::Stmt* child : children_of(statement)) {
      holds |= find_sites(*child, function, is_in_lambda);
    }
  }
  if (holds) holders_.insert(&statement);
  return holds;
}

}  // namespace mglc
