#pragma once

#include <span>
#include "mgl/core/work.hpp"
#include "mgl/graph/task_record.hpp"

namespace MGL::detail {

/// Fills `work` from a task's description, with accesses and values as they stand now. Even a task
/// with mistakes gets its buffers, so that it can fail those that need its output.
void resolve(const TaskRecord& record, Work& work);

Stage stage_of(const KernelSource* kernel, const Grid& grid, std::span<const Argument> arguments);

/// Counts the parts of resolved work. Throws an Error for a mistake in the task's description.
void check_description(const TaskRecord& record, Work& work);

/// Once the accesses are final: throws an Error for writes that collide, and adds the loop.
void check_effects(const TaskRecord& record, Work& work);

}  // namespace MGL::detail
