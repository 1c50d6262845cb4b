#include "pragma-translator/frontend/guards.hpp"

#include "pragma-translator/frontend/types.hpp"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>

namespace mglc {
namespace {

using clang::Stmt;
using clang::VarDecl;

/// Whether a `goto` or a `switch` around the statement can jump into it.
bool has_label(const Stmt& statement, bool counts_cases = true) {
  if (llvm::isa<clang::LabelStmt>(statement)) return true;
  if (counts_cases && llvm::isa<clang::SwitchCase>(statement)) return true;
  if (llvm::isa<clang::Expr>(statement)) return false;
  counts_cases &= !llvm::isa<clang::SwitchStmt>(statement);
  return llvm::any_of(children_of(statement),
                      [&](const Stmt* child) { return has_label(*child, counts_cases); });
}

/// If not, a jump may cross the declaration, and so would cross a guard after it.
bool has_initializer(const clang::DeclStmt& statement) {
  return llvm::any_of(statement.decls(), [](const clang::Decl* declaration) {
    const auto* variable = llvm::dyn_cast<VarDecl>(declaration);
    if (variable == nullptr || !variable->hasLocalStorage() || !variable->hasInit()) return false;
    const auto* construction = llvm::dyn_cast<clang::CXXConstructExpr>(variable->getInit());
    return construction == nullptr || !construction->getConstructor()->isTrivial();
  });
}

class GuardPlacer {
 public:
  GuardPlacer(const Survey& survey, const Sources& sources, Guards& guards)
      : survey_(survey), sources_(sources), guards_(guards) {}

  void place(const clang::FunctionDecl& function) {
    const Stmt& body = *function.getBody();
    is_templated_ = function.isTemplated();
    find_addressed(body);

    Run entry{.is_needed = true};
    const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
    if (method != nullptr && method->isImplicitObjectMemberFunction() &&
        !clang::isLambdaCallOperator(method)) {
      entry.variables.push_back({"*this", true});
    }
    for (const clang::ParmVarDecl* parameter : function.parameters()) add(*parameter, entry);

    if (const auto* block = llvm::dyn_cast<clang::CompoundStmt>(&body)) {
      visit_block(*block, std::move(entry), false);
    } else {
      visit(body, true);  // a coroutine, or a function that is all one `try`
    }
  }

 private:
  /// Declarations that follow one another, and share the guard after the last.
  struct Run {
    std::vector<Guard::Variable> variables;
    bool is_needed = false;  ///< If not, it has only pointers and references, which own nothing.
  };

  /// A number can be a task's data only if its address is taken, or if a clause lists it.
  void find_addressed(const Stmt& statement) {
    const clang::Expr* operand = nullptr;
    if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(&statement)) {
      if (unary->getOpcode() == clang::UO_AddrOf) operand = unary->getSubExpr();
    } else if (const auto* comma = llvm::dyn_cast<clang::BinaryOperator>(&statement)) {
      if (comma->isCommaOp()) operand = comma->getRHS();
    } else if (llvm::isa<clang::UnaryExprOrTypeTraitExpr>(statement)) {
      return;
    } else if (const auto* group = llvm::dyn_cast<clang::DeclStmt>(&statement)) {
      const auto* variable = llvm::dyn_cast<VarDecl>(*group->decl_begin());
      if (variable != nullptr && variable->getType()->isReferenceType()) {
        operand = variable->getInit();
      }
    }
    if (operand != nullptr) {
      const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(operand->IgnoreParenImpCasts());
      if (name != nullptr) addressed_.insert(name->getDecl());
    }
    for (const Stmt* child : children_of(statement)) find_addressed(*child);
  }

  static bool is_closure(clang::QualType type) {
    const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
    return record != nullptr && record->isLambda();
  }

  /// Whether memory that a task can use may die with the variable.
  [[nodiscard]] bool may_own(const VarDecl& variable) const {
    if (!variable.hasLocalStorage()) return false;
    const clang::QualType type = variable.getType();
    if (type->isReferenceType()) {  // it keeps a temporary alive
      return variable.hasInit() && !variable.getInit()->IgnoreImplicit()->isLValue();
    }
    if (type->isPointerType() || is_closure(type) || is_standard(type, "span")) return false;
    return type->isArrayType() || type->isRecordType() || type->isDependentType() ||
           addressed_.contains(&variable);
  }

  void add(const VarDecl& variable, Run& run) const {
    const clang::QualType type = variable.getType().getNonReferenceType();
    const bool owns = may_own(variable);
    run.is_needed |= owns;
    if (variable.getIdentifier() == nullptr || variable.isParameterPack() ||
        type->isVariablyModifiedType() || type->isIncompleteArrayType() ||
        type.isVolatileQualified() || is_closure(type)) {
      return;
    }
    const bool is_set = variable.hasInit() || llvm::isa<clang::ParmVarDecl>(variable);
    const bool is_pointer = type->isPointerType() && !type->isFunctionPointerType() && is_set;
    if (owns || is_pointer || type->isArrayType() || type->isRecordType() ||
        type->isDependentType()) {
      const bool is_view = type->isPointerType() || is_standard(type, "span");
      run.variables.push_back({variable.getName().str(), !owns && !is_view});
    }
  }

  void add(const clang::DeclStmt& statement, Run& run) const {
    for (const clang::Decl* declaration : statement.decls()) {
      if (const auto* variable = llvm::dyn_cast<VarDecl>(declaration)) add(*variable, run);
    }
  }

  [[nodiscard]] bool declares_owner(const Stmt* statement) const {
    Run run;
    if (const auto* group = llvm::dyn_cast<clang::DeclStmt>(statement)) add(*group, run);
    return run.is_needed;
  }

  /// Whether an OpenMP construct gives its threads copies of a variable that may own memory.
  [[nodiscard]] bool copies_owner(const clang::OMPExecutableDirective& construct) const {
    // A task's implicit copies are not known before its template is instantiated.
    if (is_templated_ && clang::isOpenMPTaskingDirective(construct.getDirectiveKind())) return true;
    return llvm::any_of(construct.clauses(), [this](const clang::OMPClause* clause) {
      return clang::isOpenMPPrivate(clause->getClauseKind()) &&
             llvm::any_of(clause->children(), [this](const Stmt* child) {
               const auto* name = llvm::dyn_cast_or_null<clang::DeclRefExpr>(child);
               const auto* variable = name ? llvm::dyn_cast<VarDecl>(name->getDecl()) : nullptr;
               return variable != nullptr && may_own(*variable);
             });
    });
  }

  /// Whether the statement's own head, as in `for (auto copy : all)`, makes an owner.
  [[nodiscard]] bool has_owner_in_head(const Stmt& statement) const {
    if (const auto* construct = llvm::dyn_cast<clang::OMPExecutableDirective>(&statement)) {
      return copies_owner(*construct);
    }
    if (const auto* loop = llvm::dyn_cast<clang::CXXForRangeStmt>(&statement)) {
      return declares_owner(loop->getRangeStmt()) || declares_owner(loop->getLoopVarStmt()) ||
             (loop->getInit() != nullptr && declares_owner(loop->getInit()));
    }
    if (const auto* handler = llvm::dyn_cast<clang::CXXCatchStmt>(&statement)) {
      return handler->getExceptionDecl() != nullptr && may_own(*handler->getExceptionDecl());
    }
    return llvm::any_of(children_of(statement),
                        [this](const Stmt* child) { return declares_owner(child); });
  }

  void visit(const Stmt& statement, bool is_exposed) {
    if (!survey_.holds_site(&statement) || llvm::isa<clang::LambdaExpr>(statement)) return;
    if (const Directive* directive = survey_.directive_of(statement)) {
      if (is_exposed) guards_.exposed.insert(directive);
    } else if (const auto* block = llvm::dyn_cast<clang::CompoundStmt>(&statement)) {
      visit_block(*block, {}, is_exposed);
    } else {
      is_exposed = is_exposed || has_owner_in_head(statement);
      for (const Stmt* child : children_of(statement)) visit(*child, is_exposed);
    }
  }

  void visit_block(const clang::CompoundStmt& block, Run run, bool is_exposed) {
    const bool is_body = run.is_needed;
    llvm::ArrayRef<const Stmt*> rest(block.body_begin(), block.body_end());
    const auto last_holder = llvm::find_if(llvm::reverse(rest), [this](const Stmt* statement) {
      return survey_.holds_site(statement);
    });
    const auto count = static_cast<std::size_t>(rest.rend() - last_holder);

    clang::SourceLocation place = block.getLBracLoc();
    bool is_fenced = true;  // no jump can cross `place`
    for (std::size_t i = 0; i < count; ++i) {
      const Stmt* statement = rest[i];
      while (llvm::isa<clang::LabelStmt, clang::SwitchCase>(statement)) {
        statement = children_of(*statement).back();
      }
      const auto* group = llvm::dyn_cast<clang::DeclStmt>(statement);
      const bool joins_run = group != nullptr && statement == rest[i] && !survey_.holds_site(group);
      if (!joins_run && (run.is_needed || (is_body && !run.variables.empty()))) {
        const auto is_target = [](const Stmt* later) { return has_label(*later); };
        if (is_fenced || llvm::none_of(rest.drop_front(i), is_target)) {
          guards_.places.push_back({sources_.after(place), std::move(run.variables)});
        } else {
          is_exposed |= run.is_needed;
        }
      }
      if (!joins_run) {
        run = {};
        is_fenced = false;
        visit(*statement, is_exposed);
      }
      // A kernel's stand-in has no end to put a guard after.
      if (group != nullptr && survey_.directive_at(group->getBeginLoc()) == nullptr) {
        add(*group, run);
        place = group->getEndLoc();
        is_fenced |= has_initializer(*group);
      }
    }
  }

  const Survey& survey_;
  const Sources& sources_;
  Guards& guards_;
  llvm::DenseSet<const clang::Decl*> addressed_;
  bool is_templated_ = false;
};

}  // namespace

Guards place_guards(const Survey& survey, const Sources& sources) {
  Guards guards;
  for (const clang::FunctionDecl* function : survey.functions()) {
    GuardPlacer(survey, sources, guards).place(*function);
  }
  return guards;
}

}  // namespace mglc
