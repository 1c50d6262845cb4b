#include "kernel-analysis/ranges/cover.hpp"

#include <boost/container/static_vector.hpp>

namespace vcl::analysis {
namespace {

/// `count` copies of something, `step` bytes apart.
struct Repeat {
  Wide step;
  Wide count;
};

/// A sum of independent terms: where it starts, and how each term repeats the others.
struct Terms {
  void add(Wide factor, Interval range) {
    start += (range * factor).low;
    if (range.count() > 1) repeats.push_back({magnitude(factor), range.count()});
  }

  void add(const Domain& domain, const Affine& form) {
    start += form.constant;
    for (const auto& [variable, factor] : form.terms) add(factor, domain.range_of(variable));
  }

  Wide start = 0;
  boost::container::small_vector<Repeat, 8> repeats;
};

/// A Box that may lie anywhere.
struct Lattice {
  Lattice(Terms terms, Wide size) : start(terms.start), width(size) {
    std::ranges::sort(terms.repeats, {}, &Repeat::step);
    for (const Repeat& repeat : terms.repeats) extend(repeat);
  }

  [[nodiscard]] Wide reach() const {
    Wide bytes = width;
    for (const auto& [step, count] : levels) bytes += step * (count - 1);
    return bytes;
  }

  [[nodiscard]] Wide size() const {
    Wide bytes = width;
    for (const Repeat& level : levels) bytes *= level.count;
    return bytes;
  }

  Wide start;
  Wide width;
  boost::container::static_vector<Repeat, 2> levels;  ///< Rows, and then slices.
  bool is_exact = true;

 private:
  void extend(Repeat repeat) {
    const auto [step, count] = repeat;
    if (levels.empty() && step <= width) {
      width += step * (count - 1);
    } else if (!levels.empty() && step % levels.back().step == 0 &&
               step <= levels.back().step * levels.back().count) {
      levels.back().count += step / levels.back().step * (count - 1);
    } else if (step >= reach() && levels.size() < levels.capacity()) {
      levels.push_back(repeat);
    } else {  // the gaps between its rows are given up
      width += levels.front().step * (levels.front().count - 1);
      levels.erase(levels.begin());
      is_exact = false;
      extend(repeat);
    }
  }
};

void clip(Lattice lattice, Interval limits, std::vector<dataflow::Box>& boxes) {
  const Interval bytes{lattice.start, lattice.start + lattice.reach() - 1};
  const Interval kept = bytes.meet(limits);
  if (kept.empty()) return;
  if (lattice.levels.empty()) return boxes.push_back(dataflow::Box::linear(kept.low, kept.count()));
  if (limits.contains(bytes)) {
    const auto [pitch, rows] = lattice.levels.front();
    dataflow::Box box = dataflow::Box::strided(lattice.start, lattice.width, rows, pitch);
    if (lattice.levels.size() == 2) {
      box.slice_pitch = lattice.levels.back().step;
      box.slices = lattice.levels.back().count;
    }
    return boxes.push_back(box);
  }

  const auto [step, count] = lattice.levels.back();
  lattice.levels.pop_back();
  const auto take = [&](Interval copies) {
    if (copies.empty()) return;
    Lattice part = lattice;
    part.start += copies.low * step;
    if (copies.count() > 1) part.levels.push_back({step, copies.count()});
    clip(part, limits, boxes);
  };
  const Wide first = limits.low - lattice.start;
  const Wide last = limits.high - lattice.start;
  const Interval meeting =
      Interval{first - lattice.reach() + 1, last}.divided(step).meet({0, count - 1});
  if (meeting.count() <= 1) return take(meeting);
  // Only the first and the last of those can be cut.
  const Interval whole = Interval{first, last - lattice.reach() + 1}.divided(step).meet(meeting);
  if (whole.low > meeting.low) take({meeting.low, meeting.low});
  take(whole);
  if (whole.high < meeting.high) take({meeting.high, meeting.high});
}

/// Whether a constraint's sum takes every value of its range.
bool is_dense(const Domain& domain, const Domain::Constraint& constraint) {
  Terms terms;
  terms.add(domain, constraint.sum);
  const Lattice values(terms, 1);
  return values.is_exact && values.levels.empty() &&
         !constraint.range.meet({values.start, values.start + values.width - 1}).empty();
}

/// Whether each constraint on the free variables can be met apart from the others.
bool has_independent_constraints(const Domain& domain) {
  const auto& all = domain.constraints();
  return std::ranges::all_of(all, [&](const Domain::Constraint& one) {
    const auto interferes = [&](const Domain::Constraint& other) {
      return &other != &one && domain.is_free(other.sum) && other.sum.shares_variable_with(one.sum);
    };
    return !domain.is_free(one.sum) ||
           (is_dense(domain, one) && std::ranges::none_of(all, interferes));
  });
}

}  // namespace

// A guard such as `x < width` bounds a sum of variables. Where the address holds that sum, it is
// taken as one term, which keeps the gaps between a matrix's rows.
Cover cover(const Domain& domain, const Affine& address, std::uint64_t size,
            dataflow::Range limits) {
  bool is_exact =
      domain.is_exact() && domain.is_free(address) && has_independent_constraints(domain);
  Affine rest = address;
  Terms sums;
  const auto lattice_of = [&](Terms terms, const Affine& form) {
    terms.add(domain, form);
    return Lattice(std::move(terms), size);
  };
  for (const Domain::Constraint& constraint : domain.constraints()) {
    const bool is_free = domain.is_free(constraint.sum);
    for (const auto& [ratio, left] : Domain::substitutions(rest, constraint)) {
      Terms more = sums;
      more.add(ratio, domain.range_of(constraint.sum));
      const bool is_whole = is_free && !left.shares_variable_with(constraint.sum);
      const Wide gain = lattice_of(sums, rest).size() - lattice_of(more, left).size();
      if (gain < (is_whole ? 0 : 1)) continue;
      is_exact = is_exact && is_whole;
      sums = std::move(more);
      rest = left;
      break;
    }
    is_exact = is_exact && !(is_free && rest.shares_variable_with(constraint.sum));
  }

  const Lattice lattice = lattice_of(sums, rest);
  const Interval reached = domain.range_of(address) + Interval{0, size - 1};
  Cover result{.is_exact = is_exact && lattice.is_exact};
  clip(lattice, reached.meet({limits.begin, Wide{limits.end} - 1}), result.boxes);
  return result;
}

}  // namespace vcl::analysis
