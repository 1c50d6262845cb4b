#include "pragma-translator/frontend/loops.hpp"

#include "pragma-translator/frontend/barriers.hpp"
#include "pragma-translator/frontend/reporter.hpp"
#include "pragma-translator/outline/outline.hpp"
#include "pragma-translator/outline/refusal.hpp"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/Mangle.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>

namespace mglc {
namespace {

constexpr std::int64_t deepest_nest = 3;

/// As `typeid` names it.
Trait type_trait(std::string code, clang::QualType type, clang::ASTContext& context) {
  Trait trait{.code = std::move(code)};
  llvm::raw_string_ostream stream(trait.value);
  clang::Qualifiers dropped;
  std::unique_ptr<clang::MangleContext>(context.createMangleContext())
      ->mangleCXXRTTIName(
          context.getUnqualifiedArrayType(type.getNonReferenceType().getCanonicalType(), dropped),
          stream);
  trait.value.erase(0, std::strlen("_ZTS"));
  return trait;
}

/// What tells this instantiation from others, in words that mean something inside the template.
std::vector<Trait> traits_of(const clang::FunctionDecl& function) {
  clang::ASTContext& context = function.getASTContext();
  std::vector<Trait> traits;
  const auto add = [&](const clang::TemplateParameterList& names,
                       const clang::TemplateArgumentList& arguments) {
    for (const auto& [name, argument] : llvm::zip(names, arguments.asArray())) {
      if (name->isImplicit() || name->getIdentifier() == nullptr) continue;
      if (argument.getKind() == clang::TemplateArgument::Type) {
        traits.push_back(type_trait(name->getNameAsString(), argument.getAsType(), context));
      } else if (argument.getKind() == clang::TemplateArgument::Integral) {
        const auto number = argument.getAsIntegral().extOrTrunc(64).getSExtValue();
        traits.push_back({name->getNameAsString(), false, std::to_string(number)});
      }
    }
  };
  for (const clang::DeclContext* scope = &function; scope != nullptr; scope = scope->getParent()) {
    if (const auto* type = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(scope)) {
      if (type->isExplicitSpecialization()) continue;
      const auto* partial = type->getSpecializedTemplateOrPartial()
                                .dyn_cast<clang::ClassTemplatePartialSpecializationDecl*>();
      add(partial != nullptr ? *partial->getTemplateParameters()
                             : *type->getSpecializedTemplate()->getTemplateParameters(),
          type->getTemplateInstantiationArgs());
    }
    const auto* outer = llvm::dyn_cast<clang::FunctionDecl>(scope);
    if (outer == nullptr || outer->getPrimaryTemplate() == nullptr) continue;
    const clang::TemplateParameterList& names =
        *outer->getPrimaryTemplate()->getTemplateParameters();
    add(names, *outer->getTemplateSpecializationArgs());
    if (llvm::none_of(names, std::mem_fn(&clang::Decl::isImplicit))) continue;
    for (const clang::ParmVarDecl* given : outer->parameters()) {  // some are `auto`
      if (given->getIdentifier() == nullptr) continue;
      traits.push_back(
          type_trait("decltype(" + given->getNameAsString() + ")", given->getType(), context));
    }
  }
  return traits;
}

/// The loops of one function.
class LoopBinder {
 public:
  LoopBinder(const clang::FunctionDecl& function, const std::vector<const LoopSite*>& sites,
             const Survey& survey, const Sources& sources)
      : function_(function), usage_(*function.getBody()), survey_(survey), sources_(sources) {
    for (const LoopSite* site : sites) {
      for (const auto& [clause, items] : llvm::zip(site->statement.clauses, site->items)) {
        if (clause.kind == ClauseKind::reduction) llvm::append_range(results_, items);
      }
    }
  }

  void bind(const LoopSite& site, Loop& loop) {
    const clang::Stmt& statement = *site.site->loop;
    LoopHead& head = heads_[site.site->directive] = {site.numbers, &loop};
    ParallelLoop parallel{function_, usage_, read_nest(statement, depth_of(site)), listed_in(site),
                          results_};
    const auto end = end_of(statement, survey_, sources_);
    if (!end) refuse(statement, "a parallel loop cannot end in the middle of a macro");
    loop.end = *end;

    std::vector<Loop::Bounds> bounds;
    for (const Level& level : parallel.nest.levels) {
      const std::string bound = code_of(level.bound);
      bounds.push_back(
          {level.is_over_range() ? "0" : code_of(level.first),
           level.is_over_range() ? "MGL::directives::memory_of(" + bound + ").count" : bound,
           level.step == nullptr ? "1" : code_of(level.step)});
      head.numbers.insert(head.numbers.end(), {level.first, level.bound, level.step});
    }
    LoopKernel kernel = outline(parallel);
    kernel.traits = traits_of(function_);
    for (const LoopKernel& other : loop.kernels) {
      if (bounds == loop.bounds &&
          (other.traits != kernel.traits ||
           (other.source == kernel.source && other.operands == kernel.operands))) {
        continue;
      }
      refuse(statement,
             "mglc cannot tell the instantiations of this loop apart; they must differ in a named "
             "type or integer parameter");
    }
    loop.bounds = std::move(bounds);
    loop.kernels.push_back(std::move(kernel));
  }

  void add_barriers(std::vector<Mark>& marks) const {
    place_barriers(function_, usage_, survey_, sources_, heads_, marks);
  }

 private:
  static std::size_t depth_of(const LoopSite& site) {
    const Clause* collapse = site.statement.find(ClauseKind::collapse);
    if (collapse == nullptr) return 1;
    const std::int64_t depth = collapse->items.front().expression.constant.value_or(0);
    if (collapse->items.size() > 1 || depth < 1 || depth > deepest_nest) {
      throw Refusal(range_of(collapse->span), "'collapse' takes a constant: 1, 2 or 3");
    }
    return static_cast<std::size_t>(depth);
  }

  static std::vector<Listed> listed_in(const LoopSite& site) {
    std::vector<Listed> listed;
    for (const auto& [clause, items, identity] :
         llvm::zip(site.statement.clauses, site.items, site.identities)) {
      if (!names_data(clause.kind)) continue;
      for (const clang::Expr* item : items) {
        listed.push_back({item, clause.word, llvm::dyn_cast_or_null<clang::CallExpr>(identity),
                          clause.kind == ClauseKind::inout});
      }
      if (identity != nullptr && listed.back().function == nullptr) {
        refuse(*identity, "'{}' is not a function", clause.word);
      }
    }
    return listed;
  }

  [[nodiscard]] std::string code_of(const clang::Expr* source) const {
    if (const auto extent = sources_.extent_of_tokens(source->getSourceRange())) {
      return sources_.text(*extent);
    }
    const auto number = source->getIntegerConstantExpr(function_.getASTContext());
    if (!number) refuse(*source, "a macro cannot hold only a part of a parallel loop's bound");
    return llvm::toString(*number, 10) + (number->isSigned() ? "" : "u");
  }

  const clang::FunctionDecl& function_;
  const Usage usage_;
  const Survey& survey_;
  const Sources& sources_;
  std::vector<const clang::Expr*> results_;
  std::map<const Directive*, LoopHead> heads_;
};

bool has_errors(const clang::Stmt& statement) {
  const auto* expression = llvm::dyn_cast<clang::Expr>(&statement);
  if (expression != nullptr) return expression->containsErrors();
  const auto* group = llvm::dyn_cast<clang::DeclStmt>(&statement);
  return (group != nullptr &&
          llvm::any_of(group->decls(), std::mem_fn(&clang::Decl::isInvalidDecl))) ||
         llvm::any_of(children_of(statement), [](const clang::Stmt* s) { return has_errors(*s); });
}

}  // namespace

void bind_loops(const std::vector<LoopSite>& sites, const Survey& survey, const Sources& sources,
                Program& program, Diagnostics& diagnostics) {
  llvm::MapVector<const clang::FunctionDecl*, std::vector<const LoopSite*>> by_function;
  for (const LoopSite& site : sites) by_function[site.site->function].push_back(&site);

  std::set<std::size_t> refused;
  for (const auto& [function, loops] : by_function) {
    LoopBinder binder(*function, loops, survey, sources);
    for (const LoopSite* site : loops) {
      try {
        if (has_errors(*site->site->loop)) {
          throw Refusal(range_of(site->statement.span), "Clang must be able to read this loop");
        }
        binder.bind(*site, program.loops[site->loop]);
      } catch (const Refusal& refusal) {
        if (!refused.insert(site->loop).second) continue;
        diagnostics.add(Severity::error, span_of(refusal.range), refusal.what());
        if (const auto& note = site->statement.instantiation) {
          diagnostics.add(note->severity, note->span, note->message);
        }
      }
    }
    if (refused.empty()) binder.add_barriers(program.marks);
  }
}

}  // namespace mglc
