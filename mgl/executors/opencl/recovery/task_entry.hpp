#pragma once

#include "dataflow/journal.hpp"
#include "mgl/core/loop.hpp"
#include "mgl/core/work.hpp"

namespace MGL::detail {

using dataflow::ByteSet;
using dataflow::Effect;
using dataflow::Journal;
using dataflow::PartList;
using dataflow::Position;
using dataflow::Recipe;
using dataflow::Redo;
using dataflow::Value;

/// A task's kernels in the journal, as they were given to the devices.
struct TaskEntry final : dataflow::Record {
  explicit TaskEntry(Work given) : work(std::move(given)) {}

  /// Every Record of the journal's is one of these. Null stays null.
  static TaskEntry* of(Record* record) { return static_cast<TaskEntry*>(record); }

  [[nodiscard]] std::size_t stages() const override { return work.stages.size(); }
  /// Those of a linked loop cannot run apart.
  [[nodiscard]] std::size_t parts() const override {
    return work.loop && work.loop->is_linked ? 1 : work.parts;
  }
  /// A rectangle counts as the run that spans it.
  void for_each_effect(std::size_t stage, PartList parts, const Visit& visit) const override;
  void replace_buffers(const Replace& replace) override;
  [[nodiscard]] std::uint64_t weight() const override;

  Work work;
  unsigned tries = 0;  ///< How often a device was lost while it had work there.
  bool failed = false;
};

}  // namespace MGL::detail
