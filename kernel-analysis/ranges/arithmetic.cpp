// The interpreter's operators. Sums and products hold modulo 2^bits, so they take residues. The
// others take numbers, and that is where a wrap-around shows.
#include <bit>

#include "kernel-analysis/ranges/interpreter.hpp"

namespace vcl::analysis {
namespace {

bool fits_64_bits(Interval range) {
  return Interval{-power_of_two(63), power_of_two(63)}.contains(range);
}

bool is_power_of_two(Wide value) { return value > 0 && (value & (value - 1)) == 0; }

}  // namespace

Affine Interpreter::arithmetic(const Node& node) {
  const NodeId first = node.operands[0];
  const NodeId second = node.operands[1];
  switch (node.op) {
    case Op::add:
    case Op::sub:
    case Op::mul: {
      const Affine a = residue(first);
      const Affine b = residue(second);
      if (node.op == Op::mul) return product(a, b, node.bits);
      return node.op == Op::add ? a + b : a - b;
    }
    case Op::udiv:
    case Op::sdiv:
      return division(node, node.op == Op::sdiv, false);
    case Op::urem:
    case Op::srem:
      return division(node, node.op == Op::srem, true);
    case Op::shl:
    case Op::lshr:
    case Op::ashr:
      return shift(node);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
      return bitwise(node);
    case Op::umin:
    case Op::umax:
      return extremum(node, false, node.op == Op::umin);
    case Op::smin:
    case Op::smax:
      return extremum(node, true, node.op == Op::smin);
    case Op::zext:
    case Op::sext:
      return number(first, node.op == Op::sext);
    case Op::trunc:
      return residue(first);
    case Op::select:
      return selection(node);
    default:
      return unknown(node.bits);
  }
}

Affine Interpreter::product(const Affine& a, const Affine& b, unsigned bits) {
  const Interval x = domain.range_of(a);
  const Interval y = domain.range_of(b);
  if (x.count() == 1 && fits_64_bits(x)) return b * x.low;
  if (y.count() == 1 && fits_64_bits(y)) return a * y.low;
  const Interval small{-power_of_two(62), power_of_two(62)};
  if (!small.contains(x) || !small.contains(y)) return unknown(bits);
  return within((x * y.low).hull(x * y.high), bits);
}

/// `divisor` is positive.
Affine Interpreter::floor_quotient(const Affine& dividend, Wide divisor) {
  Affine whole;  // the terms that divide evenly
  Affine rest = dividend.constant;
  for (const auto& [variable, factor] : dividend.terms) {
    factor % divisor == 0 ? whole.terms.push_back({variable, factor / divisor})
                          : rest.terms.push_back({variable, factor});
  }
  const auto quotients_of = [&](const Affine& form) {
    const Interval range = domain.range_of(form);
    return Interval{floor_divide(range.low, divisor), floor_divide(range.high, divisor)};
  };
  if (const Interval of_rest = quotients_of(rest); of_rest.count() == 1) return whole + of_rest.low;

  const Interval quotients = quotients_of(dividend);
  if (quotients.count() == 1) return quotients.low;
  for (const Division& known : divisions_) {
    if (known.dividend == dividend && known.divisor == divisor) return known.quotient;
  }
  if (const auto is_lowest = quotients.count() <= 3 ? fork() : std::nullopt) {
    const Wide next = (quotients.low + 1) * divisor;
    domain.require(dividend, *is_lowest ? Interval::at_most(next - 1) : Interval::at_least(next));
    return *is_lowest ? quotients.low : floor_quotient(dividend, divisor);
  }
  Affine quotient = domain.add_variable(quotients.meet({-power_of_two(64), power_of_two(64)}));
  const Affine remainder = dividend - (quotient * divisor);
  if (remainder.is_tame()) domain.state(remainder, {0, divisor - 1});
  divisions_.push_back({dividend, divisor, quotient});
  return quotient;
}

Affine Interpreter::division(const Node& node, bool is_signed, bool wants_remainder) {
  const Affine dividend = number(node.operands[0], is_signed);
  const Interval divisor = domain.range_of(number(node.operands[1], is_signed));
  if (divisor.low <= 0 || divisor.high > power_of_two(64)) return unknown(node.bits);

  // Division rounds towards zero, so it needs to know the sign.
  Interval range = domain.range_of(dividend);
  if (const auto is_negative = range.low < 0 && range.high > 0 ? fork() : std::nullopt) {
    const Interval side = *is_negative ? Interval::at_most(-1) : Interval::at_least(0);
    domain.require(dividend, side);
    range = range.meet(side);
  }
  if (divisor.count() == 1 && (range.low >= 0 || range.high <= 0) &&
      divisor.low <= power_of_two(44)) {
    const Wide sign = range.low >= 0 ? 1 : -1;
    const Affine quotient = floor_quotient(dividend * sign, divisor.low) * sign;
    return wants_remainder ? dividend - (quotient * divisor.low) : quotient;
  }
  range = range.hull({0, 0});
  return within(wants_remainder ? range.meet({1 - divisor.high, divisor.high - 1})
                                : Interval{range.low / divisor.low, range.high / divisor.low},
                node.bits);
}

Affine Interpreter::shift(const Node& node) {
  const Interval count = domain.range_of(number(node.operands[1], false));
  if (count.low < 0 || count.high >= node.bits) return unknown(node.bits);
  const Interval scale{power_of_two(count.low), power_of_two(count.high)};
  if (node.op == Op::shl) return product(residue(node.operands[0]), within(scale, 64), node.bits);

  const Affine value = number(node.operands[0], node.op == Op::ashr);
  if (scale.count() == 1) return floor_quotient(value, scale.low);
  const Interval range = domain.range_of(value).hull({0, 0});
  return within({floor_divide(range.low, scale.low), range.high / scale.low}, node.bits);
}

Affine Interpreter::bitwise(const Node& node) {
  Affine a = residue(node.operands[0]);
  Affine b = residue(node.operands[1]);
  if (a.is_constant() && b.is_constant()) {
    if (node.op == Op::bit_and) return a.constant & b.constant;
    return node.op == Op::bit_or ? a.constant | b.constant : a.constant ^ b.constant;
  }
  // `b` is to be the constant, or else the one with the fewest bits that may be set.
  const auto reach = [&](const Affine& form) {
    const Interval range = domain.range_of(form);
    return std::pair(!form.is_constant(), range.low >= 0 ? range.high : Interval::far);
  };
  if (reach(a) < reach(b)) std::swap(a, b);

  const bool is_small = Interval{-power_of_two(64), power_of_two(64)}.contains(domain.range_of(a));
  if (b.is_constant() && node.op == Op::bit_xor && b.constant == -1) return b - a;
  if (b.is_constant() && node.op == Op::bit_and && is_small) {
    const Wide mask = b.constant;
    if (is_power_of_two(mask + 1)) return a - (floor_quotient(a, mask + 1) * (mask + 1));
    if (is_power_of_two(-mask)) return floor_quotient(a, -mask) * -mask;
  }
  const Wide most = reach(b).second;
  if (most >= power_of_two(node.bits)) return unknown(node.bits);
  if (node.op == Op::bit_and) return within({0, most}, node.bits);

  // Bits that cannot meet are added.
  const Wide unit = power_of_two(std::bit_width(static_cast<std::uint64_t>(most)));
  if (a.constant % unit == 0 &&
      std::ranges::all_of(a.terms, [&](Affine::Term term) { return term.factor % unit == 0; })) {
    return a + b;
  }
  return a + within({node.op == Op::bit_xor ? -most : 0, most}, node.bits);
}

Affine Interpreter::extremum(const Node& node, bool is_signed, bool wants_least) {
  Affine a = number(node.operands[0], is_signed);
  Affine b = number(node.operands[1], is_signed);
  const Interval excess = domain.range_of(a - b);
  if (excess.high <= 0) return wants_least ? a : b;
  if (excess.low >= 0) return wants_least ? b : a;

  // One variable for an index of several dimensions would lose its rows.
  if (const auto is_less = std::max(a.terms.size(), b.terms.size()) > 2 ? fork() : std::nullopt) {
    domain.require(a - b, *is_less ? Interval::at_most(0) : Interval::at_least(1));
    return *is_less == wants_least ? a : b;
  }
  const Interval x = domain.range_of(a);
  const Interval y = domain.range_of(b);
  return within(wants_least ? Interval{std::min(x.low, y.low), std::min(x.high, y.high)}
                            : Interval{std::max(x.low, y.low), std::max(x.high, y.high)},
                node.bits);
}

Affine Interpreter::selection(const Node& node) {
  if (const std::optional<bool> truth = branch(node.operands[0])) {
    return residue(node.operands[*truth ? 1 : 2]);
  }
  const Affine a = residue(node.operands[1]);
  const Affine b = residue(node.operands[2]);
  const Interval either = domain.range_of(a).hull(domain.range_of(b));
  const Interval step = domain.range_of(b - a).hull({0, 0});
  return 2 * step.count() < either.count() ? a + within(step, node.bits)
                                           : within(either, node.bits);
}

}  // namespace vcl::analysis
