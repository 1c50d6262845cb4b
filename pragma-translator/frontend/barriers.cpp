#include "pragma-translator/frontend/barriers.hpp"

#include "pragma-translator/frontend/quiet.hpp"
#include "pragma-translator/frontend/reporter.hpp"

#include <clang/AST/StmtOpenMP.h>
#include <llvm/Support/SaveAndRestore.h>

namespace mglc {
namespace {

using clang::Stmt;

/// A branch or a loop: the expressions that steer it, and the statements under it.
struct Control {
  struct Branch {
    clang::SourceLocation before;  ///< The token.
    const Stmt* statement;
  };

  std::vector<const Stmt*> head;
  std::vector<Branch> branches;
  bool repeats = true;
};

std::optional<Control> control_of(const Stmt& statement) {
  if (const auto* s = llvm::dyn_cast<clang::ForStmt>(&statement)) {
    return Control{{s->getInit(), s->getConditionVariableDeclStmt(), s->getCond(), s->getInc()},
                   {{s->getRParenLoc(), s->getBody()}}};
  }
  if (const auto* s = llvm::dyn_cast<clang::WhileStmt>(&statement)) {
    return Control{{s->getConditionVariableDeclStmt(), s->getCond()},
                   {{s->getRParenLoc(), s->getBody()}}};
  }
  if (const auto* s = llvm::dyn_cast<clang::DoStmt>(&statement)) {
    return Control{{s->getCond()}, {{s->getDoLoc(), s->getBody()}}};
  }
  const auto* s = llvm::dyn_cast<clang::IfStmt>(&statement);
  if (s == nullptr || s->isConsteval()) return std::nullopt;
  Control control{{s->getInit(), s->getConditionVariableDeclStmt(), s->getCond()},
                  {{s->getRParenLoc(), s->getThen()}},
                  false};
  if (s->getElse() != nullptr) control.branches.push_back({s->getElseLoc(), s->getElse()});
  return control;
}

/// Whether leaving the block runs a destructor, which may do anything.
bool has_destructors(const clang::CompoundStmt& block) {
  return llvm::any_of(block.body(), [](const Stmt* statement) {
    const auto* group = llvm::dyn_cast<clang::DeclStmt>(statement);
    return group != nullptr && llvm::any_of(group->decls(), [](const clang::Decl* declaration) {
             const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
             if (variable == nullptr || !variable->hasLocalStorage()) return false;
             const bool names_other = variable->getType()->isReferenceType() &&
                                      variable->getInit()->IgnoreImplicit()->isLValue();
             return !names_other && variable->getType().getNonReferenceType().isDestructedType();
           });
  });
}

/// Each method is told whether a loop may be unfinished before the statement, and says whether one
/// may be after it.
class BarrierPlacer {
 public:
  BarrierPlacer(const Usage& usage, const Survey& survey, const Sources& sources,
                const std::map<const Directive*, LoopHead>& heads, std::vector<Mark>& marks)
      : usage_(usage), survey_(survey), sources_(sources), heads_(heads), marks_(marks) {}

  /// Nothing is unfinished before it, nor after.
  void visit_alone(const Stmt& statement) {
    if (!holds_loop(statement)) return;
    const llvm::SaveAndRestore jumps(may_jump_, false);
    const auto* block = llvm::dyn_cast<clang::CompoundStmt>(&statement);
    if (const LoopHead* head = head_of(statement)) {
      head->loop->ends_with_barrier = true;
    } else if (block != nullptr && is_open(*block)) {
      visit_block(*block, false, /*is_closed=*/true);
    } else {
      for (const Stmt* child : children_of(statement)) visit_alone(*child);
    }
  }

 private:
  [[nodiscard]] const LoopHead* head_of(const Stmt& statement) const {
    const auto found = heads_.find(survey_.directive_of(statement));
    return found == heads_.end() ? nullptr : &found->second;
  }

  /// A loop with `nowait` is the program's to wait for, and does not count.
  [[nodiscard]] bool holds_loop(const Stmt& statement) const {
    if (!survey_.holds_site(&statement) || llvm::isa<clang::LambdaExpr>(statement)) return false;
    if (survey_.directive_of(statement) != nullptr) {
      const LoopHead* head = head_of(statement);
      return head != nullptr && head->loop->find(ClauseKind::nowait) == nullptr;
    }
    return llvm::any_of(children_of(statement), [&](const Stmt* s) { return holds_loop(*s); });
  }

  /// Whether text can be put between its statements.
  [[nodiscard]] bool is_open(const clang::CompoundStmt& block) const {
    return block.getLBracLoc().isFileID() && llvm::all_of(block.body(), [&](const Stmt* child) {
             return end_of(*child, survey_, sources_);
           });
  }

  [[nodiscard]] bool is_open(const Control& control) const {
    return llvm::all_of(control.branches, [&](const Control::Branch& branch) {
      return branch.before.isFileID() && end_of(*branch.statement, survey_, sources_);
    });
  }

  void mark(Mark::Kind kind, const Extent& place) { marks_.push_back({kind, place, depth_}); }

  /// Whether all are quiet. If so, and if `is_pending`, their numbers are waited for.
  bool pass_quietly(llvm::ArrayRef<const Stmt*> parts, bool is_pending) {
    const auto numbers = numbers_if_quiet(parts, usage_, sources_);
    if (!numbers || !is_pending) return numbers.has_value();
    for (const Extent& number : *numbers) mark(Mark::Kind::number, number);
    return true;
  }

  /// None if the statement needs a barrier before it, and has not been visited.
  std::optional<bool> visit(const Stmt& statement, bool is_pending) {
    const llvm::SaveAndRestore deeper(depth_, depth_ + 1);
    if (const LoopHead* head = head_of(statement)) return visit_loop(*head, is_pending);
    if (const Directive* directive = survey_.directive_of(statement)) {
      const bool waits_for_all =
          directive->syntax.kind == DirectiveKind::taskwait &&
          std::ranges::count(directive->syntax.clauses, ClauseKind::on, &ClauseSyntax::kind) == 0;
      return waits_for_all ? std::optional(false) : std::nullopt;
    }
    if (!is_pending && !holds_loop(statement)) return false;
    if (const auto* block = llvm::dyn_cast<clang::CompoundStmt>(&statement)) {
      if (!is_open(*block)) return std::nullopt;
      return visit_block(*block, is_pending, has_destructors(*block));
    }
    if (const auto control = control_of(statement)) {
      // One that only the host runs may be long, and must not ask about its numbers each time.
      if (!is_open(*control) || (control->repeats && !holds_loop(statement)) ||
          !pass_quietly(control->head, is_pending || control->repeats)) {
        return std::nullopt;
      }
      return visit_branches(*control, is_pending || control->repeats);
    }
    const bool is_quiet = llvm::isa<clang::BreakStmt, clang::ContinueStmt>(statement)
                              ? may_jump_
                              : pass_quietly({&statement}, is_pending);
    return is_quiet ? std::optional(is_pending) : std::nullopt;
  }

  bool visit_loop(const LoopHead& head, bool is_pending) {
    Loop& loop = *head.loop;
    if (is_pending) {
      const std::vector<const Stmt*> parts(head.numbers.begin(), head.numbers.end());
      const auto numbers = numbers_if_quiet(parts, usage_, sources_);
      loop.begins_with_barrier |= !numbers;
      for (const Extent& number : numbers.value_or(std::vector<Extent>{})) {
        loop.awaited.insert(sources_.text(number));
      }
    }
    return is_pending || loop.find(ClauseKind::nowait) == nullptr;
  }

  bool visit_branches(const Control& control, bool is_pending) {
    const llvm::SaveAndRestore jumps(may_jump_, may_jump_ || control.repeats);
    bool stays_pending = is_pending;
    for (const auto& [before, statement] : control.branches) {
      if (const std::optional<bool> after = visit(*statement, is_pending)) {
        stays_pending |= *after;
        continue;
      }
      visit_alone(*statement);
      if (!is_pending) continue;
      mark(Mark::Kind::open_with_barrier, sources_.after(before));
      mark(Mark::Kind::close, *end_of(*statement, survey_, sources_));
    }
    return stays_pending;
  }

  /// A closed block leaves nothing unfinished.
  bool visit_block(const clang::CompoundStmt& block, bool is_pending, bool is_closed) {
    const llvm::SaveAndRestore jumps(may_jump_, may_jump_ && !is_closed);
    // After the statement before, since the next may be a line of the preprocessor's.
    Extent place = sources_.after(block.getLBracLoc());
    for (const Stmt* statement : block.body()) {
      const std::optional<bool> after = visit(*statement, is_pending);
      if (!after && is_pending) mark(Mark::Kind::barrier, place);
      if (!after) visit_alone(*statement);
      is_pending = after.value_or(false);
      place = *end_of(*statement, survey_, sources_);
    }
    if (is_closed && is_pending) mark(Mark::Kind::barrier, place);
    return is_pending && !is_closed;
  }

  const Usage& usage_;
  const Survey& survey_;
  const Sources& sources_;
  const std::map<const Directive*, LoopHead>& heads_;
  std::vector<Mark>& marks_;
  bool may_jump_ = false;  // the loop that `break` and `continue` are for expects unfinished ones
  int depth_ = 0;
};

}  // namespace

void place_barriers(const clang::FunctionDecl& function, const Usage& usage, const Survey& survey,
                    const Sources& sources, const std::map<const Directive*, LoopHead>& heads,
                    std::vector<Mark>& marks) {
  BarrierPlacer(usage, survey, sources, heads, marks).visit_alone(*function.getBody());
}

std::optional<Extent> end_of(const Stmt& statement, const Survey& survey, const Sources& sources) {
  const Directive* directive = survey.directive_of(statement);
  if (directive != nullptr && directive->syntax.kind == DirectiveKind::task) {
    return sources.after_statement(range_of(directive->call.span).getEnd());
  }
  const auto* construct = llvm::dyn_cast<clang::OMPExecutableDirective>(&statement);
  if (construct != nullptr && !construct->isStandaloneDirective()) {
    return end_of(*construct->getRawStmt(), survey, sources);
  }
  if (llvm::isa<clang::ForStmt, clang::CXXForRangeStmt, clang::WhileStmt, clang::IfStmt,
                clang::LabelStmt, clang::SwitchCase, clang::AttributedStmt>(statement)) {
    return end_of(*children_of(statement).back(), survey, sources);
  }
  if (const Directive* line = survey.directive_at(statement.getBeginLoc())) {
    return line->extent.finish();
  }
  if (construct != nullptr) return Extent{};  // it is not quiet, so nothing is put after it
  return sources.after_statement(statement.getEndLoc());
}

}  // namespace mglc
