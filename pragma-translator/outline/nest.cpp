#include "pragma-translator/outline/nest.hpp"

#include "pragma-translator/outline/refusal.hpp"
#include "pragma-translator/outline/usage.hpp"

namespace mglc {
namespace {

using clang::Expr;

bool mentions(const clang::Stmt* statement, const clang::VarDecl* variable) {
  if (statement == nullptr) return false;
  const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(statement);
  return (name != nullptr && name->getDecl() == variable) ||
         llvm::any_of(statement->children(),
                      [&](const clang::Stmt* child) { return mentions(child, variable); });
}

void read_start(const clang::ForStmt& loop, Level& level) {
  const auto* group = llvm::dyn_cast_or_null<clang::DeclStmt>(loop.getInit());
  if (group != nullptr && group->isSingleDecl()) {
    level.index = llvm::dyn_cast<clang::VarDecl>(group->getSingleDecl());
    if (level.index != nullptr) level.first = level.index->getInit();
    if (const auto* braces = llvm::dyn_cast_or_null<clang::InitListExpr>(level.first)) {
      level.first = braces->getNumInits() == 1 ? braces->getInit(0) : nullptr;
    }
  } else if (const clang::VarDecl* assigned = assigned_by(loop.getInit())) {
    level.index = assigned;
    level.first = llvm::cast<clang::BinaryOperator>(loop.getInit())->getRHS();
  }
  if (level.first == nullptr) {
    refuse(loop, "a parallel loop must begin by setting one index, as in 'int i = 0'");
  }
  const clang::QualType type = level.index->getType();
  if (!type->isIntegerType() || type->isBooleanType()) {
    refuse(*loop.getInit(), "the index of a parallel loop must be an integer, not '{}'",
           type.getAsString());
  }
}

void read_condition(const clang::ForStmt& loop, Level& level) {
  const auto* test = llvm::dyn_cast_or_null<clang::BinaryOperator>(
      loop.getCond() == nullptr ? nullptr : loop.getCond()->IgnoreImplicit()->IgnoreParens());
  if (test != nullptr && (test->isRelationalOp() || test->getOpcode() == clang::BO_NE)) {
    if (variable_in(test->getLHS()) == level.index) {
      level.bound = test->getRHS();
      level.relation = test->getOpcode();
    } else if (variable_in(test->getRHS()) == level.index) {
      level.bound = test->getLHS();
      level.relation = clang::BinaryOperator::reverseComparisonOp(test->getOpcode());
    }
  }
  if (level.bound == nullptr) {
    refuse(loop, "a parallel loop must compare '{}' itself with a bound, by <, <=, >, >= or !=",
           level.index->getName().str());
  }
}

/// Returns whether the increment has one of the known forms.
bool read_step(const Expr* increment, Level& level) {
  if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(increment)) {
    level.subtracts = unary->isDecrementOp();
    return unary->isIncrementDecrementOp() && variable_in(unary->getSubExpr()) == level.index;
  }
  const auto* assignment = llvm::dyn_cast<clang::BinaryOperator>(increment);
  if (assignment == nullptr || variable_in(assignment->getLHS()) != level.index) return false;
  const auto* sum = assignment;
  if (assignment->getOpcode() == clang::BO_Assign) {
    sum = llvm::dyn_cast<clang::BinaryOperator>(assignment->getRHS()->IgnoreParenImpCasts());
    if (sum == nullptr || !sum->isAdditiveOp()) return false;
  } else if (sum->getOpcode() != clang::BO_AddAssign && sum->getOpcode() != clang::BO_SubAssign) {
    return false;
  }
  level.subtracts = sum->getOpcode() == clang::BO_Sub || sum->getOpcode() == clang::BO_SubAssign;
  if (variable_in(sum->getLHS()) == level.index) {
    level.step = sum->getRHS();
  } else if (!level.subtracts && variable_in(sum->getRHS()) == level.index) {
    level.step = sum->getLHS();
  }
  return level.step != nullptr && level.step->getType()->isIntegerType();
}

const clang::Stmt* read_level(const clang::ForStmt& loop, Level& level) {
  read_start(loop, level);
  read_condition(loop, level);
  if (loop.getInc() == nullptr ||
      !read_step(loop.getInc()->IgnoreImplicit()->IgnoreParens(), level)) {
    refuse(loop, "a parallel loop must step '{}' by an integer, with ++, --, += or -=",
           level.index->getName().str());
  }
  return loop.getBody();
}

/// The loop that is all of a body, without braces and attributes.
const clang::Stmt& unwrapped(const clang::Stmt& statement) {
  if (const auto* hinted = llvm::dyn_cast<clang::AttributedStmt>(&statement)) {
    return unwrapped(*hinted->getSubStmt());
  }
  const auto* block = llvm::dyn_cast<clang::CompoundStmt>(&statement);
  return block != nullptr && block->size() == 1 ? unwrapped(*block->body_front()) : statement;
}

void check_is_rectangular(const Nest& nest) {
  const Level& inner = nest.levels.back();
  for (const Expr* part : {inner.first, inner.bound, inner.step}) {
    for (const Level& level : nest.levels) {
      if (!mentions(part, level.index)) continue;
      refuse(*part, "the bounds of a parallel loop cannot depend on '{}'{}",
             level.index->getName().str(), &level == &inner ? "" : "; collapse fewer loops");
    }
  }
}

}  // namespace

Nest read_nest(const clang::Stmt& statement, std::size_t depth) {
  Nest nest{.body = &statement};
  while (nest.levels.size() < depth) {
    const clang::Stmt& loop = nest.levels.empty() ? statement : unwrapped(*nest.body);
    Level& level = nest.levels.emplace_back(Level{.statement = &loop});
    const auto* range = llvm::dyn_cast<clang::CXXForRangeStmt>(&loop);
    if (const auto* counted = llvm::dyn_cast<clang::ForStmt>(&loop)) {
      nest.body = read_level(*counted, level);
    } else if (range != nullptr && range->getInit() == nullptr) {
      level.index = range->getLoopVariable();
      level.bound = range->getRangeInit();
      nest.body = range->getBody();
    } else if (nest.levels.size() == 1) {
      refuse(loop, "expected a 'for' loop under this directive");
    } else {
      refuse(loop, "'collapse({})' needs a 'for' loop here, and nothing beside it", depth);
    }
    check_is_rectangular(nest);
  }
  return nest;
}

}  // namespace mglc
