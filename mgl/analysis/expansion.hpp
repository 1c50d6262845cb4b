#pragma once

#include <boost/container/small_vector.hpp>

#include <memory>
#include <vector>

#include "mgl/analysis/kernel_analysis.hpp"

namespace MGL::detail {

/// The stages that run in place of one which MGL splits by itself, or which has reductions or
/// bounds checks. It names no buffer of the program's, so it serves every launch of one shape.
class Expansion {
 public:
  using Stages = boost::container::small_vector<Stage, 1>;

  /// Null if the stage runs as it is. Throws Error.
  static std::shared_ptr<const Expansion> of(const KernelAnalysis& kernel, const Stage& stage,
                                             const Mode& mode);

  /// Appends the stages for `stage`, with fresh scratch buffers. The new ones are not built yet.
  void apply(Stage stage, Stages& stages) const;

  [[nodiscard]] bool splits() const;
  /// What runs in the kernel's place.
  [[nodiscard]] const KernelSource& rewritten() const;
  /// The most that a part needs of a device: in all, and in one piece.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> memory() const;

  class Pattern;
  Expansion(std::shared_ptr<const Pattern> pattern, std::vector<Stage> stages)
      : pattern_(std::move(pattern)), stages_(std::move(stages)) {}

 private:
  std::shared_ptr<const Pattern> pattern_;
  std::vector<Stage> stages_;
};

}  // namespace MGL::detail
