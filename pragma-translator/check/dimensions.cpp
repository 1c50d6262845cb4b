#include "pragma-translator/check/rules.hpp"

#include <fmt/core.h>

namespace mglc {
namespace {

constexpr std::size_t max_dimensions = 3;

void check_sizes(const Clause& clause, std::int64_t least, Diagnostics& diagnostics) {
  if (clause.items.size() > max_dimensions) {
    diagnostics.error(clause.items[max_dimensions].expression.span,
                      "'{}' has {} dimensions; a kernel has at most {}", clause.name,
                      clause.items.size(), max_dimensions);
  }
  for (const Item& size : clause.items) {
    check_count(size.expression, fmt::format("a {} size", clause.name), least, diagnostics);
  }
}

void check_groups(const Clause& global, const Clause& local, Diagnostics& diagnostics) {
  if (local.items.size() != global.items.size()) {
    diagnostics.error(local.span, "'local' has {} dimension{}, but 'global' has {}",
                      local.items.size(), local.items.size() == 1 ? "" : "s", global.items.size());
    return;
  }
  for (std::size_t i = 0; i < local.items.size(); ++i) {
    const std::int64_t whole = global.items[i].expression.constant.value_or(0);
    const std::int64_t group = local.items[i].expression.constant.value_or(0);
    if (group > 0 && whole > 0 && whole % group != 0) {
      diagnostics.error(local.items[i].expression.span,
                        "local size {} does not divide global size {}", group, whole);
    }
  }
}

void check_one_count(const Clause* clause, std::string_view what, std::int64_t least,
                     Diagnostics& diagnostics) {
  if (clause == nullptr) return;
  if (clause->items.size() > 1) {
    diagnostics.error(clause->items[1].expression.span,
                      "'{}' takes one number: a task is split along its last dimension",
                      clause->name);
  }
  check_count(clause->items.front().expression, what, least, diagnostics);
}

}  // namespace

void check_count(const Expression& count, std::string_view what, std::int64_t least,
                 Diagnostics& diagnostics) {
  const HostType& type = count.type;
  const bool is_integer = (type.is_number() || type.converts_to_number) && !type.is_floating();
  if (!type.is_dependent() && !is_integer) {
    diagnostics.error(count.span, "{} must be an integer, not '{}'", what, type.name);
  } else if (count.constant && *count.constant < least) {
    diagnostics.error(count.span, "{} must be at least {}, not {}", what, least, *count.constant);
  }
}

void check_dimensions(const Task& task, Diagnostics& diagnostics) {
  const Clause* global = task.find(ClauseKind::global);
  check_sizes(*global, 0, diagnostics);
  if (const Clause* local = task.find(ClauseKind::local)) {
    check_sizes(*local, 1, diagnostics);
    check_groups(*global, *local, diagnostics);
  }
  check_one_count(task.find(ClauseKind::parts), "the number of parts", 1, diagnostics);
  if (const Clause* along = task.find(ClauseKind::along)) {
    const Expression& dimension = along->items.front().expression;
    check_count(dimension, "a dimension", 0, diagnostics);
    if (along->items.size() > 1 || dimension.constant >= std::ssize(global->items)) {
      diagnostics.error(along->span, "'along' takes one of the {} dimensions of 'global', from 0",
                        global->items.size());
    }
  }
  check_one_count(task.find(ClauseKind::border), "the width of a border", 0, diagnostics);
}

}  // namespace mglc
