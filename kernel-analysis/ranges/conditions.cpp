// The interpreter's guards and loops.
#include "kernel-analysis/ranges/interpreter.hpp"

namespace vcl::analysis {
namespace {

constexpr Wide endless = power_of_two(62);

bool is_comparison(const Node& node) { return node.op >= Op::eq; }

}  // namespace

bool Interpreter::is_negation(const Node& node) const {
  return node.op == Op::bit_xor && node.operands[1] == always;
}

/// The second operand less the first.
Affine Interpreter::difference(const Node& comparison) {
  const bool is_signed = comparison.op != Op::ult;
  const Affine first = number(comparison.operands[0], is_signed);
  return number(comparison.operands[1], is_signed) - first;
}

/// What it is in all cases, if that is known.
std::optional<bool> Interpreter::decide(NodeId condition) {
  if (const auto known = truths_.find(condition); known != truths_.end()) return known->second;
  const Descent descent(*this);
  if (descent.is_too_far()) return std::nullopt;
  const Node& node = kernel_.nodes[condition];
  if (node.op == Op::constant) return node.value != 0;
  if (is_negation(node)) {
    const std::optional<bool> inner = decide(node.operands[0]);
    return inner ? std::optional(!*inner) : std::nullopt;
  }
  if (node.op == Op::bit_and || node.op == Op::bit_or) {
    const bool dominant = node.op == Op::bit_or;
    const std::optional<bool> first = decide(node.operands[0]);
    if (first == dominant) return first;
    const std::optional<bool> second = decide(node.operands[1]);
    return second == dominant || first ? second : std::nullopt;
  }
  if (!is_comparison(node)) return std::nullopt;
  const Interval range = domain.range_of(difference(node));
  const Interval holds = node.op == Op::eq ? Interval{0, 0} : Interval::at_least(1);
  if (holds.contains(range)) return true;
  return holds.meet(range).empty() ? std::optional(false) : std::nullopt;
}

/// The same, but it forks if need be.
std::optional<bool> Interpreter::branch(NodeId condition) {
  if (const std::optional<bool> truth = decide(condition)) return truth;
  const std::optional<bool> chosen = fork();
  if (chosen) assume(condition, *chosen);
  return chosen;
}

void Interpreter::assume(NodeId condition, bool truth) {
  if (const auto known = truths_.find(condition); known != truths_.end()) {
    if (known->second != truth) domain.make_empty();
    return;
  }
  const Descent descent(*this);
  const Node& node = kernel_.nodes[condition];
  if (descent.is_too_far() || domain.is_empty()) return domain.make_inexact();

  if (node.op == Op::constant) {
    if ((node.value != 0) != truth) domain.make_empty();
  } else if (is_negation(node)) {
    assume(node.operands[0], !truth);
  } else if (node.op == (truth ? Op::bit_and : Op::bit_or)) {
    assume(node.operands[0], truth);
    assume(node.operands[1], truth);
  } else if (node.op == Op::bit_and || node.op == Op::bit_or) {
    assume_either(node, truth);
  } else if (node.op == Op::eq) {
    truth ? domain.require(difference(node), {0, 0}) : assume_nonzero(difference(node));
  } else if (is_comparison(node)) {
    domain.require(difference(node), truth ? Interval::at_least(1) : Interval::at_most(0));
  } else if (node.op != Op::in_loop || !domain.is_free(iteration(node.index, true))) {
    domain.make_inexact();
  }
  truths_[condition] = truth;
}

void Interpreter::assume_either(const Node& node, bool truth) {
  const auto [first, second, unused] = node.operands;
  const std::optional<bool> outcome = branch(first);
  if (!outcome) return domain.make_inexact();
  if (*outcome != truth) assume(second, truth);
}

void Interpreter::assume_nonzero(const Affine& form) {
  const Interval range = domain.range_of(form);
  const std::optional<bool> is_positive =
      range.low >= 0 || range.high <= 0 ? range.low >= 0 : fork();
  if (!is_positive) return domain.make_inexact();
  domain.require(form, *is_positive ? Interval::at_least(1) : Interval::at_most(-1));
}

// ---- Loops ----

Interpreter Interpreter::at_iterations(std::uint32_t loop, Interval iterations) const {
  Interpreter trial = *this;
  trial.may_fork_ = false;
  trial.depth_ += 8;  // for its own size on the stack
  trial.iterations_[loop] = trial.domain.add_variable(iterations);
  return trial;
}

/// The iteration at which `condition` fails, if it goes on changing as it does at first.
std::optional<Wide> Interpreter::guess_end(std::uint32_t loop, NodeId condition) const {
  const bool is_negated = is_negation(kernel_.nodes[condition]);
  const Node& node = kernel_.nodes[is_negated ? kernel_.nodes[condition].operands[0] : condition];
  if (!is_comparison(node)) return std::nullopt;

  Interpreter trial = at_iterations(loop, {0, 0});
  const std::uint32_t counter = trial.iterations_[loop].terms.front().variable;
  Affine slack = trial.difference(node);  // the loop goes on while this is positive
  if (node.op != Op::eq && is_negated) slack = Affine(1) - slack;
  if (node.op == Op::eq && slack.factor_of(counter) > 0) slack = slack * -1;
  const Wide step = -slack.factor_of(counter);
  const Wide most = trial.domain.range_of(slack).high;
  if (most <= 0) return 0;
  return step > 0 ? std::optional(ceil_divide(most, step)) : std::nullopt;
}

// A guess counts once the condition is seen to fail there for every work-item.
std::optional<Wide> Interpreter::last_iteration(std::uint32_t loop) {
  std::optional<Wide> last;
  for (const NodeId condition : kernel_.loops[loop].conditions) {
    const std::optional<Wide> end = guess_end(loop, condition);
    if (!end || *end >= last.value_or(endless)) continue;
    if (at_iterations(loop, {*end, *end}).decide(condition) == false) last = end;
  }
  return last;
}

Affine Interpreter::iteration(std::uint32_t loop, bool is_inside) {
  if (const auto known = iterations_.find(loop); known != iterations_.end()) return known->second;
  const std::optional<Wide> last = last_iteration(loop);
  if (last == 0) return iterations_[loop] = 0;

  const auto all_get_to_last = [&] {
    Interpreter trial = at_iterations(loop, {0, *last - 1});
    return std::ranges::all_of(kernel_.loops[loop].conditions,
                               [&](NodeId condition) { return trial.decide(condition) == true; });
  };
  const bool is_free =
      is_inside && last && !kernel_.loops[loop].has_other_conditions && all_get_to_last();
  return iterations_[loop] = domain.add_variable({0, last.value_or(endless)}, is_free);
}

}  // namespace vcl::analysis
