// Whether a launch can run in parts, and what each then needs.
#pragma once

#include <span>

#include "kernel-analysis/ranges/invocation.hpp"
#include "kernel-analysis/split/boxes.hpp"
#include "kernel-analysis/summary/summary.hpp"

namespace vcl::analysis {

/// What one part does through one argument. Boxes count from the start of its buffer.
struct Need {
  [[nodiscard]] bool writes() const { return !updated.empty() || !overwritten.empty(); }
  [[nodiscard]] Range hull() const;

  Boxes read;
  Boxes updated;      ///< It may write these, so it needs them as they were too.
  Boxes overwritten;  ///< It surely writes these.
};

struct Part {
  Slab slab;
  std::vector<Need> needs;  ///< By parameter.
};

/// Some bytes of a buffer that several parts may change. Each part must then work on a copy of that
/// buffer, and the copies be reconciled.
struct Contention {
  std::size_t buffer;
  std::uint32_t parameter;  ///< One of those through which it is changed.
  /// After a `write`, each element that differs from its old value is taken. For an atomic, each
  /// part starts from the operation's identity, and the results are combined.
  Effect effect;
  std::uint32_t element_size;
  std::vector<Range> changed;  ///< By part, in whole elements.
};

struct Split {
  std::string refusal;  ///< Why its parts would not give the launch's result, with the source line.
  std::vector<Part> parts;
  std::vector<Contention> contentions;  ///< No two have a byte in common.
};

/// The kernel must not be opaque. One slab is never refused.
Split split(const KernelSummary& kernel, const Invocation& invocation, std::span<const Slab> slabs);

}  // namespace vcl::analysis
