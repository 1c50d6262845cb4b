#pragma once

#include <boost/container/flat_map.hpp>

#include "kernel-analysis/ranges/domain.hpp"
#include "kernel-analysis/ranges/invocation.hpp"
#include "kernel-analysis/summary/summary.hpp"

namespace vcl::analysis {

/// Goes through the cases of a computation, by running it once for each. A periodic boundary is
/// then two small ranges, where one range for both would be the whole buffer.
class Cases {
 public:
  /// `effort` counts down, for all the computations of one request. From 0 on there are no forks,
  /// and some way below that every answer is "unknown".
  explicit Cases(std::int64_t& effort) : effort_(effort) {}

  /// Which of two ways this run takes, or nothing if it must cover both.
  std::optional<bool> fork();
  /// Prepares the next run, or returns false if there is none.
  bool next();
  void spend() { --effort_; }
  [[nodiscard]] bool is_spent() const { return effort_ < -200'000; }

 private:
  std::int64_t& effort_;
  std::vector<bool> choices_;
  std::size_t taken_ = 0;
};

/// Evaluates a summary's nodes for all the work-items of a slab at once, as affine forms of their
/// ids. Whatever is not affine becomes a new variable with a range.
class Interpreter {
 public:
  Interpreter(const KernelSummary& kernel, const Invocation& invocation, Slab slab, Cases& cases);

  /// Leaves only the cases in which `condition` is as `truth` says.
  void assume(NodeId condition, bool truth = true);

  /// A form that equals the node modulo 2^bits.
  Affine residue(NodeId id);
  /// A form that equals it exactly, as a signed or an unsigned number.
  Affine number(NodeId id, bool is_signed);

  /// The last iteration that any work-item may begin. Nothing if that is not known.
  std::optional<Wide> last_iteration(std::uint32_t loop);

  Domain domain;

 private:
  struct Division {
    Affine dividend;
    Wide divisor;
    Affine quotient;
  };

  // interpreter.cpp
  Affine compute(NodeId id);
  Affine unknown(unsigned bits);
  Affine within(Interval range, unsigned bits);
  Affine argument(const Node& node);
  Affine work_item_function(const Node& node);
  std::optional<bool> fork();

  // arithmetic.cpp
  Affine arithmetic(const Node& node);
  Affine product(const Affine& a, const Affine& b, unsigned bits);
  Affine floor_quotient(const Affine& dividend, Wide divisor);
  Affine division(const Node& node, bool is_signed, bool wants_remainder);
  Affine shift(const Node& node);
  Affine bitwise(const Node& node);
  Affine extremum(const Node& node, bool is_signed, bool wants_least);
  Affine selection(const Node& node);

  // conditions.cpp
  std::optional<bool> decide(NodeId condition);
  std::optional<bool> branch(NodeId condition);
  Affine difference(const Node& comparison);
  void assume_either(const Node& node, bool truth);
  void assume_nonzero(const Affine& form);
  [[nodiscard]] bool is_negation(const Node& node) const;
  Affine iteration(std::uint32_t loop, bool is_inside);
  [[nodiscard]] Interpreter at_iterations(std::uint32_t loop, Interval iterations) const;
  [[nodiscard]] std::optional<Wide> guess_end(std::uint32_t loop, NodeId condition) const;

  /// Counts the calls in progress, so that a long chain of nodes cannot overflow the stack.
  class Descent;

  const KernelSummary& kernel_;
  const Invocation& invocation_;
  Cases& cases_;
  bool may_fork_ = true;
  unsigned depth_ = 0;
  std::array<Affine, 3> local_ids_;
  std::array<Affine, 3> group_ids_;
  boost::container::flat_map<NodeId, Affine> residues_;
  boost::container::flat_map<std::pair<NodeId, bool>, Affine> numbers_;
  boost::container::flat_map<NodeId, bool> truths_;
  boost::container::flat_map<std::uint32_t, Affine> iterations_;
  std::vector<Division> divisions_;
};

class Interpreter::Descent {
 public:
  explicit Descent(Interpreter& owner) : owner_(owner) {
    ++owner_.depth_;
    owner_.cases_.spend();
  }
  ~Descent() { --owner_.depth_; }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;

  /// Whether the caller must give up, and answer that it does not know.
  [[nodiscard]] bool is_too_far() const { return owner_.depth_ > 96 || owner_.cases_.is_spent(); }

 private:
  Interpreter& owner_;
};

}  // namespace vcl::analysis
