#pragma once

#include <mgl/export.hpp>
#include <mgl/kernel.hpp>

#include <compare>
#include <cstddef>
#include <optional>

namespace MGL {

/// Bytes of a buffer, and their place in the buffer of one sub-task. With `rows` above one it is a
/// rectangle: that many runs of `size` bytes, a pitch apart.
struct Segment {
  std::size_t global_offset = 0;  ///< Where it starts in the whole buffer.
  std::size_t local_offset = 0;   ///< Where it starts in the sub-task's buffer.
  std::size_t size = 0;           ///< Bytes in each row.
  std::size_t rows = 1;
  std::size_t global_pitch = 0;  ///< Bytes from row to row in the whole buffer; 0 means `size`.
  std::size_t local_pitch = 0;   ///< Bytes from row to row in the sub-task's; 0 means `size`.

  auto operator<=>(const Segment&) const = default;
};

/// A segment that a sub-task reads and others write.
struct Boundary : Segment {
  /// The neighbour on that side, or -1. It is for the reader: MGL knows who holds each byte, and a
  /// boundary may span several sub-tasks.
  int neighbour = -1;
};

/// One step between two exchanges of a halo that is wide enough for several.
struct Overlap {
  Segment needs;     ///< What must be current before the step.
  Segment computes;  ///< What is right after it: the write segment and some of the halo.
};

/// Says how one buffer is divided among the sub-tasks (parts) of a scattered task. Each part runs
/// the same kernel on a buffer of its own, with global ids that start at zero. <mgl/handlers.hpp>
/// has ready handlers.
///
/// MGL asks all its questions when the handler is given to a task, and keeps no reference to it.
class MGL_API ScatterHandler {
 public:
  /// Makes a handler of `sub_tasks` parts.
  explicit ScatterHandler(int sub_tasks = 0) : sub_tasks_(sub_tasks) {}
  virtual ~ScatterHandler() = default;

  /// The number of parts, on which a task's handlers must agree. It may exceed the number of
  /// devices. Zero means that every part, however many there are, is like part 0.
  [[nodiscard]] virtual int GetNumSubTasks() const { return sub_tasks_; }

  /// The length of the part's buffer in bytes.
  [[nodiscard]] virtual std::size_t GetSubTaskSize(int sub_task) const = 0;

  /// The part's work-items. A task takes them from its first handler that gives any.
  [[nodiscard]] virtual Grid GetSubTaskGlobalDim(int sub_task) const = 0;

  /// What the part reads. It may take in the boundaries or leave them out.
  [[nodiscard]] virtual Segment GetReadSegment(int sub_task) const = 0;

  /// What the part writes. No two parts may write the same byte. What the kernel writes into its
  /// copy of another part's write segment is thrown away; it must write nowhere else.
  [[nodiscard]] virtual Segment GetWriteSegment(int sub_task) const = 0;

  /// How many boundaries the part reads.
  [[nodiscard]] virtual int GetNumBoundaries(int /*sub_task*/) const { return 0; }

  /// One of the part's boundaries, for `index` from 0 to GetNumBoundaries() - 1.
  [[nodiscard]] virtual Boundary GetBoundary(int /*sub_task*/, int /*index*/) const { return {}; }

  /// For parts that compute some of their halo in order to exchange less often. Both segments lie
  /// within the read segment. Exchange does nothing while `computes` exceeds the write segment.
  [[nodiscard]] virtual std::optional<Overlap> GetOverlap(int /*sub_task*/) const { return {}; }

 protected:
  ScatterHandler(const ScatterHandler&) = default;
  ScatterHandler(ScatterHandler&&) = default;
  ScatterHandler& operator=(const ScatterHandler&) = default;
  ScatterHandler& operator=(ScatterHandler&&) = default;

 private:
  int sub_tasks_;
};

}  // namespace MGL
