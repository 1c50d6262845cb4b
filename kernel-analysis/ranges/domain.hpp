#pragma once

#include <optional>
#include <vector>

#include "kernel-analysis/ranges/affine.hpp"

namespace vcl::analysis {

/// Integer variables with bounds on each, and on some sums of them. It holds every case that can
/// come about in a launch, and perhaps more.
class Domain {
 public:
  struct Constraint {
    Affine sum;  ///< With no constant, no common factor, and a positive last factor.
    Interval range;
  };

  /// A form, written as `ratio` x a constraint's sum + `rest`.
  struct Substitution {
    Wide ratio;
    Affine rest;
  };

  /// A *free* variable takes each of its values, with every choice of the other free ones.
  Affine add_variable(Interval range, bool is_free = false);

  /// Leaves only the cases in which `form` is within `range`.
  void require(const Affine& form, Interval range);
  /// The same, for something that is true of every real case.
  void state(const Affine& form, Interval range);
  /// Only some of the cases come about, and it is not known which.
  void make_inexact() { is_exact_ = false; }
  void make_empty() { is_empty_ = true; }

  [[nodiscard]] bool is_empty() const { return is_empty_; }
  /// Whether all that it holds of the free variables does come about.
  [[nodiscard]] bool is_exact() const { return is_exact_; }
  [[nodiscard]] bool is_free(const Affine& form) const;

  [[nodiscard]] Interval range_of(std::uint32_t variable) const {
    return variables_[variable].range;
  }
  [[nodiscard]] Interval range_of(const Affine& form) const { return range_of(form, 0); }
  [[nodiscard]] const std::vector<Constraint>& constraints() const { return constraints_; }

  /// The ways in which `constraint` can take a variable out of `form`.
  static boost::container::small_vector<Substitution, 2> substitutions(
      const Affine& form, const Constraint& constraint);

 private:
  struct Variable {
    Interval range;
    bool is_free;
  };

  [[nodiscard]] Interval range_by_variables(const Affine& form) const;
  [[nodiscard]] Interval range_of(const Affine& form, std::size_t first_constraint) const;
  void narrow_variables(const Constraint& constraint);

  std::vector<Variable> variables_;
  std::vector<Constraint> constraints_;
  bool is_empty_ = false;
  bool is_exact_ = true;
};

}  // namespace vcl::analysis
