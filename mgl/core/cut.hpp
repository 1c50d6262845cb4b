// Repartitioning a scattered task after its handlers have been destroyed.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>
#include "dataflow/range.hpp"

namespace MGL::detail {

struct Partition;

/// How data is divided, in the units of a Divisible.
struct Cut {
  bool operator==(const Cut&) const = default;

  std::size_t parts = 0;
  std::vector<std::size_t> ends;  ///< Of each part. Empty means that the parts are even.
};

/// The part of a handler that MGL keeps in order to cut its data differently. Thread-safe.
class Divisible {
 public:
  /// Handlers of equal shapes divide their data alike, so one Cut serves them all.
  struct Shape {
    bool operator==(const Shape&) const = default;

    std::size_t units = 1;         ///< Along the axis that uneven cuts divide.
    std::size_t units_across = 1;  ///< Along the other, which only even cuts may divide.
    std::size_t most_parts = 0;    ///< Zero means one for each device.
    bool may_leave_out = false;    ///< A device that would not speed it up need not get a part.
  };

  explicit Divisible(const Shape& given) : shape(given) {}
  Divisible(const Divisible&) = delete;
  Divisible& operator=(const Divisible&) = delete;
  virtual ~Divisible() = default;

  /// `original`, which came from this, under `cut`. It may run the program's code, and throw.
  [[nodiscard]] virtual std::shared_ptr<const Partition> partition(
      const Cut& cut, const Partition& original) const = 0;

  /// For each part, the value that Derivation::field stands for.
  [[nodiscard]] virtual std::vector<std::size_t> values(const Cut& cut, int field) const = 0;

  /// A part, as the one part of an undivided launch sees it.
  struct Stripe {
    dataflow::Range items;  ///< The ids that compute its share, in the last dimension.
    dataflow::Range bytes;  ///< That it holds.
  };

  /// Nothing unless the parts are meant to give what that launch would, and their items are known.
  [[nodiscard]] virtual std::optional<Stripe> stripe(const Cut& /*cut*/,
                                                     std::size_t /*part*/) const {
    return std::nullopt;
  }

  const Shape shape;
  /// The program, or a task that cannot be repartitioned, relies on the original cut.
  mutable std::atomic<bool> pinned = false;
};

/// Where the values of an argument that differs from part to part come from.
struct Derivation {
  std::shared_ptr<const Divisible> source;
  int field = 0;
};

}  // namespace MGL::detail
