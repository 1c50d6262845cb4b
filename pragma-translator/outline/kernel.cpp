// The kernel around a loop's body: its indices, its parameters and its reductions.
#include "pragma-translator/outline/outliner.hpp"

#include <llvm/ADT/StringExtras.h>

namespace mglc {
namespace {

std::optional<std::int64_t> integer_in(const clang::Expr* source,
                                       const clang::ASTContext& context) {
  clang::Expr::EvalResult result;
  if (source == nullptr || !source->EvaluateAsInt(result, context)) return std::nullopt;
  const auto number = result.Val.getInt().tryExtValue();
  const bool is_small = number && *number >= INT32_MIN && *number <= INT32_MAX;
  return is_small ? number : std::nullopt;
}

}  // namespace

LoopKernel outline(const ParallelLoop& loop) { return Outliner(loop).run(); }

LoopKernel Outliner::run() {
  frames_.push_back({.usage = &loop_.usage});
  for (const clang::DeclContext* scope = &loop_.function; scope; scope = scope->getParent()) {
    const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(scope);
    if (method == nullptr || method->getParent()->isLambda()) continue;
    frame().self = {.type = context_.getRecordType(method->getParent()),
                    .kind = Value::Kind::place,
                    .host = "(*this)",
                    .root = "(*this)"};
    break;
  }
  list_operands();

  LoopKernel result;
  std::string body;
  for (const auto& [depth, level] : llvm::enumerate(loop_.nest.levels)) {
    body += bind_index(depth);
    const bool counts = !level.is_over_range();
    result.levels.push_back({clang::BinaryOperator::getOpcodeStr(level.relation).str(),
                             level.subtracts,
                             counts ? type_name(level.index->getType(), *level.statement) : "ulong",
                             counts ? number_name(level.bound->getType(), context_) : "ulong"});
  }
  body += block(loop_.nest.body);
  const std::string entry = kernel(finish("iteration", "void", body) + ";\n");
  check_accesses();

  // C++ rounds after every operation. Some drivers print warnings even under -w.
  result.source =
      "#pragma OPENCL FP_CONTRACT OFF\n#pragma clang diagnostic ignored \"-Weverything\"\n" +
      types_.definitions() + definitions_ + entry;
  result.needs_double = types_.has_double();
  if (rounds_floats_) result.options = "-cl-fp32-correctly-rounded-divide-sqrt";
  for (const Capture& used : captures_) result.operands.push_back(used.operand);
  return result;
}

void Outliner::list_operands() {
  // Only names are wanted here, so nothing may become an operand by the way.
  const auto host_object = [this](const Expr& source) {
    const Expr* root = source.IgnoreParenImpCasts();
    while (const auto* part = llvm::dyn_cast<clang::MemberExpr>(root)) {
      root = part->getBase()->IgnoreParenImpCasts();
    }
    return llvm::isa<clang::DeclRefExpr, clang::CXXThisExpr>(root) ? expression(source) : Value{};
  };
  for (const Expr* result : loop_.results) {
    if (is_number(result->getType())) by_address_.insert(host_object(*result).host);
  }
  captures_.clear();
  frame().captures.clear();

  for (const auto& [index, listed] : llvm::enumerate(loop_.listed)) {
    const Expr& at = *listed.data;
    const Value data = host_object(at);
    if (data.host.empty()) refuse(at, "expected the name of a variable or of a member");
    if (!items_.emplace(data.host, index).second) refuse(at, "'{}' is listed twice", data.label);
    if (listed.combiner.empty()) continue;

    const auto elements =
        data.type->isPointerType() ? Elements{load(data, at), nullptr} : elements_of(data, at);
    const QualType element =
        innermost(elements ? elements->first.type->getPointeeType() : data.type);
    Capture& target = capture(data, Operand::Kind::reduction, element, at);
    target.operand.kind = Operand::Kind::reduction;
    target.partial = std::uint64_t{1} << (index % 64);
    target.operand.combiner = combiner(listed, element);
  }
}

std::string Outliner::combiner(const Listed& listed, QualType element) {
  if (listed.function == nullptr) {
    const bool is_bitwise =
        listed.combiner == "&" || listed.combiner == "|" || listed.combiner == "^";
    if (is_bitwise ? !element->isIntegerType() : !is_number(element)) {
      refuse(*listed.data, "'{}' cannot reduce a '{}'; name a function and its identity",
             listed.combiner, spelled(element));
    }
    if (!element->isBooleanType()) return listed.combiner;
    const bool needs_all =
        llvm::is_contained<llvm::StringRef>({"*", "min", "&", "&&"}, listed.combiner);
    return listed.combiner == "^" ? "^" : needs_all ? "&&" : "||";
  }
  const clang::CallExpr& at = *listed.function;
  const clang::FunctionDecl* function = at.getDirectCallee();
  if (function == nullptr || !context_.hasSameUnqualifiedType(at.getType(), element)) {
    refuse(at, "for its identity '{}' gives a '{}', but it is to combine two of '{}'",
           listed.combiner, spelled(at.getType()), spelled(element));
  }
  const std::string type = type_name(element, at);
  frames_.push_back({.function = &loop_.function, .usage = &loop_.usage});
  frame().parameters = {type + " a", type + " b"};
  std::vector<Value> both{computed("a", element), computed("b", element)};
  const auto self = llvm::isa<clang::CXXOperatorCallExpr>(at)
                        ? std::optional(expression(*at.getArg(0)))
                        : std::nullopt;
  const Value combined = load(invoke(*function, self, both, at), at);
  if (!frame().captures.empty()) {
    refuse(at, "'{}' can only use its two arguments, but it uses '{}'", listed.combiner,
           frame().captures.front()->operand.label);
  }
  const std::string called = finish("combine", type, "return " + combined.code + ";\n");
  return called.substr(0, called.find('('));
}

/// The kernel has the number of the iteration in `turn0`, `turn1` and `turn2`.
std::string Outliner::bind_index(std::size_t depth) {
  const Level& level = loop_.nest.levels[depth];
  const Stmt& at = *level.statement;
  const clang::VarDecl& variable = *level.index;
  const auto first = level.is_over_range() ? 0 : integer_in(level.first, context_);
  auto step = level.step == nullptr ? 1 : integer_in(level.step, context_);
  if (step && level.subtracts) step = -*step;
  Stride& stride = strides_.emplace_back(Stride{variable.getNameAsString(), step, {}});
  const auto bound = integer_in(level.is_over_range() ? nullptr : level.bound, context_);
  if (first && bound) stride.span = std::abs(*bound - *first);

  const auto given = [&](std::optional<std::int64_t> known, std::string_view word) {
    return known ? fmt::format("(ulong){}", *known) : fmt::format("{}{}", word, depth);
  };
  const unsigned bit = 1U << depth;
  Value index{
      .code = fmt::format("{} + turn{} * {}", given(first, "first"), depth, given(step, "step")),
      .type = level.is_over_range() ? context_.getSizeType() : variable.getType(),
      .form = Polynomial::unknown(static_cast<int>(depth)),
      .lineage = {.varies = bit, .spreads = bit}};
  if (level.is_over_range()) {
    const auto elements = elements_of(expression(*level.bound), at);
    if (!elements || !elements->count) {
      refuse(*level.bound,
             "a parallel loop can run over an array, a vector or a span, but not a '{}'",
             spelled(level.bound->getType()));
    }
    pass({"ulong " + new_word(fmt::format("index{}", depth)), index.code});
    index.code = identifier(fmt::format("index{}", depth));
    return element_variable(variable, subscript(elements->first, index, at), at);
  }

  if (assigned_by(llvm::cast<clang::ForStmt>(at).getInit()) != nullptr &&
      (variable.getDeclContext() != &loop_.function || !loop_.usage.is_only_a_counter(variable))) {
    refuse(at, "'{}' is also used outside of its loop; declare it in the loop", stride.index);
  }
  pass(bind(variable, index.type, index, at));
  *frame().names[&variable].variable = {index, /*is_steady=*/true, /*is_index=*/true};
  if (bound) bounds_.emplace_back(*bound);
  if (const clang::VarDecl* named = variable_in(level.bound); named != nullptr && !bound) {
    bounds_.push_back(read(*level.bound).form);
  }
  return "";
}

std::string Outliner::kernel(const std::string& iteration) {
  const std::size_t depth = loop_.nest.levels.size();
  const bool reduces = std::ranges::any_of(
      captures_, [](const Capture& used) { return used.operand.kind == Operand::Kind::reduction; });
  std::vector<std::string> parameters;
  std::string before;
  std::string after;
  for (std::size_t level = 0; level < depth; ++level) {
    parameters.push_back(fmt::format("ulong first{0}, ulong step{0}, ulong count{0}", level));
    if (reduces) continue;
    before += fmt::format("const ulong turn{} = get_global_id({});\n", level, depth - 1 - level);
  }
  if (reduces)
    parameters.emplace_back("ulong block, ulong share, ulong lane_step, ulong turn_step");

  for (const Capture& used : captures_) {
    const auto write = [&](std::string_view format) {
      return fmt::format(fmt::runtime(format), used.operand.type, used.name);
    };
    if (used.operand.kind == Operand::Kind::value || used.operand.kind == Operand::Kind::count) {
      parameters.push_back(write("{0} {1}"));
      continue;
    }
    const bool is_input = used.operand.kind == Operand::Kind::input;
    parameters.push_back((is_input ? "const " : "") + write("global {0}* {1}_data, long {1}_skip"));
    if (!used.is_number) {
      before += write("global {0}* {1} = (global {0}*){1}_data + {1}_skip;\n");
    } else if (is_input) {
      before += write("{0} {1} = *{1}_data;\n");
    } else {
      before += write("{0} {1}_own = *{1}_data;\n{0}* {1} = &{1}_own;\n");
      after += write("*{1}_data = {1}_own;\n");
    }
  }
  return fmt::format("kernel void parallel_for({}) {{\n{}{}{}}}\n", llvm::join(parameters, ", "),
                     before, reduces ? in_shares(iteration) : iteration, after);
}

/// Each work-item has a copy of what is reduced, so it runs many iterations: its lane's share of a
/// block of the outermost loop.
std::string Outliner::in_shares(const std::string& iteration) const {
  const std::size_t inner = loop_.nest.levels.size() - 1;
  const std::string share =
      "for (ulong k = 0; k < share; ++k) {\n"
      "const ulong own = get_global_id(0) * lane_step + k * turn_step;\n";
  if (inner == 0) {
    return share + "const ulong turn0 = get_global_id(1) * block + own;\n" +
           "if (own < block && turn0 < count0) " + iteration + "}\n";
  }
  return fmt::format(
      "for (ulong row = 0; row < block; ++row) {{\n"
      "const ulong turn0 = get_global_id(1) * block + row;\n"
      "if (turn0 < count0) {0}{1}const ulong turn{2} = own;\nif (own < count{2}) {3}}}\n}}\n",
      inner == 2 ? "for (ulong turn1 = 0; turn1 < count1; ++turn1) " : "", share, inner, iteration);
}

void Outliner::check_accesses() {
  std::vector<Polynomial> patterns;
  for (Capture& used : captures_) {
    Operand& operand = used.operand;
    if (used.is_number || operand.kind == Operand::Kind::reduction) continue;
    if (!operand.item || !loop_.listed[*operand.item].is_vouched_for) {
      check_independence(used.operand.label, used.accesses, strides_);
    }
    operand.is_plainly_indexed =
        std::ranges::all_of(used.accesses, [&](const ElementAccess& access) {
          return !access.address.is_irregular &&
                 (access.condition.varies == 0 ||
                  access.offset.vanishes_with(counters_, operand.size));
        });
    const auto is_like_first = [&](const ElementAccess& access) {
      return access.offset == used.accesses.front().offset;
    };
    if (used.accesses.empty() || !std::ranges::all_of(used.accesses, is_like_first)) continue;
    patterns.push_back(used.accesses.front().offset);
    operand.pattern =
        1 + static_cast<int>(std::ranges::find(patterns, patterns.back()) - patterns.begin());
  }
}

}  // namespace mglc
