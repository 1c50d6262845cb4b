// Finds the dependences between iterations that a loop's text makes evident. It proves nothing:
// as in OpenMP, the directive is the program's word that there are no others.
#pragma once

#include "pragma-translator/outline/polynomial.hpp"

#include <clang/Basic/SourceLocation.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace mglc {

/// How a value comes from the indices of the parallel loops. Each `unsigned` has a bit for each
/// loop.
struct Lineage {
  static constexpr unsigned all = 7;

  Lineage operator|(const Lineage& other) const {
    return {varies | other.varies,
            spreads | other.spreads,
            divided | other.divided,
            wrapped | other.wrapped,
            equated | other.equated,
            is_irregular || other.is_irregular,
            is_selective || other.is_selective,
            partial | other.partial};
  }

  /// For a value that many iterations may have in common, such as one from memory.
  [[nodiscard]] Lineage blurred() const {
    return {varies, 0, 0, 0, equated, varies != 0, varies != 0, partial};
  }

  unsigned varies = 0;        ///< It may change with the index.
  unsigned spreads = 0;       ///< It may be different for every value of the index.
  unsigned divided = 0;       ///< It has a quotient of the index,
  unsigned wrapped = 0;       ///< or a remainder. Together they spread again.
  unsigned equated = 0;       ///< It tests the index for equality.
  bool is_irregular = false;  ///< It varies in a way that its polynomial does not show.
  bool is_selective = false;  ///< As a condition, it may pick iterations that are not neighbours.
  std::uint64_t partial = 0;  ///< The unfinished reductions that it comes from, a bit for each.
};

/// A read or a write of an operand's elements.
struct ElementAccess {
  Polynomial offset;  ///< In bytes. The index of loop `n` is unknown `n`.
  Lineage address;
  Lineage condition;              ///< Of the branches that lead to it.
  std::optional<Lineage> stored;  ///< None for a read.
  clang::SourceRange range;
};

struct Stride {
  std::string index;
  std::optional<std::int64_t> step;
  std::optional<std::int64_t> span;  ///< From the first index to the bound.
};

/// Throws Refusal if one iteration evidently writes what another uses.
void check_independence(const std::string& name, std::span<const ElementAccess> accesses,
                        std::span<const Stride> loops);

}  // namespace mglc
