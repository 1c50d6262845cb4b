#include "pragma-translator/outline/dependences.hpp"

#include "pragma-translator/outline/refusal.hpp"

#include <cstdlib>

namespace mglc {
namespace {

/// A longer way, as in `a[i] = a[i + 1000]`, may well lead out of what the loop writes.
constexpr std::int64_t farthest_neighbour = 4;

/// Whether `distance` is how far `offset` moves in a few iterations of the loops from `level` on.
bool is_few_iterations(const Polynomial& distance, const Polynomial& offset,
                       std::span<const Stride> loops, std::size_t level = 0) {
  if (level == loops.size()) return distance == Polynomial();
  const Stride& loop = loops[level];
  const std::int64_t step = loop.step.value_or(0);
  const Polynomial move = offset.coefficient(static_cast<int>(level)) * Polynomial(step);
  const std::int64_t farthest = move == Polynomial() ? 0 : farthest_neighbour;
  for (std::int64_t turns = -farthest; turns <= farthest; ++turns) {
    if (turns != 0 && loop.span && std::abs(turns * step) >= *loop.span) continue;
    if (is_few_iterations(distance - (move * Polynomial(turns)), offset, loops, level + 1)) {
      return true;
    }
  }
  return false;
}

void check_is_own_element(const std::string& name, const ElementAccess& write, bool is_read,
                          std::span<const Stride> loops) {
  const Lineage& address = write.address;
  for (std::size_t level = 0; level < loops.size(); ++level) {
    const unsigned bit = 1U << level;
    const unsigned apart =
        address.spreads | (address.divided & address.wrapped) | write.condition.equated;
    if ((apart & bit) != 0) continue;
    if ((address.varies & bit) == 0 && (is_read || (write.stored->varies & bit) != 0)) {
      throw Refusal(write.range,
                    fmt::format("iterations with different '{}' write the same element of '{}'; "
                                "name it in a 'reduction' clause, or keep that loop serial",
                                loops[level].index, name));
    }
    if (is_read) {
      throw Refusal(write.range,
                    fmt::format("several iterations may update one element of '{0}'; name it in a "
                                "'reduction' clause, or write 'inout({0})' if they never do",
                                name));
    }
  }
}

}  // namespace

void check_independence(const std::string& name, std::span<const ElementAccess> accesses,
                        std::span<const Stride> loops) {
  for (const ElementAccess& write : accesses) {
    if (!write.stored) continue;
    const bool is_read = std::ranges::any_of(accesses, [&](const ElementAccess& other) {
      return !other.stored && other.offset == write.offset;
    });
    check_is_own_element(name, write, is_read, loops);

    if (write.address.is_irregular || write.condition.is_selective) continue;
    for (const ElementAccess& other : accesses) {
      if (other.offset == write.offset || other.condition.is_selective ||
          !is_few_iterations(other.offset - write.offset, write.offset, loops)) {
        continue;
      }
      throw Refusal(other.range,
                    fmt::format("this {} an element of '{}' that another iteration writes, so the "
                                "loop is not parallel; write the results to a second array",
                                other.stored ? "writes" : "reads", name));
    }
  }
}

}  // namespace mglc
