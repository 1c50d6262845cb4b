#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>

namespace vcl::analysis {

/// Wide enough that sums of 64-bit values and their multiples cannot overflow.
__extension__ using Wide = __int128;

constexpr Wide power_of_two(unsigned exponent) { return Wide{1} << exponent; }
constexpr Wide magnitude(Wide value) { return value < 0 ? -value : value; }

/// These two take a positive divisor.
constexpr Wide floor_divide(Wide a, Wide b) { return (a / b) - (a % b < 0 ? 1 : 0); }
constexpr Wide ceil_divide(Wide a, Wide b) { return -floor_divide(-a, b); }

/// The integers from `low` to `high`, both included.
struct Interval {
  /// Beyond every value that can come up.
  static constexpr Wide far = power_of_two(120);
  static constexpr Interval at_least(Wide low) { return {low, far}; }
  static constexpr Interval at_most(Wide high) { return {-far, high}; }

  [[nodiscard]] bool empty() const { return low > high; }
  [[nodiscard]] Wide count() const { return high - low + 1; }
  [[nodiscard]] bool contains(Interval other) const {
    return low <= other.low && other.high <= high;
  }
  [[nodiscard]] Interval meet(Interval other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  [[nodiscard]] Interval hull(Interval other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  /// The integers whose multiples by `factor`, which is not 0, lie within it.
  [[nodiscard]] Interval divided(Wide factor) const {
    return factor < 0 ? Interval{-high, -low}.divided(-factor)
                      : Interval{ceil_divide(low, factor), floor_divide(high, factor)};
  }

  friend Interval operator+(Interval a, Interval b) { return {a.low + b.low, a.high + b.high}; }
  friend Interval operator*(Interval a, Wide factor) {
    return factor < 0 ? Interval{a.high * factor, a.low * factor}
                      : Interval{a.low * factor, a.high * factor};
  }

  Wide low = 0;
  Wide high = 0;
};

/// A constant plus multiples of the variables of a Domain.
struct Affine {
  struct Term {
    bool operator==(const Term&) const = default;

    std::uint32_t variable;
    Wide factor;
  };

  Affine(Wide value = 0) : constant(value) {}  // NOLINT(*-explicit-*): a constant is one

  [[nodiscard]] bool is_constant() const { return terms.empty(); }

  [[nodiscard]] Wide factor_of(std::uint32_t variable) const {
    const auto found = std::ranges::find(terms, variable, &Term::variable);
    return found != terms.end() ? found->factor : 0;
  }

  [[nodiscard]] bool shares_variable_with(const Affine& other) const {
    return std::ranges::any_of(terms, [&](Term term) { return other.factor_of(term.variable); });
  }

  /// Whether it is small enough for its range to be computed with no overflow.
  [[nodiscard]] bool is_tame() const {
    return terms.size() <= 16 && magnitude(constant) <= power_of_two(112) &&
           std::ranges::all_of(
               terms, [](Term term) { return magnitude(term.factor) <= power_of_two(44); });
  }

  friend Affine operator+(Affine sum, const Affine& more) {
    sum.constant += more.constant;
    for (const Term& term : more.terms) {
      const auto at = std::ranges::lower_bound(sum.terms, term.variable, {}, &Term::variable);
      if (at == sum.terms.end() || at->variable != term.variable) {
        sum.terms.insert(at, term);
        continue;
      }
      at->factor += term.factor;
      if (at->factor == 0) sum.terms.erase(at);
    }
    return sum;
  }

  friend Affine operator*(Affine form, Wide factor) {
    if (factor == 0) return 0;
    form.constant *= factor;
    for (Term& term : form.terms) term.factor *= factor;
    return form;
  }

  friend Affine operator-(const Affine& a, const Affine& b) { return a + (b * -1); }
  bool operator==(const Affine&) const = default;

  Wide constant;
  boost::container::small_vector<Term, 4> terms;  ///< By variable, and none is of factor 0.
};

}  // namespace vcl::analysis
