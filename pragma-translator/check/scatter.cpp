// `scatter` and `halo`: a task can be split if no two parts write the same data.
#include "pragma-translator/check/rules.hpp"

#include <algorithm>
#include <span>

namespace mglc {
namespace {

Datum* find_listed(Launch& launch, const Item& item, const Clause& clause,
                   Diagnostics& diagnostics) {
  const Expression& data = item.expression;
  Datum* datum = find_datum(launch, data);
  if (datum != nullptr && !datum->parameters.empty()) return datum;
  const bool is_count = clause.kind == ClauseKind::scatter && data.type.is_number();
  diagnostics.error(data.span, "'{}' in '{}' is not a buffer of this task{}", data.code,
                    clause.name, is_count ? "; the number of parts goes in 'parts'" : "");
  return nullptr;
}

void widen(Datum& datum, const Expression& width, Span mention, Diagnostics& diagnostics) {
  const std::string& name = datum.item->expression.code;
  if (!datum.is_scattered) {
    diagnostics.error(mention, "'{}' has a halo but is not scattered", name);
  } else if (datum.written != nullptr) {
    diagnostics.error(
        mention,
        "'{}' is an output, so it cannot have a halo: parts would read what others are writing",
        name);
  } else if (datum.halo != nullptr) {
    diagnostics.error(mention, "'{}' has more than one halo", name);
  }
  datum.halo = &width;
}

/// `halo(a, b: width)`, or `halo(width)` for every scattered input.
void bind_halo(Launch& launch, const Clause& clause, Diagnostics& diagnostics) {
  const Expression& width = clause.items.back().expression;
  check_count(width, "the width of a halo", 0, diagnostics);
  for (const Item& item : std::span(clause.items).first(clause.items.size() - 1)) {
    if (Datum* datum = find_listed(launch, item, clause, diagnostics)) {
      widen(*datum, width, item.expression.span, diagnostics);
    }
  }
  if (clause.items.size() > 1) return;

  bool is_used = false;
  for (Datum& datum : launch.data) {
    if (!datum.is_scattered || datum.written != nullptr) continue;
    widen(datum, width, clause.span, diagnostics);
    is_used = true;
  }
  if (!is_used) {
    diagnostics.error(clause.span, "'halo' needs scattered data that is an input and no output");
  }
}

bool can_be_rewritten(const Kernel& kernel) {
  return kernel.parameters_end && kernel.body_begin &&
         std::ranges::all_of(kernel.parameters, [](const Parameter& parameter) {
           return parameter.kind != Parameter::Kind::buffer || parameter.name_extent;
         });
}

}  // namespace

void bind_scatter(Launch& launch, Diagnostics& diagnostics) {
  const Clause* scatter = launch.task->find(ClauseKind::scatter);
  const auto is_undeclared = [](const Datum& datum) {
    return datum.is_implied || datum.access == ClauseKind::reduction;
  };
  const Clause* along = launch.task->find(ClauseKind::along);
  launch.is_scattered = scatter != nullptr || along != nullptr ||
                        (!launch.data.empty() && std::ranges::all_of(launch.data, is_undeclared));
  launch.has_rows = scatter != nullptr && !scatter->items.empty() && along == nullptr &&
                    std::ranges::none_of(launch.data, is_undeclared) &&
                    std::ranges::none_of(launch.data, &Datum::image);
  for (const Clause& clause : launch.task->clauses) {
    if (!launch.is_scattered &&
        (clause.kind == ClauseKind::halo || clause.kind == ClauseKind::border ||
         clause.kind == ClauseKind::parts)) {
      diagnostics.error(clause.span, "'{}' needs a 'scatter' clause", clause.name);
    }
    if (clause.kind != ClauseKind::scatter) continue;
    for (const Item& item : clause.items) {
      if (!item.sections.empty()) {
        diagnostics.error(item.sections.front().span,
                          "a section belongs in 'input', 'output' or 'inout'; 'scatter' names the "
                          "data as the call does");
      } else if (Datum* datum = find_listed(launch, item, clause, diagnostics)) {
        datum->is_scattered = true;
      }
    }
  }
  if (!launch.has_rows || diagnostics.has_errors()) return;

  for (const Clause& clause : launch.task->clauses) {
    if (clause.kind == ClauseKind::halo) bind_halo(launch, clause, diagnostics);
  }
  for (const Datum& datum : launch.data) {
    if (datum.written == nullptr || datum.is_scattered) continue;
    const Expression& output = datum.written->expression;
    diagnostics.error(output.span,
                      "output '{}' must be scattered too, or every part would write all of it",
                      output.code);
  }
  if (!can_be_rewritten(*launch.kernel)) {
    diagnostics.error(scatter->span,
                      "kernel '{}' cannot be scattered, because it is declared twice or a macro "
                      "spells its parameters or its opening brace",
                      launch.kernel->name);
  }
}

}  // namespace mglc
