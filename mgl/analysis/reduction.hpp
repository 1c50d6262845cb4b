// The kernels and scratch buffers that one reduction takes.
#pragma once

#include <mgl/reduction.hpp>

#include <span>
#include <string>
#include <vector>

#include "mgl/analysis/kernel_analysis.hpp"

namespace MGL::detail {

/// The parts first fill their *copies* of an argument with the identity. After the kernel each
/// folds its copies into one *partial* result, and the first part folds those, in the parts' order.
///
/// Its stages name placeholders, which hold no data.
class Reducing {
 public:
  /// `part_limit` bounds the cuts. Throws Error if the buffer is no whole number of elements.
  Reducing(const KernelAnalysis& kernel, const Stage& stage, std::size_t argument,
           Reduction reduction, std::size_t part_limit);

  /// What the atomics of a kernel come to, when several parts apply them to one buffer.
  static Reduction of_atomics(const analysis::Access& atomic);

  [[nodiscard]] std::size_t argument() const { return argument_; }
  /// Each work-item's share of the copies, or 0 if a part's work-items share one.
  [[nodiscard]] std::size_t private_bytes() const { return is_private_ ? bytes_ : 0; }
  /// OpenCL C to put after the program.
  [[nodiscard]] std::string source() const;
  /// Stands for the argument.
  [[nodiscard]] const Storage* result() const { return result_.get(); }

  struct Stages {
    Stage before;
    Use copies;  ///< What the kernel gets.
    std::vector<Stage> after;
  };
  /// For parts with these grids. `kernels` has a kernel of source() for its name.
  [[nodiscard]] Stages stages(
      std::span<const Grid> grids,
      const std::function<const KernelSource&(const std::string&)>& kernels) const;

 private:
  std::size_t argument_;
  Reduction reduction_;
  std::size_t bytes_;
  bool is_private_;
  std::size_t runs_ = 1;  // into which a part's copies are folded first
  std::shared_ptr<Storage> copies_;
  std::shared_ptr<Storage> run_results_;
  std::shared_ptr<Storage> partials_;
  std::shared_ptr<Storage> result_;
};

}  // namespace MGL::detail
