// The lanes' work that must wait for a driver, which the executor's thread does without the lock.
#include <algorithm>

#include "mgl/executors/opencl/driver/lanes.hpp"
#include "mgl/executors/trace.hpp"

namespace MGL::detail {

bool Lanes::may_wait(const Operation& operation) const {
  if (const auto* allocate = std::get_if<Allocate>(&operation.action)) {
    return memory_.pages(index_of(allocate->memory.device));
  }
  if (operation.id.number == 0) return !operation.after.empty();
  const auto is_looping = [&](OperationId earlier) { return lanes_[earlier.lane].looping; };
  return commands_may_wait() || std::ranges::any_of(operation.after, is_looping);
}

void Lanes::run(const Plan& plan, Job& job) {
  const auto waits = [&](const Operation& operation) { return may_wait(operation); };
  const bool calls_library = job.kind == Job::Kind::kernels && job.work.stages.front().library;
  if (deferred_.empty() && !calls_library && std::ranges::none_of(plan.operations, waits))
    return issue(plan, job);
  job.deferred = true;
  ++job.outstanding;
  defer([this, plan, &job] {
    const Traced traced(job);
    issue(plan, job);
    job.deferred = false;
    if (!job.executor_owned) hub_.started(job);
    if (--job.outstanding == 0) on_end_(job);
  });
}

void Lanes::defer(std::function<void()> work) {
  deferred_.push_back(std::move(work));
  hub_.background.notify();
}

bool Lanes::run_deferred() {
  if (deferred_.empty()) return false;
  runs_deferred_ = true;
  for (; !deferred_.empty(); deferred_.pop_front()) deferred_.front()();
  poll();  // sees to failures and loops, before a new plan can hold them up again
  runs_deferred_ = false;
  retired_events_.clear();
  return true;
}

void Lanes::wait_for(const OperationList& operations) {
  Events events;
  add_events(operations, events);
  if (!events.empty()) flush();
  for (cl_event event : events) {
    // The failure is handled when the operation retires.
    if (cl::wait(event, hub_.mutex) != CL_COMPLETE) registry_.refresh();
  }
}

void Lanes::wait_for_lane(Lane lane) {
  flush();
  if (cl_command_queue queue = lanes_[lane].queue.get()) {
    const Unlocked unlocked(hub_.mutex);
    clFinish(queue);
  }
}

// On some drivers a queue that has had an error fails for good. VCL's nodes replace their own.
void Lanes::replace_queue(Lane lane) {
  if (registry_.platform().has_nodes()) return;
  defer([this, lane] {
    wait_for_lane(lane);
    lanes_[lane].queue = nullptr;
  });
}

}  // namespace MGL::detail
