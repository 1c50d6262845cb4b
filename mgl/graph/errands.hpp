// Jobs that the runtime makes for itself.
#pragma once

#include <memory>
#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/runtime/scheduler.hpp"

namespace MGL::detail {

/// An errand on `uses`, not yet submitted.
std::shared_ptr<Job> make_errand(Job::Kind kind, std::vector<Operand> uses);

/// Submits an errand that brings all of a buffer to the host, whatever has failed, and that follows
/// every job that uses the buffer. Needs the lock.
std::shared_ptr<Job> start_saving(Scheduler& scheduler, const std::shared_ptr<Storage>& storage);

/// Waits for a job, and throws its failure, which then counts as reported.
void finish_or_throw(Scheduler& scheduler, Lock& lock, Job& job, TaskState state = STATE_FINISHED);

}  // namespace MGL::detail
