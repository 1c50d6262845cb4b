#include "pragma-translator/outline/usage.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

namespace mglc {

llvm::SmallVector<const clang::Stmt*> children_of(const clang::Stmt& statement) {
  if (const auto* region = llvm::dyn_cast<clang::CapturedStmt>(&statement)) {
    return {region->getCapturedStmt()};
  }
  llvm::SmallVector<const clang::Stmt*> children;
  for (const clang::Stmt* child : statement.children()) {
    if (child != nullptr) children.push_back(child);
  }
  return children;
}

const clang::VarDecl* variable_in(const clang::Expr* expression) {
  const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(expression->IgnoreParenImpCasts());
  return name == nullptr ? nullptr : llvm::dyn_cast<clang::VarDecl>(name->getDecl());
}

const clang::VarDecl* assigned_by(const clang::Stmt* statement) {
  const auto* assignment = llvm::dyn_cast_or_null<clang::BinaryOperator>(statement);
  const bool assigns = assignment != nullptr && assignment->getOpcode() == clang::BO_Assign;
  return assigns ? variable_in(assignment->getLHS()) : nullptr;
}

bool Usage::may_be_hidden(const clang::ValueDecl& name, clang::SourceLocation place) const {
  const clang::SourceManager& manager = name.getASTContext().getSourceManager();
  return llvm::any_of(declared_, [&](const clang::NamedDecl* other) {
    return other->getDeclName() == name.getDeclName() &&
           manager.isBeforeInTranslationUnit(name.getLocation(), other->getLocation()) &&
           manager.isBeforeInTranslationUnit(other->getLocation(), place);
  });
}

bool Usage::note(const clang::Expr* operand, bool changes, bool takes_address) {
  const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(operand->IgnoreParens());
  if (name == nullptr) return false;
  const clang::ValueDecl* variable = name->getDecl();
  if (changes && !variable->getType().isConstQualified()) changed_.insert(variable);
  if (takes_address) addressed_.insert(variable);
  if (!llvm::is_contained(counting_, variable)) used_freely_.insert(variable);
  return true;
}

void Usage::visit(const clang::Stmt& statement) {
  if (const auto* lambda = llvm::dyn_cast<clang::LambdaExpr>(&statement)) {
    const auto outer = std::exchange(counting_, {});
    visit(*lambda->getBody());
    counting_ = outer;
    return;
  }
  const std::size_t depth = counting_.size();
  if (const auto* cast = llvm::dyn_cast<clang::ImplicitCastExpr>(&statement)) {
    const bool loads = cast->getCastKind() == clang::CK_LValueToRValue;
    if ((loads || cast->getType().isConstQualified()) && note(cast->getSubExpr(), false, !loads)) {
      return;
    }
  } else if (const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(&statement)) {
    if (binary->isAssignmentOp() && note(binary->getLHS(), true, false)) {
      return visit(*binary->getRHS());
    }
  } else if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(&statement)) {
    if (unary->isIncrementDecrementOp() && note(unary->getSubExpr(), true, false)) return;
  } else if (const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(&statement)) {
    note(name, true, true);
  } else if (const auto* loop = llvm::dyn_cast<clang::ForStmt>(&statement)) {
    if (const clang::VarDecl* counter = assigned_by(loop->getInit())) {
      visit(*llvm::cast<clang::BinaryOperator>(loop->getInit())->getRHS());
      counting_.push_back(counter);
    }
  } else if (const auto* group = llvm::dyn_cast<clang::DeclStmt>(&statement)) {
    for (const clang::Decl* declaration : group->decls()) {
      if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration)) {
        declared_.push_back(variable);
      }
    }
  }
  for (const clang::Stmt* child : children_of(statement)) visit(*child);
  counting_.resize(depth);
}

}  // namespace mglc
