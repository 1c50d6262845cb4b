#include "mgl/executors/opencl/opencl_executor.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "mgl/executors/trace.hpp"

namespace MGL::detail {
namespace {

using namespace std::chrono_literals;

// The longest time that commands stay unflushed while the program is starting jobs.
constexpr Clock::duration batch_pause = 1ms;
// How often to check for overdue devices while jobs wait. The check makes no OpenCL call.
constexpr Clock::duration backlog_pause = 20ms;
// Some drivers do not call back for a command that fails.
constexpr Clock::duration longest_pause = 250ms;

std::uint64_t journal_memory(const Options& options) {
  if (options.checkpoint_memory != 0) return options.checkpoint_memory;
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)) / 4;
}

clEnterTaskVCL_fn tracer_of(const Platform& platform) {
  clEnterTaskVCL_fn enter = nullptr;
  if (platform.has_extension("cl_vcl_trace") &&
      vcl::query<cl_bool>(clGetPlatformInfo, platform.id, CL_PLATFORM_TRACING_VCL) != CL_FALSE) {
    platform.find("clEnterTaskVCL", enter);
  }
  return enter;
}

bool writes_the_host(const Plan& plan) {
  return std::ranges::any_of(plan.operations, [](const Operation& operation) {
    const auto* transfer = std::get_if<Transfer>(&operation.action);
    return transfer != nullptr && transfer->to.allocation == AllocationId::host;
  });
}

}  // namespace

OpenClExecutor::OpenClExecutor(ExecutorHub& hub, const Options& options, Clock::time_point epoch)
    : hub_(hub),
      epoch_(epoch),
      registry_(hub, options),
      keeps_journal_(options.recovery && registry_.platform().has_nodes()),
      programs_(registry_.context(), registry_.platform(), options),
      planner_(registry_.devices()),
      lanes_(hub, registry_, planner_, links_, options, epoch, [this](Job& job) { ended(job); }),
      journal_({journal_memory(options),
                [](dataflow::Buffer& real) { return Storage::of(real).make_placeholder(); },
                Storage::try_snapshot}),
      checkpoints_(journal_, planner_, lanes_, options),
      recovery_(hub, registry_, journal_, planner_, lanes_, checkpoints_, options,
                {.filter_eligible = [this](Work& work) { filter_eligible(work); },
                 .prepare_host = [this](Job& job) { prepare_host(job); },
                 .reconnect = [this] { discovery_.scan_now(); }}),
      handled_version_(registry_.version()),
      discovery_(hub, registry_, programs_, planner_, lanes_, options) {
  moves_.executor_owned = true;
  Traced::use(tracer_of(registry_.platform()));
  server_ = std::thread([this] { serve(); });
}

OpenClExecutor::~OpenClExecutor() {
  discovery_.stop();
  {
    const std::scoped_lock lock(hub_.mutex);
    stopping_ = true;
    recovery_.cancel();
  }
  hub_.background.notify();
  server_.join();
}

void OpenClExecutor::shut_down() {
  discovery_.stop();
  for (Lock lock(hub_.mutex); !accepting();) {
    const Unlocked unlocked(lock);
    std::this_thread::sleep_for(batch_pause);
  }
}

Planner::Buffers OpenClExecutor::release_buffers() {
  keeps_journal_ = false;
  recovery_.cancel();
  return planner_.release_buffers();
}

bool OpenClExecutor::builds_rewritten(const KernelSource& kernel) try {
  programs_.get_rewritten(kernel);
  return true;
} catch (const Error&) {
  return false;
}

void OpenClExecutor::admit(Work& work) {
  const auto snapshot = registry_.snapshot();
  work.registry_version = snapshot->version;
  build_stages(work, programs_, snapshot->members);
  find_eligible(work, snapshot->devices);
  if (work.eligible.size() < snapshot->devices.size()) registry_.note_restriction(work.eligible);
}

void OpenClExecutor::filter_eligible(Work& work) {
  DeviceList& eligible = work.eligible;
  try {
    if (work.registry_version != registry_.version()) admit(work);
  } catch (const Error&) {
    return;  // its devices are all lost, or they would still be eligible
  }
  const auto state_of = [&](DeviceIndex device) { return devices()[device].state; };
  const DeviceState best = state_of(std::ranges::min(eligible, {}, state_of));
  const auto worse = std::ranges::remove_if(
      eligible, [&](DeviceIndex device) { return state_of(device) != best; });
  eligible.erase(worse.begin(), worse.end());
}

DeviceList OpenClExecutor::usable() const {
  return registry_.at_least(std::ranges::min_element(devices(), {}, &DeviceInfo::state)->state);
}

// The thread may have chosen a long timeout, when no job was waiting.
void OpenClExecutor::watch(Job& job) {
  expedite(job);
  wake_thread();
}

void OpenClExecutor::free_stale_copies(const Job& job) {
  if (accepting()) lanes_.run(planner_.free_stale_copies(job.work, job.devices));
}

void OpenClExecutor::start(Job& job) {
  const Traced traced(job);
  if (job.kind == Job::Kind::kernels) {
    start_kernels(job);
  } else if (job.kind == Job::Kind::exchange) {
    lanes_.run(planner_.exchange(job.work, job.origin->devices), job);
  } else {
    prepare_host(job);
  }
  if (job.outstanding != 0) wake_thread();
}

void OpenClExecutor::wake_thread() {
  started_lately_ = true;
  if (std::exchange(asleep_, false)) hub_.background.notify();
}

void OpenClExecutor::prepare_host(Job& job) {
  if (keeps_journal_) {
    job.position = journal_.next_position();
    job.work.for_each_use([&](const Use& use) {
      if (!use.writes()) return;
      const Box box = use.box();
      box.for_each_row([&](std::uint64_t start) {
        journal_.add_host_write(*use.storage, {start, start + box.width}, job.position);
      });
    });
  }
  lanes_.run(planner_.lend_to_host(job.work), job);
}

void OpenClExecutor::start_kernels(Job& job) {
  for (const DeviceIndex device : job.devices) {
    if (devices()[device].state != DEVICE_LOST) continue;
    return job.fail(
        Error(ERROR_DEVICE, fmt::format("every device that can run it is lost, such as {}",
                                        describe(devices()[device]))));
  }
  job.position = keeps_journal_ ? journal_.add(std::make_unique<TaskEntry>(job.work))
                                : journal_.next_position();
  const Plan& plan = planner_.run(job.work, job.devices);
  // The inputs are copied while the uploads run, unless the plan overwrites them on the host.
  if (journal_.has_inputs_to_copy() && writes_the_host(plan)) journal_.copy_inputs();
  lanes_.run(plan, job);
  if (journal_.has_inputs_to_copy()) {
    lanes_.flush();
    journal_.copy_inputs();
  }
  note_failure(job);
  if (keeps_journal_ && accepting()) checkpoints_.update();
}

void OpenClExecutor::note_failure(const Job& job) {
  if (!job.failure || job.kind != Job::Kind::kernels) return;
  if (TaskEntry* entry = TaskEntry::of(journal_.find(job.position))) entry->failed = true;
}

void OpenClExecutor::ended(Job& job) {
  if (job.executor_owned) return;
  if (job.interruption) return recovery_.hold(job);
  note_failure(job);
  hub_.done(job);
}

void OpenClExecutor::forget(Storage& storage, Range bytes) {
  lanes_.run(planner_.forget(storage, bytes));
  if (storage.closed) journal_.forget(storage);
}

void OpenClExecutor::poll() {
  polled_lately_.store(true, std::memory_order_relaxed);
  if (!lanes_.is_idle()) follow_up(lanes_.poll());
}

void OpenClExecutor::follow_up(bool progressed) {
  if (progressed && keeps_journal_ && accepting() && checkpoints_.update()) wake_thread();
  hub_.time_passed();
  lanes_.flush();  // the jobs that have started in place of the retired ones
}

void OpenClExecutor::serve() {
  Lock lock(hub_.mutex);
  while (!stopping_ || !lanes_.is_idle()) {
    const EventCount::Ticket ticket = hub_.background.ticket();
    const bool streaming = started_lately_;
    asleep_ = false;
    lanes_.run_deferred() ? follow_up(true) : poll();
    handle_device_changes();
    started_lately_ = polled_lately_ = false;
    asleep_ = !streaming;
    asleep_ ? lanes_.watch() : lanes_.flush();
    if (stopping_ && lanes_.is_idle()) break;
    const Clock::duration pause = streaming ? batch_pause : idle_timeout();

    const Unlocked unlocked(lock);
    while (!hub_.background.sleep(ticket, pause) && streaming && polled_lately_.exchange(false)) {
    }
  }
}

Clock::duration OpenClExecutor::idle_timeout() const {
  if (lanes_.is_idle()) return EventCount::forever;
  return hub_.backlog_seconds() > 0 ? backlog_pause : longest_pause;
}

void OpenClExecutor::handle_device_changes() {
  registry_.refresh_if_notified();
  while (handled_version_ != registry_.version()) {
    while (recovery_.is_due()) recovery_.run();
    handled_version_ = registry_.version();
    evacuate();
    hub_.devices_changed();
  }
}

void OpenClExecutor::evacuate() {
  const DeviceList others = registry_.at_least(DEVICE_BUSY);
  drain_told_.resize(devices().size());
  std::set<std::string> told;
  for (DeviceIndex device = 0; device < devices().size() && !recovery_.is_due(); ++device) {
    const DeviceInfo& info = devices()[device];
    const bool drained = info.state == DEVICE_DRAINED;
    const std::string_view why = registry_.why_drained(device);
    if (drained && !drain_told_[device] && !why.empty() && told.insert(info.node).second) {
      report(fmt::format("node {} {}, {}", info.node, why,
                         others.empty() ? "but there is no other to take its work"
                                        : "so its data and tasks move to the others"));
    }
    drain_told_[device] = drained;
    if (!drained || others.empty()) continue;
    if (moves_.outstanding == 0) moves_.operations.clear();
    lanes_.run(planner_.evacuate(device, {others.data(), others.size()}), moves_);
  }
}

Statistics OpenClExecutor::statistics() const {
  Statistics statistics = planner_.statistics();
  statistics.builds = programs_.builds();
  statistics.checkpoints = checkpoints_.count();
  statistics.recoveries = recovery_.count();
  statistics.tasks_rerun = recovery_.tasks_rerun();
  statistics.sequences = lanes_.sequences();
  return statistics;
}

}  // namespace MGL::detail
