#pragma once

#include "pragma-translator/frontend/directive.hpp"
#include "pragma-translator/outline/usage.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Decl.h>
#include <clang/AST/Stmt.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <vector>

namespace mglc {

/// Where the stand-ins of the directives have ended up in the AST.
class Survey {
 public:
  /// A task, taskwait or parallel for directive in one function.
  struct Site {
    const Directive* directive;
    const clang::DoStmt* stand_in;
    const clang::FunctionDecl* instantiation;  ///< Null for the directive as written.
    const clang::FunctionDecl* function;       ///< The innermost around it.
    const clang::Stmt* loop;                   ///< What is under a `parallel for`.
  };

  Survey(const clang::ASTContext& context, const Directives& directives);

  /// Those as written, then those in instantiations.
  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }
  /// The functions and lambdas, as written, that hold a site or a lambda with one.
  [[nodiscard]] const std::vector<const clang::FunctionDecl*>& functions() const {
    return functions_;
  }

  /// The directive whose stand-in is at this location, or null.
  [[nodiscard]] const Directive* directive_at(clang::SourceLocation location) const {
    return by_hash_.lookup(location);
  }
  /// The directive that this statement stands for, or null.
  [[nodiscard]] const Directive* directive_of(const clang::Stmt& statement) const;
  /// The scope of a kernel or declare directive; null if the parser dropped it.
  [[nodiscard]] const clang::DeclContext* scope_of(const Directive& directive) const {
    return scopes_.lookup(&directive);
  }
  /// Whether the statement is a site or has one within it, lambdas included.
  [[nodiscard]] bool holds_site(const clang::Stmt* statement) const {
    return holders_.contains(statement);
  }

 private:
  bool find_sites(const clang::Stmt& statement, const clang::FunctionDecl& function,
                  bool is_in_lambda);

  llvm::DenseMap<clang::SourceLocation, const Directive*> by_hash_;
  llvm::DenseMap<const Directive*, const clang::DeclContext*> scopes_;
  llvm::DenseSet<const clang::Stmt*> holders_;
  std::vector<const clang::FunctionDecl*> functions_;
  std::vector<Site> sites_;
};

}  // namespace mglc
