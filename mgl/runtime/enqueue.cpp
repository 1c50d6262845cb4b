#include "mgl/runtime/enqueue.hpp"

#include <fmt/core.h>

#include <utility>

#include "mgl/runtime/resolve.hpp"
#include "mgl/runtime/runtime.hpp"

namespace MGL::detail {
namespace {

using Predecessors = boost::container::small_vector<std::shared_ptr<Job>, 4>;

Predecessors predecessors_of(const TaskRecord& record, Job& job) {
  Predecessors jobs;
  for (const Task& task : record.options.after) {
    const TaskRecord& earlier = Internals::record(task);
    if (earlier.job) {
      jobs.push_back(earlier.job);
    } else {
      job.fail(Error(
          ERROR_DEPENDENCY,
          fmt::format("it is to follow task '{}', which has not been enqueued", earlier.name())));
    }
  }
  return jobs;
}

std::vector<Operand> scattered_outputs_of(const Job& job) {
  std::vector<Operand> outputs;
  job.work.for_each_use([&](const Use& use) {
    if (!use.partition || !use.writes()) return;
    std::get<Use>(outputs.emplace_back(use)).access = INPUT;
  });
  return outputs;
}

[[noreturn]] void turn_away(TaskRecord& record, const std::shared_ptr<Job>& job) {
  job->state = STATE_FAILED;
  job->work.steps.clear();
  job->function.reset();  // not the last owner
  record.job = job;
  record.scattered_outputs.clear();
  job->failure->acknowledge();
  job->failure->raise();
}

/// Returns with the lock held and room in the window, in the context that the job was checked for.
Lock prepare(const TaskRecord& record, Job& job) {
  Runtime& runtime = Runtime::get();
  std::shared_ptr<Session> admitted_by;
  if (job.kind == Job::Kind::kernels) {
    Lock lock = runtime.lock();
    admitted_by = runtime.session(lock);
  }
  try {
    resolve(record, job.work);
    if (admitted_by) admitted_by->devices().bind(job.work);
    check(record, job.work);
    if (admitted_by) admitted_by->devices().admit(job.work, record.options);
  } catch (const Error& error) {
    job.fail(error);
  }

  Lock lock = runtime.lock();
  runtime.scheduler().wait_for_room(lock);
  if (const auto& session = runtime.session(lock); admitted_by && admitted_by != session) {
    throw Error(ERROR_CONTEXT, "the context was destroyed while the task was being enqueued");
  }
  return lock;
}

}  // namespace

void enqueue(TaskRecord& record, OnMistake on_mistake) {
  const auto job =
      std::make_shared<Job>(record.function ? Job::Kind::function : Job::Kind::kernels);
  job->name = record.name();
  job->function = record.function;
  job->announce = on_mistake == OnMistake::fail_task;

  // Kept beyond the lock: a task's last handle takes its function along, and so its captures. Were
  // they kept for good, each task of a chain would keep all before it.
  std::vector<Task> followed;
  Lock lock;
  try {
    lock = prepare(record, *job);
  } catch (const Error& error) {
    lock = Runtime::get().lock();
    job->failure = Failure::of(job->name, error);
    turn_away(record, job);
  }
  const Predecessors after = predecessors_of(record, *job);
  followed.swap(record.options.after);
  if (job->failure && on_mistake == OnMistake::raise) turn_away(record, job);

  record.job = job;
  record.scattered_outputs = scattered_outputs_of(*job);
  Runtime::get().scheduler().submit(job, {after.data(), after.size()});
}

}  // namespace MGL::detail
