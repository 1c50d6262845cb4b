#pragma once

#include <clang/AST/Decl.h>
#include <clang/AST/Expr.h>
#include <clang/AST/Stmt.h>
#include <llvm/ADT/DenseSet.h>

namespace mglc {

/// The statements and expressions directly within one, OpenMP regions included.
llvm::SmallVector<const clang::Stmt*> children_of(const clang::Stmt& statement);

/// The variable that an expression is the name of, or null.
const clang::VarDecl* variable_in(const clang::Expr* expression);

/// The variable that a statement of the form `name = value` assigns to, or null.
const clang::VarDecl* assigned_by(const clang::Stmt* statement);

/// What a function does with its variables. Any doubt counts as a change and as an address.
class Usage {
 public:
  explicit Usage(const clang::Stmt& body) { visit(body); }

  [[nodiscard]] bool is_changed(const clang::Decl* name) const { return changed_.contains(name); }
  [[nodiscard]] bool is_addressed(const clang::Decl* name) const {
    return addressed_.contains(name);
  }
  /// Whether it is used only in `for` loops that begin by assigning to it, as in old C. No value
  /// then passes from one such loop to anything after it.
  [[nodiscard]] bool is_only_a_counter(const clang::VarDecl& variable) const {
    return variable.hasLocalStorage() && variable.getType()->isIntegerType() &&
           !used_freely_.contains(&variable) && !is_addressed(&variable);
  }
  /// Whether another variable of this name is declared after it and before `place`.
  [[nodiscard]] bool may_be_hidden(const clang::ValueDecl& name, clang::SourceLocation place) const;

 private:
  void visit(const clang::Stmt& statement);
  /// Returns whether `operand` is a variable's name.
  bool note(const clang::Expr* operand, bool changes, bool takes_address);

  llvm::DenseSet<const clang::Decl*> changed_;
  llvm::DenseSet<const clang::Decl*> addressed_;
  llvm::DenseSet<const clang::Decl*> used_freely_;
  llvm::SmallVector<const clang::Decl*> counting_;  // in the loops around the visit
  llvm::SmallVector<const clang::NamedDecl*> declared_;
};

}  // namespace mglc
