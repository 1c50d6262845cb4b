#pragma once

#include <mgl/scheduling.hpp>

#include <cstdint>

#include "mgl/graph/task_record.hpp"

namespace MGL::detail {

/// What becomes of a task with a mistake in it.
enum class OnMistake : std::uint8_t {
  fail_task,  ///< It is submitted as failed, and says so on stderr.
  raise       ///< It is marked as failed but not submitted, and the error is thrown.
};

/// Checks a task, builds its kernels, waits for room in the window and submits a run of it. Throws
/// whenever there is no context to be had.
void enqueue(TaskRecord& record, OnMistake on_mistake);

/// Checks a task and builds its kernels, and says where it would run. Throws its mistake, if any.
Estimate estimate(const TaskRecord& record);

}  // namespace MGL::detail
