#pragma once

#include "mgl/core/work.hpp"
#include "mgl/graph/task_record.hpp"

namespace MGL::detail {

/// Fills `work` from a task's description, with accesses and values as they stand now. Even a task
/// with mistakes gets its buffers, so that it can fail those that need its output.
void resolve(const TaskRecord& record, Work& work);

/// Counts the parts of resolved work. Throws an Error for a mistake that shows without a device.
void check(const TaskRecord& record, Work& work);

}  // namespace MGL::detail
