#pragma once

#include "mgl/core/work.hpp"
#include "mgl/runtime/task_record.hpp"

namespace MGL::detail {

/// Fills `work` from a task's description, with accesses and values as they stand now. Throws an
/// Error for the first mistake that shows without a device. `work` then still has every buffer
/// that could be made out, so that a failed task can fail those that need its output.
void resolve(const TaskRecord& record, Work& work);

}  // namespace MGL::detail
