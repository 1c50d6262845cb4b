#include "mgl/graph/enqueue.hpp"

#include <fmt/core.h>

#include "mgl/analysis/vetting.hpp"
#include "mgl/core/device_filter.hpp"
#include "mgl/graph/resolve.hpp"
#include "mgl/graph/runtime.hpp"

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

std::vector<Operand> scattered_outputs_of(const Job& job, bool scatters) {
  std::vector<Operand> outputs;
  job.work.for_each_use([&](const Use& use) {
    if ((!use.partition && !scatters) || !use.writes() || use.storage->closed) return;
    std::get<Use>(outputs.emplace_back(use)).access = INPUT;
  });
  return outputs;
}

[[noreturn]] void reject(TaskRecord& record, const std::shared_ptr<Job>& job) {
  job->state = STATE_FAILED;
  job->work.stages.clear();
  job->dispatch.host_operands.clear();
  job->function.reset();  // not the last owner
  record.job = job;
  record.scattered_outputs.clear();
  job->failure->acknowledge();
  job->failure->raise();
}

// Values stay as the program wrote them, which binding them to a kernel's parameters would change.
std::vector<Operand> host_operands_of(const Work& work) {
  std::vector<Operand> operands;
  for (const Stage& stage : work.stages) {
    for (const Operand& operand : stage.operands) {
      operands.push_back(std::holds_alternative<LocalArgument>(operand) ? ValueArgument()
                                                                        : operand);
    }
  }
  return operands;
}

/// Whether other tasks have had slices that overlap this one. Needs the lock.
bool note_slice(const Use& use) {
  constexpr std::size_t most_kept = 1 << 16;
  auto& slices = use.storage->slices;
  if (use.partition ||
      slices.all_of(use.bytes, [&](Range, auto& last) { return last == use.bytes; }))
    return false;
  const bool overlaps = !slices.all_of(use.bytes, [](Range, auto& last) { return !last; });
  if (slices.runs() > most_kept) slices = {};
  slices.join(use.bytes) = overlaps ? Range{} : use.bytes;
  return overlaps;
}

std::vector<DeviceInfo> devices_for(const Work& work, const std::vector<DeviceInfo>& all) {
  std::vector<DeviceInfo> suitable;
  for (DeviceIndex index = 0; index < all.size(); ++index) {
    const DeviceInfo& device = all[index];
    if (device.state == DEVICE_LOST) continue;
    if (work.constraints && find_mismatch(work.constraints->require, index, device)) continue;
    suitable.push_back({.memory = device.memory, .max_allocation = device.max_allocation});
  }
  return suitable;
}

void admit_kernels(const TaskRecord& record, Job& job, const Session& session,
                   const Vetting& vetting) {
  Work& work = job.work;
  const bool has_both = record.host_implementation != nullptr;
  if (has_both && !session.opencl) {
    check_description(record, work);
    check_effects(record, work);
    job.dispatch.host_operands = host_operands_of(work);
    return job.become_function();
  }
  session.devices().bind(work);
  check_description(record, work);
  if (has_both) job.dispatch.host_operands = host_operands_of(work);
  bind_arguments(work);
  vet(work, vetting);
  check_effects(record, work);
  try {
    session.devices().admit(work);
  } catch (const Error& error) {
    if (!has_both || error.GetCode() != ERROR_NO_DEVICE) throw;
    job.become_function();
  }
}

/// Fills the job's work and checks it. Returns the context that its kernels were built in, if any.
std::shared_ptr<Session> admit(const TaskRecord& record, Job& job) {
  try {
    resolve(record, job.work);
    if (job.kind == Job::Kind::function) {
      check_description(record, job.work);
      check_effects(record, job.work);
    }
  } catch (const Error& error) {
    job.fail(error);
  }
  if (job.failure || job.kind == Job::Kind::function) return nullptr;

  Lock lock = Runtime::get().lock();
  std::shared_ptr<Session> session = Runtime::get().session(lock);
  Vetting vetting{.checks = session->options.check,
                  .scatters = record.scatters && !record.host_implementation,
                  .repeats = record.repeats != nullptr,
                  .parts = static_cast<std::size_t>(record.options.parts),
                  .along = record.options.along,
                  .builds = [&](const KernelSource& kernel) {
                    return session->devices().builds_rewritten(kernel);
                  }};
  job.work.for_each_use([&](const Use& use) { vetting.shares_slices |= note_slice(use); });
  std::vector<DeviceInfo> devices;
  if (vetting.scatters && session->opencl)
    devices = devices_for(job.work, session->opencl->devices());
  vetting.devices = devices;
  lock.unlock();
  try {
    admit_kernels(record, job, *session, vetting);
  } catch (const Error& error) {
    job.fail(error);
  }
  return session;
}

std::shared_ptr<Job> job_for(const TaskRecord& record) {
  auto job = std::make_shared<Job>(record.function ? Job::Kind::function : Job::Kind::kernels);
  job->name = record.name();
  job->function = record.function ? record.function : record.host_implementation;
  job->priority = record.options.priority;
  return job;
}

/// Returns with the lock held and room in the window, in the context that the job was checked for.
Lock prepare(const TaskRecord& record, Job& job) {
  Runtime& runtime = Runtime::get();
  const std::shared_ptr<Session> admitted_by = admit(record, job);
  Lock lock = runtime.lock();
  runtime.scheduler().wait_for_room(lock);
  if (const auto& session = runtime.session(lock); admitted_by && admitted_by != session) {
    throw Error(ERROR_CONTEXT, "the context was destroyed while the task was being enqueued");
  }
  return lock;
}

}  // namespace

void enqueue(TaskRecord& record, OnMistake on_mistake) {
  const auto job = job_for(record);
  job->prints_failure = on_mistake == OnMistake::fail_task;

  // Destroyed after the lock is released, since a task's last handle destroys its function's
  // captures. If the record kept them, each task of a chain would keep all earlier ones alive.
  std::vector<Task> followed;
  Lock lock;
  try {
    lock = prepare(record, *job);
  } catch (const Error& error) {
    lock = Runtime::get().lock();
    job->failure = Failure::of(job->name, error);
    reject(record, job);
  }
  const Predecessors after = predecessors_of(record, *job);
  followed.swap(record.options.after);
  if (job->failure && on_mistake == OnMistake::raise) reject(record, job);

  record.job = job;
  record.scattered_outputs = scattered_outputs_of(*job, record.scatters);
  Runtime::get().scheduler().submit(job, {after.data(), after.size()});
}

Estimate estimate(const TaskRecord& record) {
  const auto job = job_for(record);
  const std::shared_ptr<Session> session = admit(record, *job);
  if (job->failure) job->failure->raise();
  if (job->kind == Job::Kind::function) {
    return {.devices = {Execution::host},
            .shares = {1},
            .reason = record.function
                          ? "It is a host task, and its time is not estimated."
                          : "No device can run its kernels, so its function would run."};
  }
  const Lock lock = Runtime::get().lock();
  return session->dispatcher->estimate(*job);
}

}  // namespace MGL::detail
