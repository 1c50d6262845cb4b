#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "mgl/executors/opencl/recovery/task_entry.hpp"

namespace MGL::detail {

/// Scratch buffers on which a recipe runs, because the program's buffers are at a later state and
/// may be in use. Also tracks which of their bytes are valid.
class ScratchBuffers {
 public:
  enum class Validity : std::uint8_t {
    valid,
    failed,  ///< Their writer failed, so readers fail until they are written again.
    lost,
  };
  /// Why a task cannot run again.
  struct Obstacle {
    Validity validity;
    const Storage* buffer;
  };

  // Every Extent here names one of the journal's placeholders.

  /// `results` are what is wanted at the end.
  ScratchBuffers(const Recipe& recipe, const std::vector<Extent>& results);

  /// The scratch buffer that has these bytes, at their own offsets. They must lie in the recipe.
  [[nodiscard]] const std::shared_ptr<Storage>& buffer_for(const Extent& extent) const;
  [[nodiscard]] std::vector<std::shared_ptr<Storage>> buffers() const;
  /// Removes and returns the buffers that nothing needs after the recipe's item at `index`.
  std::vector<std::shared_ptr<Storage>> take_unneeded(std::size_t index);

  /// The work of `redo`'s parts only, on the scratch buffers.
  [[nodiscard]] Work work_of(const Redo& redo) const;

  [[nodiscard]] std::optional<Obstacle> find_obstacle(const Redo& redo) const;
  void note(const Extent& extent, Validity validity);
  /// Sets the validity of all that `redo` writes.
  void note(const Redo& redo, Validity validity);

  /// Calls `visit(bytes, validity)` for the runs of `extent`.
  template <class Visit>
  void for_each_run(const Extent& extent, const Visit& visit) const {
    const auto found = validity_.find(extent.buffer.get());
    if (found == validity_.end()) return visit(extent.bytes, Validity::valid);
    found->second.for_each(extent.bytes, visit);
  }

 private:
  // One for each run that is used, since a buffer may be as large as the address space.
  std::map<const dataflow::Buffer*, std::map<std::size_t, std::shared_ptr<Storage>>> buffers_;
  std::map<const dataflow::Buffer*, dataflow::RangeMap<Validity>> validity_;
  std::multimap<std::size_t, Extent> last_uses_;
};

}  // namespace MGL::detail
