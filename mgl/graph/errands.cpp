#include "mgl/runtime/errands.hpp"

#include <utility>

namespace MGL::detail {

std::shared_ptr<Job> make_errand(Job::Kind kind, std::vector<Operand> uses) {
  auto job = std::make_shared<Job>(kind);
  job->work.steps.push_back({.operands = std::move(uses)});
  return job;
}

std::shared_ptr<Job> start_saving(Scheduler& scheduler, const std::shared_ptr<Storage>& storage) {
  // Once the last handle has gone, so may the memory: nothing must still be reading it.
  const Use all{storage, {0, storage->size()}, storage->closed ? INOUT : INPUT};
  auto job = make_errand(Job::Kind::fetch, {all});
  job->forgiving = true;
  scheduler.submit(job);
  return job;
}

void finish_or_throw(Scheduler& scheduler, Lock& lock, Job& job, TaskState state) {
  scheduler.wait_for(lock, job, state);
  if (!job.failure) return;
  job.failure->acknowledge();
  job.failure->raise();
}

}  // namespace MGL::detail
