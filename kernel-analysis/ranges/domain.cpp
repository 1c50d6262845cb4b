#include "kernel-analysis/ranges/domain.hpp"

#include <numeric>

namespace vcl::analysis {
namespace {

constexpr std::size_t most_constraints = 12;

}  // namespace

Affine Domain::add_variable(Interval range, bool is_free) {
  Affine form;
  form.terms.push_back({static_cast<std::uint32_t>(variables_.size()), 1});
  variables_.push_back({range, is_free});
  return form;
}

bool Domain::is_free(const Affine& form) const {
  return std::ranges::all_of(form.terms,
                             [&](Affine::Term term) { return variables_[term.variable].is_free; });
}

void Domain::require(const Affine& form, Interval range) {
  if (range.contains(range_of(form))) return;
  if (!is_free(form)) make_inexact();
  state(form, range);
}

void Domain::state(const Affine& form, Interval range) {
  if (!form.is_tame()) return make_inexact();
  range = range.meet(range_of(form));
  if (range.empty()) return make_empty();
  if (form.is_constant()) return;

  std::int64_t common = 0;
  for (const Affine::Term& term : form.terms) {
    common = std::gcd(common, static_cast<std::int64_t>(term.factor));
  }
  if (form.terms.back().factor < 0) common = -common;
  Constraint constraint{form - form.constant,
                        (range + Interval{-form.constant, -form.constant}).divided(common)};
  for (Affine::Term& term : constraint.sum.terms) term.factor /= common;
  if (constraint.range.empty()) return make_empty();

  narrow_variables(constraint);
  if (constraint.sum.terms.size() == 1) return;
  const auto known = std::ranges::find(constraints_, constraint.sum, &Constraint::sum);
  const bool is_small = Interval{-power_of_two(70), power_of_two(70)}.contains(constraint.range);
  if (known != constraints_.end()) {
    known->range = known->range.meet(constraint.range);
  } else if (is_small && constraints_.size() < most_constraints) {
    constraints_.push_back(std::move(constraint));
  } else {
    make_inexact();
  }
}

void Domain::narrow_variables(const Constraint& constraint) {
  for (const auto& [variable, factor] : constraint.sum.terms) {
    Interval& own = variables_[variable].range;
    const Interval all = range_by_variables(constraint.sum);
    const Interval others{all.low - (own * factor).low, all.high - (own * factor).high};
    const Interval narrowed = own.meet((constraint.range + (others * -1)).divided(factor));
    if (narrowed.empty()) return make_empty();
    own = narrowed;
  }
}

// The first variable is usually a local id, and the last a loop's iteration or a quotient.
boost::container::small_vector<Domain::Substitution, 2> Domain::substitutions(
    const Affine& form, const Constraint& constraint) {
  boost::container::small_vector<Substitution, 2> all;
  for (const auto& [variable, factor] :
       {constraint.sum.terms.front(), constraint.sum.terms.back()}) {
    const Wide ratio = form.factor_of(variable) / factor;
    if (ratio == 0 || ratio * factor != form.factor_of(variable)) continue;
    if (!all.empty() && all.front().ratio == ratio) continue;
    Affine rest = form - (constraint.sum * ratio);
    if (rest.is_tame()) all.push_back({ratio, std::move(rest)});
  }
  return all;
}

Interval Domain::range_by_variables(const Affine& form) const {
  Interval range{form.constant, form.constant};
  for (const auto& [variable, factor] : form.terms) range = range + (range_of(variable) * factor);
  return range;
}

Interval Domain::range_of(const Affine& form, std::size_t first_constraint) const {
  Interval best = range_by_variables(form);
  if (form.terms.size() < 2) return best;
  for (std::size_t index = first_constraint; index < constraints_.size(); ++index) {
    const Constraint& constraint = constraints_[index];
    for (const auto& [ratio, rest] : substitutions(form, constraint)) {
      if (rest.terms.size() >= form.terms.size()) continue;
      // An empty range means that no case is left. Any answer is right then, but must be a range.
      const Interval both = best.meet(range_of(rest, index + 1) + (constraint.range * ratio));
      if (!both.empty()) best = both;
    }
  }
  return best;
}

}  // namespace vcl::analysis
