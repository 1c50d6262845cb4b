#include "pragma-translator/frontend/bind.hpp"

#include "pragma-translator/frontend/expressions.hpp"
#include "pragma-translator/frontend/guards.hpp"
#include "pragma-translator/frontend/loops.hpp"
#include "pragma-translator/frontend/reporter.hpp"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/ExprCXX.h>

namespace mglc {
namespace {

/// Reads one stand-in back; stand_in.hpp has its form.
class SiteBinder {
 public:
  SiteBinder(const Survey::Site& site, const Sources& sources, const clang::ASTContext& context)
      : site_(site),
        directive_(*site.directive),
        sources_(sources),
        context_(context),
        parts_(children_of(*site.stand_in->getBody())) {}

  /// False if the parser reported an error in it.
  [[nodiscard]] bool is_sound() const {
    std::size_t expected = directive_.syntax.kind == DirectiveKind::task ? 2 : 0;
    for (const ClauseSyntax& clause : directive_.syntax.clauses) {
      expected += (clause.word ? 0 : 1) + (clause.identity.empty() ? 0 : 1);
    }
    const bool lacks_loop = directive_.syntax.kind == DirectiveKind::loop && site_.loop == nullptr;
    return directive_.is_valid && !lacks_loop && parts_.size() == expected &&
           llvm::all_of(parts_, [](const clang::Stmt* part) {
             const auto* expression = llvm::dyn_cast<clang::Expr>(part);
             return expression != nullptr && !expression->containsErrors();
           });
  }

  [[nodiscard]] Statement statement() const { return clauses().statement; }

  /// The statement, with the expressions that it was read from.
  [[nodiscard]] LoopSite clauses() const {
    LoopSite found{.site = &site_,
                   .statement = {directive_.extent, directive_.span(), {}, instantiation_note()}};
    Statement& result = found.statement;
    std::size_t next = 0;
    for (const ClauseSyntax& syntax : directive_.syntax.clauses) {
      const Token& name = directive_.spellings[syntax.name];
      const auto location = directive_.tokens[syntax.name].getLocation();
      found.items.emplace_back();
      Clause& clause = result.clauses.emplace_back(
          Clause{.kind = syntax.kind,
                 .name = name.text,
                 .span = {name.span.first, directive_.spellings[syntax.arguments.end].span.last},
                 .line = context_.getSourceManager().getPresumedLineNumber(location),
                 .items = syntax.word ? std::vector<Item>{} : items(syntax, *parts_[next++], found),
                 .word = syntax.word.value_or(syntax.combiner)});
      found.identities.emplace_back();
      if (syntax.identity.empty()) continue;
      const clang::Expr* identity = found.identities.back() = operands_of(*parts_[next++]).front();
      std::string code;
      for (std::size_t i = syntax.identity.begin; i < syntax.identity.end; ++i) {
        code += " " + directive_.spellings[i].text;
      }
      clause.identity = read(*identity);
      const auto* call = llvm::dyn_cast<clang::CallExpr>(identity);
      if (site_.loop == nullptr || call == nullptr) continue;
      clause.identity->code = fmt::format("{0}({1},{1})", syntax.combiner, code);
      found.numbers.push_back(call->getArg(call->getNumArgs() - 1));
    }
    return found;
  }

  /// Where the stand-in of the kernel that is called stands; invalid if that is not known.
  [[nodiscard]] clang::SourceLocation kernel() const {
    const auto* callee = llvm::cast<clang::Expr>(parts_[parts_.size() - 2]);
    const clang::TagDecl* type = callee->getType()->getAsTagDecl();
    return type == nullptr ? clang::SourceLocation() : type->getLocation();
  }

  [[nodiscard]] std::vector<Expression> arguments() const {
    std::vector<Expression> result;
    for (const clang::Expr* operand : operands_of(*parts_.back())) result.push_back(read(*operand));
    return result;
  }

 private:
  [[nodiscard]] Expression read(const clang::Expr& expression) const {
    return describe(expression, directive_, sources_, context_);
  }

  [[nodiscard]] std::vector<Item> items(const ClauseSyntax& syntax, const clang::Stmt& list,
                                        LoopSite& found) const {
    std::vector<Item> result;
    auto colon = syntax.colons.begin();
    for (const clang::Expr* operand : operands_of(list)) {
      const auto brackets = colon == syntax.colons.end() ? std::nullopt : colon->section;
      if (brackets && operand->getBeginLoc() == directive_.tokens[brackets->begin].getLocation()) {
        result.back().sections.push_back(section(*brackets, colon++->index, *operand));
        llvm::append_range(found.numbers, operands_of(*operand));
      } else {
        result.push_back({read(*operand), {}});
        (names_data(syntax.kind) ? found.items.back() : found.numbers).push_back(operand);
      }
    }
    return result;
  }

  [[nodiscard]] Section section(TokenRange brackets, std::size_t colon,
                                const clang::Expr& list) const {
    const std::vector<const clang::Expr*> bounds = operands_of(list);
    Section result{.span = {directive_.spellings[brackets.begin].span.first,
                            directive_.spellings[brackets.end - 1].span.last}};
    if (colon != brackets.begin + 1) result.first = read(*bounds.front());
    if (colon != brackets.end - 2) result.count = read(*bounds.back());
    return result;
  }

  [[nodiscard]] std::optional<Diagnostic> instantiation_note() const {
    const clang::FunctionDecl* function = site_.instantiation;
    if (function == nullptr) return std::nullopt;
    std::string name;
    llvm::raw_string_ostream stream(name);
    function->getNameForDiagnostic(stream, context_.getPrintingPolicy(), /*Qualified=*/true);
    const clang::SourceLocation point = function->getPointOfInstantiation();
    return Diagnostic{Severity::note, span_of(point.isValid() ? point : function->getLocation()),
                      "in instantiation of " +
                          (clang::isLambdaCallOperator(function) ? "a lambda" : "'" + name + "'") +
                          " requested here"};
  }

  const Survey::Site& site_;
  const Directive& directive_;
  const Sources& sources_;
  const clang::ASTContext& context_;
  llvm::SmallVector<const clang::Stmt*> parts_;
};

bool has_dependent_argument(const Task& task) {
  return llvm::any_of(task.arguments,
                      [](const Expression& argument) { return argument.type.is_dependent(); });
}

}  // namespace

Binding bind_statements(const clang::ASTContext& context, const Survey& survey,
                        const Sources& sources, const KernelIndices& kernels, Program& program,
                        Diagnostics& diagnostics) {
  Guards guards = place_guards(survey, sources);
  program.guards = std::move(guards.places);

  Binding binding;
  llvm::DenseSet<const Directive*> unchecked;
  llvm::DenseMap<const Directive*, std::size_t> loops;
  std::vector<LoopSite> loop_sites;
  for (const Survey::Site& site : survey.sites()) {
    const SiteBinder binder(site, sources, context);
    const Directive& directive = *site.directive;
    // A lambda in a variable template is met again, in no instantiated function.
    const bool is_first = site.instantiation == nullptr;
    if (!binder.is_sound() || (is_first && !binding.bound.insert(&directive).second)) continue;
    if (directive.syntax.kind == DirectiveKind::taskwait) {
      program.waits.push_back(binder.statement());
      continue;
    }
    if (directive.syntax.kind == DirectiveKind::loop) {
      LoopSite found = binder.clauses();
      if (is_first) {
        loops[&directive] = program.loops.size();
        program.loops.push_back({found.statement});
        program.loops.back().ends_with_barrier = guards.exposed.contains(&directive);
        unchecked.insert(&directive);
      }
      if (site.function->isDependentContext() || !loops.contains(&directive)) continue;
      unchecked.erase(&directive);
      found.loop = loops[&directive];
      loop_sites.push_back(std::move(found));
      continue;
    }

    const auto kernel = kernels.find(survey.directive_at(binder.kernel()));
    if (kernel == kernels.end()) {
      if (is_first) {
        diagnostics.error(directive.call.span,
                          "which kernel a task calls cannot depend on a template's parameters");
      }
      continue;
    }
    const Task& task = program.tasks.emplace_back(
        Task{binder.statement(), kernel->second, directive.call.qualifier, directive.call.extent,
             directive.call.span, binder.arguments(), guards.exposed.contains(&directive)});
    if (!has_dependent_argument(task)) {
      unchecked.erase(&directive);
    } else if (is_first) {
      unchecked.insert(&directive);
    }
  }
  bind_loops(loop_sites, survey, sources, program, diagnostics);
  binding.knows_all_types = unchecked.empty();
  return binding;
}

}  // namespace mglc
