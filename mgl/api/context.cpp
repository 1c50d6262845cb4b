#include <fmt/core.h>
#include <mgl/context.hpp>

#include <algorithm>
#include <cmath>

#include "mgl/graph/enqueue.hpp"
#include "mgl/graph/options.hpp"
#include "mgl/graph/reports.hpp"
#include "mgl/graph/runtime.hpp"

namespace MGL {

using namespace detail;

Context& Context::CreateContext(std::string_view backend) {
  return CreateContext(Options{.backend = std::string(backend)});
}

Context& Context::CreateContext(const Options& options) {
  Runtime::get().create(options);
  return GetContext();
}

Context& Context::GetContext() {
  static Context context;
  return context;
}

bool Context::HasBackend(std::string_view backend) {
  const auto name = find_backend(backend);
  if (name != opencl_backend_name) return name.has_value();
  try {
    Platform::choose(complete({}));
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Context::Destroy() { Runtime::get().destroy(); }

void Context::Enqueue(Task& task) { enqueue(Internals::record(task), OnMistake::fail_task); }

void Context::Enqueue(Task* task) {
  if (task == nullptr) throw Error(ERROR_ARGUMENT, "a null task was enqueued");
  Enqueue(*task);
}

void Context::Finish() {
  if (HostExecutor::on_worker()) {
    throw Error(ERROR_CONTEXT, "a host task cannot wait for all tasks, since it is one of them");
  }
  Scheduler& scheduler = Runtime::get().scheduler();
  Lock lock = Runtime::get().lock();
  scheduler.wait_for_all(lock);
  std::vector<std::shared_ptr<Job>> saves;
  for (const auto& storage : scheduler.wrapped_memory.behind_devices()) {
    saves.push_back(scheduler.start_saving(storage));
  }
  scheduler.wait_for_each(lock, saves);

  if (const auto failure = scheduler.take_unreported()) failure->raise();
}

std::vector<DeviceInfo> Context::GetDevices() {
  Lock lock = Runtime::get().lock();
  const auto& opencl = Runtime::get().session(lock)->opencl;
  return opencl ? opencl->devices() : std::vector<DeviceInfo>();
}

Statistics Context::GetStatistics() {
  Lock lock = Runtime::get().lock();
  const auto& opencl = Runtime::get().session(lock)->opencl;
  return opencl ? opencl->statistics() : Statistics();
}

std::vector<Speed> Context::GetSpeeds(const Kernel& kernel, std::size_t items) {
  Lock lock = Runtime::get().lock();
  const auto& dispatcher = Runtime::get().session(lock)->dispatcher;
  if (!dispatcher) return {};
  Runtime::get().scheduler().poll();
  Work work;
  work.stages.push_back({.kernel = Internals::source(kernel)});
  return dispatcher->speeds_of(work, static_cast<double>(std::max<std::size_t>(items, 1)));
}

Estimate Context::GetEstimate(const Task& task) { return estimate(Internals::record(task)); }

Estimate Context::GetEstimate(const JobShape& job) {
  for (const double seconds : {job.serial_seconds, job.parallel_seconds}) {
    if (std::isfinite(seconds) && seconds >= 0) continue;
    throw Error(ERROR_ARGUMENT,
                fmt::format("a job's times must be zero or more seconds, not {}", seconds));
  }
  Lock lock = Runtime::get().lock();
  const Session& session = *Runtime::get().session(lock);
  if (!session.dispatcher)
    throw Error(ERROR_NO_DEVICE, "the context has no devices to choose among");
  return session.dispatcher->estimate(job);
}

std::vector<TaskProfile> Context::GetProfile() {
  Lock lock = Runtime::get().lock();
  const Session& session = *Runtime::get().session(lock);
  if (!session.options.profile) {
    throw Error(ERROR_CONTEXT, "the context keeps no profile; make it with Options::profile");
  }
  return sorted_profile(session);
}

void Context::WriteProfile(std::ostream& stream) { write_csv(stream, GetProfile(), GetDevices()); }

void Context::WriteGraph(std::ostream& stream) {
  write_graphviz(stream, GetProfile(), GetDevices());
}

}  // namespace MGL
