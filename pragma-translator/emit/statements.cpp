#include "pragma-translator/emit/emit.hpp"
#include "pragma-translator/emit/line_keeper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <span>

namespace mglc {
namespace {

/// The blanks between the start of the line and the extent, if nothing else is there.
std::string indent_of(const Extent& extent, const Files& files) {
  const std::string_view before = std::string_view(files[extent.file].text).substr(0, extent.begin);
  return std::string(before.substr(before.find_last_not_of(" \t") + 1));
}

std::string name_of(const Datum& datum) { return '"' + datum.parameters.front()->name + '"'; }

std::string names_of(const Launch& launch, const std::function<bool(const Datum&)>& is_wanted) {
  std::string names;
  for (const Datum& datum : launch.data) {
    if (is_wanted(datum)) names += (names.empty() ? "" : ", ") + name_of(datum);
  }
  return "{" + names + "}";
}

void write_data(LineKeeper& out, const Launch& launch, const Clause& clause, const Item& item) {
  const auto datum = std::ranges::find(launch.data, &item, &Datum::item);
  if (datum == launch.data.end() || datum->parameters.empty()) return;
  out.move_to(item.expression.line);
  const std::string method = datum->access == clause.kind ? clause.name : "inout";
  out << "." << method << "(" << name_of(*datum) << ", " << item;
  if (clause.kind == ClauseKind::reduction) {
    const Parameter& parameter = *datum->parameters.front();
    const std::string type = parameter.pointee.substr(parameter.pointee.find("__global ") + 9);
    out << fmt::format(R"(, "{}", "{}")", clause.word,
                       clause.identity && parameter.layout.shape != Layout::Shape::number
                           ? type
                           : parameter.number);
  }
  out << ")";
  if (clause.identity) {
    const bool is_number = datum->parameters.front()->layout.shape == Layout::Shape::number;
    out << (is_number ? ".number(" : ".record(") << name_of(*datum) << ", " << *clause.identity
        << ")";
  }
  for (std::size_t i = 1; i < datum->parameters.size(); ++i) {
    out << fmt::format(".same(\"{}\", {})", datum->parameters[i]->name, name_of(*datum));
  }
}

void write_clause(LineKeeper& out, const Launch& launch, const Clause& clause) {
  out.move_to(clause.line);
  switch (clause.kind) {
    case ClauseKind::global:
    case ClauseKind::local:
      out << "." << clause.name << "_size({";
      for (const Item& size : clause.items) {
        out << size.expression << (&size == &clause.items.back() ? "})" : ", ");
      }
      break;
    case ClauseKind::scatter:
      if (!launch.has_rows || &clause != launch.task->find(ClauseKind::scatter)) break;
      out << ".scatter(" << names_of(launch, &Datum::is_scattered) << ")";
      break;
    case ClauseKind::halo: {
      if (!launch.has_rows) break;
      const Expression& width = clause.items.back().expression;
      out << ".halo(" << names_of(launch, [&](const Datum& datum) { return datum.halo == &width; })
          << ", " << width << ")";
      break;
    }
    case ClauseKind::border:
    case ClauseKind::parts:
    case ClauseKind::along:
      out << "." << clause.name << "(" << clause.items.front().expression << ")";
      break;
    case ClauseKind::image: {
      const Datum& datum = *std::ranges::find(launch.data, &clause, &Datum::image);
      out << fmt::format(".image({}, {}, {{", name_of(datum),
                         datum.parameters.front()->has_real_pixels);
      for (const Item& size : std::span(clause.items).subspan(1)) out << size.expression << ", ";
      out << "})";
      break;
    }
    case ClauseKind::device:
      out << ".device(" << mglc::quoted(clause.word) << ")";
      break;
    default:
      for (const Item& item : clause.items) write_data(out, launch, clause, item);
  }
}

void write_argument(LineKeeper& out, const Expression& argument, const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::buffer) return;  // its clause has evaluated it
  const bool is_number = parameter.layout.shape == Layout::Shape::number;
  const char* by_value = is_number ? "number" : "record";
  out.move_to(argument.line);
  out << "." << (parameter.kind == Parameter::Kind::local ? "local_memory" : by_value) << "("
      << mglc::quoted(parameter.name) << ", " << argument << ")";
}

}  // namespace

void emit_task(const Launch& launch, const Files& files, std::vector<Edit>& edits) {
  const Task& task = *launch.task;
  const std::string indent = indent_of(task.call, files);
  LineKeeper clauses(task.extent, indent + "    ");
  if (indent_of(task.extent, files).empty()) clauses << indent;
  if (task.is_exposed) clauses << "MGL::directives::Guard(), ";
  clauses << fmt::format("MGL::directives::task<{}{}{}>()", task.qualifier, kernel_prefix,
                         launch.kernel->name);
  for (const Clause& clause : task.clauses) write_clause(clauses, launch, clause);
  if (launch.is_scattered && !launch.has_rows) clauses << ".scatter()";
  edits.push_back(clauses.edit());

  LineKeeper call(task.call, indent + "    ");
  call << "    ";
  for (std::size_t i = 0; i < task.arguments.size(); ++i) {
    for (const Item& item : launch.implied.items) {
      if (item.expression.span == task.arguments[i].span)
        write_data(call, launch, launch.implied, item);
    }
    write_argument(call, task.arguments[i], launch.kernel->parameters[i]);
  }
  edits.push_back((call.move_to(task.call.last_line) << ".run()").edit());
}

Edit emit_wait(const Statement& wait) {
  LineKeeper out(wait.extent, "    ");
  const char* separator = "";
  const auto write_calls = [&](ClauseKind kind, std::string_view function) {
    for (const Clause& clause : wait.clauses) {
      if (clause.kind != kind) continue;
      for (const Item& item : clause.items) {
        out << std::exchange(separator, ", ") << "MGL::directives::" << function << "(" << item
            << ")";
      }
    }
  };
  write_calls(ClauseKind::discard, "discard");
  write_calls(ClauseKind::on, "taskwait_on");
  if (wait.find(ClauseKind::on) == nullptr) out << separator << "MGL::directives::taskwait()";
  return (out << ";").edit();
}

}  // namespace mglc
