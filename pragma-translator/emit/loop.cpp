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
    operands += fmt::format(
        "\n      {{{}, MGL::directives::Operand::{}, \"{}\", {}, {}, {}, \"{}\"}},",
        mglc::quoted(operand.label), kinds.at(static_cast<std::size_t>(operand.kind)), operand.type,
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

void write_operand(LineKeeper& out, const Loop& loop, const Operand& operand) {
  const std::string name = mglc::quoted(operand.label);
  std::size_t listed = 0;
  for (const Clause& clause : loop.clauses) {
    for (const Item& item : clause.items) {
      if (!names_data(clause.kind) || operand.item != listed++) continue;
      out << ".use(" << name << ", " << item << ")";
      if (clause.identity) out << ".identity(" << *clause.identity << ")";
      return;
    }
  }
  const bool is_in_all = std::ranges::all_of(loop.kernels, [&](const LoopKernel& kernel) {
    return std::ranges::count(kernel.operands, operand.code, &Operand::code) > 0;
  });
  if (is_in_all || operand.root.empty()) {
    out << ".use(" << name << ", " << operand.code << ")";
    return;
  }
  std::string path = operand.code;
  path.replace(path.find(operand.root), operand.root.size(), "mgl_root");
  out << fmt::format(
      ".use_if_valid({0}, {1}, [](auto& mgl_root) -> decltype(({2})) {{ return {2}; }})", name,
      operand.root, path);
}

/// An expression that starts the loop, and is false if the host must run it.
void write_start(LineKeeper& out, const Loop& loop, const LoopKernel& kernel) {
  out << fmt::format("MGL::directives::Loop(__FILE__, {})", loop.extent.first_line);
  for (const auto& [first, bound, step] : loop.bounds) {
    out << fmt::format(".range({}, {}, {})", first, bound, step);
  }
  for (const Operand& operand : kernel.operands) write_operand(out, loop, operand);
  if (const Clause* parts = loop.find(ClauseKind::parts)) {
    out << ".parts(" << parts->items.front().expression << ")";
  }
  if (const Clause* device = loop.find(ClauseKind::device)) {
    out << ".device(" << mglc::quoted(device->word) << ")";
  }
  out << "\n    .run(" << description(kernel) << ")\n"
      << line_marker(loop.extent.first_line, loop.extent.name);
}

}  // namespace

// The loop itself stays, for the cases that only the host can run.
void emit_loop(const Loop& loop, std::vector<Edit>& edits) {
  if (loop.kernels.empty()) return edits.push_back({loop.extent, ""});  // an unused template's
  LineKeeper out(loop.extent, "    ");
  out << "{" << (loop.begins_with_barrier ? barrier : "");
  for (const std::string& number : loop.awaited)
    out << " MGL::directives::awaited(" << number << ");";
  out << " if (!(";
  if (loop.kernels.size() == 1) {
    write_start(out, loop, loop.kernels.front());
  } else {
    std::set<std::string> tests;
    for (const LoopKernel& kernel : loop.kernels) {
      const std::string test = test_for(kernel.traits);
      if (!tests.insert(test).second) continue;
      write_start(out << test << " ? ", loop, kernel);
      out << " : ";
    }
    out << "(MGL::directives::taskwait(), false)";
  }
  out << ")) {";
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
        // On a line of its own, or it would seem to belong to an `if` before it.
        insert(place, -depth, fmt::format("\n{}", barrier));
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
