#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>
#include <vector>

#include "mgl/core/interval_map.hpp"
#include "mgl/core/work.hpp"
#include "mgl/recovery/footprint.hpp"

namespace MGL::detail {

/// A set of bytes of any buffers.
class ByteSet {
 public:
  void add(const std::shared_ptr<Storage>& buffer, Interval bytes);
  void remove(const std::shared_ptr<Storage>& buffer, Interval bytes);

  [[nodiscard]] bool overlaps(const std::shared_ptr<Storage>& buffer, Interval bytes) const;
  /// The longest runs that it has of `bytes`.
  [[nodiscard]] std::vector<Interval> within(const std::shared_ptr<Storage>& buffer,
                                             Interval bytes) const;
  /// All of it, in the longest runs.
  [[nodiscard]] std::vector<Extent> extents() const;

 private:
  std::unordered_map<std::shared_ptr<Storage>, IntervalMap<bool>> buffers_;
};

// Lineage is followed backwards in time. `needed` is the bytes whose values are wanted as they were
// at the point that has been reached.

/// Whether those parts of `work` may have written any of `needed`.
bool contributes(const Work& work, PartList parts, const ByteSet& needed);

/// Moves `needed` from after those parts to before them, given that they are to run.
void step_back(const Work& work, PartList parts, ByteSet& needed);

}  // namespace MGL::detail
