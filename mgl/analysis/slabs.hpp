// Splitting a launch into slabs of its grid, by the analysis of its kernel.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernel-analysis/split/split.hpp"
#include "mgl/analysis/kernel_analysis.hpp"

namespace MGL::detail {

/// A stage with no handlers, without its buffers. It is cut in proportion, whatever its grid, so
/// the parts of different kernels on the same data lie alike.
class Slabs {
 public:
  static constexpr std::size_t units = std::size_t{1} << 16;

  /// Chooses the dimension.
  Slabs(const KernelAnalysis& kernel, const Stage& stage, const Mode& mode);

  /// If it cannot be split, the first part gets all of it.
  [[nodiscard]] bool splits() const { return splits_; }
  [[nodiscard]] std::uint8_t dimension() const { return dimension_; }
  /// The arguments that several parts change, with atomics that commute. Each part needs a copy.
  [[nodiscard]] const std::vector<std::size_t>& contended() const { return contended_; }

  struct Parts {
    std::vector<Grid> grids;
    std::vector<std::optional<Partition>> partitions;  ///< By argument.
  };
  /// Nothing if those parts would not give the launch's result.
  [[nodiscard]] std::optional<Parts> divide(const Cut& cut) const;

 private:
  [[nodiscard]] std::vector<analysis::Slab> slabs_of(const Cut& cut, std::uint8_t dimension) const;
  [[nodiscard]] analysis::Split split(const analysis::Invocation& launch,
                                      std::span<const analysis::Slab> slabs) const;
  /// The cost of a split, or nothing if there can be none.
  std::optional<double> try_dimension(std::uint8_t dimension, std::size_t parts,
                                      std::vector<std::size_t>& contended) const;
  [[nodiscard]] Partition partition_of(std::size_t argument,
                                       std::span<const analysis::Part* const> parts,
                                       const std::vector<Grid>& grids) const;

  const KernelAnalysis& kernel_;
  Grid grid_;
  std::optional<analysis::Invocation> launch_;
  std::vector<std::optional<std::size_t>> sizes_;  // of the buffer arguments
  bool is_exclusive_;
  bool splits_ = false;
  std::uint8_t dimension_ = 0;
  std::vector<std::size_t> contended_;
};

/// The work-items of one part, along `dimension`, that surely write none of `boxes`. They are all
/// but a few at either end, or none. `boxes` are by argument, and count as the kernel does.
Range find_interior(const Stage& stage, std::size_t part, std::uint8_t dimension,
                    std::span<const analysis::Boxes> boxes);

}  // namespace MGL::detail
