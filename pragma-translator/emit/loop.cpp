#include "pragma-translator/emit/emit.hpp"
#include "pragma-translator/emit/line_keeper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

namespace mglc {
namespace {

constexpr std::string_view barrier = " MGL::directives::taskwait();";

std::string description(const LoopKernel& kernel) {
  static constexpr std::array kinds{"kValue", "kCount", "kInput", "kOutput", "kReduction"};
  std::string levels;
  for (const Counting& level : kernel.levels) {
    levels += fmt::format(R"({{"{}", {}, "{}", "{}"}}, )", level.relation, level.subtracts,
                          level.index_type, level.compared_type);
  }
  std::string operands;
  for (const Operand& operand : kernel.operands) {
    operands += fmt::format("\n      {{{}, MGL::directives::Operand::{}, \"{}\", {}, {}, {}, \"{}\"}},",
                            mglc::quoted(operand.label),
                            kinds.at(static_cast<std::size_t>(operand.kind)), operand.type,
                            operand.size, operand.pattern, operand.is_plainly_indexed, operand.combiner);
  }
  return fmt::format("{{{{{}}}, {{{}}},\n    /* needs double: */ {}, /* options: */ \"{}\", {}}}",
                     levels, operands, kernel.needs_double, kernel.options,
                     raw_string(kernel.source));
}

/// Whether the running instantiation is the one that has these traits.
std::string test_for(const std::vector<Trait>& traits) {
  std::string test = "true";
  for (const auto& [code, is_type, value] : traits) {
    test += is_type ? fmt::format(" && MGL::directives::is_named(typeid({}), \"{}\")", code, value)
                    : fmt::format(" && static_cast<long long>({}) == {}", code, value);
  }
  return test;
}

/// Gives the loop what its kernels use, each thing once.
void write_operands(LineKeeper& out, const Loop& loop) {
  std::vector<std::pair<const Clause*, const Item*>> items;
  for (const Clause& clause : loop.clauses) {
    if (!names_data(clause.kind)) continue;
    for (const Item& item : clause.items) items.emplace_back(&clause, &item);
  }
  std::set<std::string> given;
  for (const LoopKernel& kernel : loop.kernels) {
    for (const Operand& operand : kernel.operands) {
      if (!given.insert(operand.label).second) continue;
      const std::string name = mglc::quoted(operand.label);
      out << ".use(" << name << ", ";
      operand.item ? out << *items[*operand.item].second : out << operand.code;
      out << ")";
      if (operand.item && items[*operand.item].first->identity) {
        out << ".identity(" << *items[*operand.item].first->identity << ")";
      }
    }
  }
}

}  // namespace

// The loop itself stays, for the cases that only the host can run.
void emit_loop(const Loop& loop, std::vector<Edit>& edits) {
  if (loop.kernels.empty()) return edits.push_back({loop.extent, ""});  // an unused template's
  LineKeeper out(loop.extent, "    ");
  out << "{" << (loop.begins_with_barrier ? barrier : "");
  for (const std::string& number : loop.awaited) out << " MGL::directives::awaited(" << number << ");";
  out << " if (!MGL::directives::Loop()";
  for (const auto& [first, bound, step] : loop.bounds) {
    out << fmt::format(".range({}, {}, {})", first, bound, step);
  }
  write_operands(out, loop);
  if (const Clause* parts = loop.find(ClauseKind::parts)) {
    out << ".parts(" << parts->items.front().expression << ")";
  }
  if (const Clause* device = loop.find(ClauseKind::device)) {
    out << ".device(" << mglc::quoted(device->word) << ")";
  }
  std::set<std::string> offered;
  const bool are_alike = std::ranges::all_of(loop.kernels, [&](const LoopKernel& kernel) {
    return description(kernel) == description(loop.kernels.front());
  });
  for (const LoopKernel& kernel : loop.kernels) {
    const std::string test = are_alike ? "true" : test_for(kernel.traits);
    if (offered.insert(test).second) out << "\n    .kernel(" << test << ", " << description(kernel) << ")";
  }
  out << "\n" << line_marker(loop.extent.first_line, loop.extent.name) << "    .run()) {";
  edits.push_back(out.edit());
}

void emit_marks(const Program& program, std::vector<Edit>& edits) {
  // At one place, what ends an inner statement comes first, and what begins an expression last.
  using Order = std::tuple<std::size_t, std::size_t, int, std::string>;
  constexpr int innermost = -(1 << 20);
  std::map<Order, Extent> insertions;  // each instantiation of a template repeats its own
  const auto insert = [&](const Extent& place, int rank, std::string text) {
    insertions.try_emplace({place.file, place.begin, rank, std::move(text)}, place);
  };
  for (const Loop& loop : program.loops) {
    if (loop.kernels.empty()) continue;
    insert(loop.end, innermost, fmt::format(" }}{} }}", loop.ends_with_barrier ? barrier : ""));
  }
  for (const auto& [kind, place, depth] : program.marks) {
    switch (kind) {
      case Mark::Kind::barrier:
        insert(place, -depth, std::string(barrier));
        break;
      case Mark::Kind::open_with_barrier:
        insert(place, -depth, fmt::format(" {{{}", barrier));
        break;
      case Mark::Kind::close:
        insert(place, -depth, " }");
        break;
      case Mark::Kind::number:
        insert(place.start(), 1, "MGL::directives::awaited(");
        insert(place.finish(), innermost, ")");
    }
  }
  for (const auto& [order, place] : insertions) edits.push_back({place, std::get<3>(order)});
}

}  // namespace mglc
