#include "pragma-translator/check/plan.hpp"

#include "pragma-translator/check/rules.hpp"

#include <set>
#include <utility>

namespace mglc {
namespace {

/// Passes on each directive's diagnostics, less those that its template has given already.
class Findings {
 public:
  explicit Findings(Diagnostics& all) : all_(all) {}

  void add(const Statement& statement, const Diagnostics& found) {
    bool is_new = false;
    for (const Diagnostic& diagnostic : found.list()) {
      if (diagnostic.severity != Severity::note) {
        name_instantiation(statement, is_new);
        is_new = seen_.emplace(diagnostic.span.first, diagnostic.message).second;
      }
      if (is_new) all_.add(diagnostic.severity, diagnostic.span, diagnostic.message);
    }
    name_instantiation(statement, is_new);
  }

 private:
  void name_instantiation(const Statement& statement, bool is_wanted) {
    if (is_wanted && statement.instantiation) {
      all_.add(Severity::note, statement.instantiation->span, statement.instantiation->message);
    }
  }

  Diagnostics& all_;
  std::set<std::pair<std::uint32_t, std::string>> seen_;
};

void check_loop(const Loop& loop, Diagnostics& diagnostics) {
  for (const Clause& clause : loop.clauses) {
    for (const Item& item : clause.items) {
      if (clause.kind == ClauseKind::parts) {
        check_count(item.expression, "the number of parts", 1, diagnostics);
      }
      if (!names_data(clause.kind)) continue;
      check_item(item, diagnostics);
      if (clause.kind == ClauseKind::reduction) check_reduced(item, diagnostics);
    }
  }
}

Launch plan_task(const Task& task, const Kernel& kernel, Diagnostics& diagnostics) {
  Launch launch{.task = &task, .kernel = &kernel};
  collect_data(launch, diagnostics);
  if (kernel.is_valid && !diagnostics.has_errors()) bind_arguments(launch, diagnostics);
  if (kernel.is_valid && !diagnostics.has_errors()) bind_images(launch, diagnostics);
  if (kernel.is_valid && !diagnostics.has_errors()) bind_scatter(launch, diagnostics);
  check_dimensions(task, diagnostics);
  return launch;
}

}  // namespace

std::vector<Launch> plan(const Program& program, Diagnostics& diagnostics) {
  Findings findings(diagnostics);
  std::vector<Launch> launches;
  for (const Task& task : program.tasks) {
    Diagnostics found;
    Launch launch = plan_task(task, program.kernels[task.kernel], found);
    findings.add(task, found);
    if (!task.instantiation) launches.push_back(std::move(launch));
  }
  for (const Loop& loop : program.loops) {
    check_loop(loop, diagnostics);
  }
  for (const Statement& wait : program.waits) {
    Diagnostics found;
    for (const Clause& clause : wait.clauses) {
      for (const Item& item : clause.items) {
        check_item(item, found);
        if (clause.kind == ClauseKind::discard && item.sections.empty() &&
            item.expression.type.form == HostType::Form::pointer) {
          found.error(item.expression.span, "a pointer in 'discard' needs a section");
        }
      }
    }
    findings.add(wait, found);
  }
  return launches;
}

}  // namespace mglc
