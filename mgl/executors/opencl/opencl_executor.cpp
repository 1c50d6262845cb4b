#include "mgl/backend/opencl/opencl_backend.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "mgl/backend/trace.hpp"

namespace MGL::detail {
namespace {

using namespace std::chrono_literals;

// While the program starts jobs, what it has left unflushed waits no longer than this.
constexpr Clock::duration batch_pause = 1ms;
// While jobs wait for a device, another may be overdue. Looking again costs the platform nothing.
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
      cl::query<cl_bool>(clGetPlatformInfo, platform.id, CL_PLATFORM_TRACING_VCL) != CL_FALSE) {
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

void readmit(Work& work, Programs& programs, const std::vector<DeviceInfo>& devices,
             std::size_t members) {
  for (Step& step : work.steps) {
    if (step.built->members < members) step.built = &programs.get(*step.kernel);
  }
  find_eligible(work, devices);
}

}  // namespace

OpenClBackend::OpenClBackend(BackendHub& hub, const Options& options, Clock::time_point epoch)
    : hub_(hub),
      epoch_(epoch),
      roster_(hub, options),
      keeps_journal_(options.recovery && roster_.platform().has_nodes()),
      programs_(roster_.context(), roster_.platform(),
                std::chrono::duration<double>(options.node_wait)),
      planner_(roster_.devices()),
      lanes_(hub, *this, roster_, planner_, links_, options, epoch),
      journal_({journal_memory(options),
                [](dataflow::Buffer& real) { return Storage::of(real).make_placeholder(); },
                Storage::try_snapshot}),
      checkpoints_(journal_, planner_, lanes_, options),
      recovery_(hub, *this, roster_, journal_, planner_, lanes_, checkpoints_, options),
      roster_followed_(roster_.version()),
      scout_(hub, *this, roster_, programs_, options) {
  moves_.upkeep = true;
  Traced::use(tracer_of(roster_.platform()));
  server_ = std::thread([this] { serve(); });
}

OpenClBackend::~OpenClBackend() {
  scout_.stop();
  {
    const std::scoped_lock lock(hub_.mutex);
    stopping_ = true;
    recovery_.cancel();
  }
  hub_.background.ring();
  server_.join();
}

void OpenClBackend::wind_down() {
  scout_.stop();
  for (Lock lock(hub_.mutex); !accepting();) {
    const Unlocked unlocked(lock);
    std::this_thread::sleep_for(batch_pause);
  }
}

Planner::Buffers OpenClBackend::release_buffers() {
  keeps_journal_ = false;
  recovery_.cancel();
  return planner_.release_buffers();
}

void OpenClBackend::admit(Work& work) {
  bind_arguments(work);
  const auto roster = roster_.snapshot();
  readmit(work, programs_, roster->devices, roster->members);
  work.roster = roster->version;
}

void OpenClBackend::narrow(Work& work) {
  DeviceList& eligible = work.eligible;
  if (std::exchange(work.roster, roster_.version()) != roster_.version()) {
    try {
      readmit(work, programs_, devices(), roster_.snapshot()->members);
    } catch (const Error&) {
      return;  // those that it had are lost, or it would still find them
    }
  }
  const auto state_of = [&](DeviceIndex device) { return devices()[device].state; };
  const DeviceState best = state_of(std::ranges::min(eligible, {}, state_of));
  const auto worse = std::ranges::remove_if(
      eligible, [&](DeviceIndex device) { return state_of(device) != best; });
  eligible.erase(worse.begin(), worse.end());
}

DeviceList OpenClBackend::usable() const {
  return roster_.at_least(std::ranges::min_element(devices(), {}, &DeviceInfo::state)->state);
}

// The thread may have gone to sleep for long, when no job was waiting.
void OpenClBackend::watch(Job& job) {
  hurry(job);
  rouse();
}

void OpenClBackend::shed(const Job& job) {
  if (accepting()) lanes_.run(planner_.shed(job.work, job.devices));
}

void OpenClBackend::start(Job& job) {
  const Traced traced(job);
  if (job.kind == Job::Kind::kernels) {
    start_kernels(job);
  } else if (job.kind == Job::Kind::exchange) {
    lanes_.run(planner_.exchange(job.work, job.origin->devices), job);
  } else {
    restart(job);
  }
  if (job.outstanding != 0) rouse();
}

void OpenClBackend::rouse() {
  started_lately_ = true;
  if (std::exchange(dozing_, false)) hub_.background.ring();
}

void OpenClBackend::restart(Job& job) {
  if (keeps_journal_) {
    job.position = journal_.next_position();
    job.work.for_each_use([&](const Use& use) {
      if (use.writes()) journal_.add_host_write(*use.storage, use.bytes, job.position);
    });
  }
  lanes_.run(planner_.lend_to_host(job.work), job);
}

void OpenClBackend::start_kernels(Job& job) {
  for (const DeviceIndex device : job.devices) {
    if (devices()[device].state != DEVICE_LOST) continue;
    return job.fail(
        Error(ERROR_DEVICE, fmt::format("every device that can run it is lost, such as {}",
                                        describe(devices()[device]))));
  }
  job.position = keeps_journal_ ? journal_.add(std::make_unique<TaskEntry>(job.work))
                                : journal_.next_position();
  const Plan& plan = planner_.run(job.work, job.devices);
  // If it can, the copying overlaps the uploads.
  if (journal_.has_inputs_to_copy() && writes_the_host(plan)) journal_.copy_inputs();
  lanes_.run(plan, job);
  if (journal_.has_inputs_to_copy()) {
    lanes_.flush();
    journal_.copy_inputs();
  }
  note_failure(job);
  if (keeps_journal_ && accepting()) checkpoints_.tend();
}

void OpenClBackend::note_failure(const Job& job) {
  if (!job.failure || job.kind != Job::Kind::kernels) return;
  if (TaskEntry* entry = TaskEntry::of(journal_.find(job.position))) entry->failed = true;
}

void OpenClBackend::ended(Job& job) {
  if (job.upkeep) return;
  if (job.interruption) return recovery_.hold(job);
  note_failure(job);
  hub_.done(job);
}

void OpenClBackend::forget(Storage& storage, Range bytes) {
  lanes_.run(planner_.forget(storage, bytes));
  if (storage.closed) journal_.forget(storage);
}

bool OpenClBackend::poll() {
  polled_lately_.store(true, std::memory_order_relaxed);
  if (lanes_.is_idle()) return false;
  const bool retired = lanes_.poll();
  if (retired && keeps_journal_ && accepting() && checkpoints_.tend()) rouse();
  hub_.time_passed();
  lanes_.flush();  // what has taken the place of those that retired
  return retired;
}

void OpenClBackend::serve() {
  Lock lock(hub_.mutex);
  while (!stopping_ || !lanes_.is_idle()) {
    const Bell::Ticket ticket = hub_.background.ticket();
    const bool streaming = started_lately_;
    dozing_ = false;
    poll();
    follow_roster(lock);
    started_lately_ = polled_lately_ = false;
    dozing_ = !streaming;
    dozing_ ? lanes_.watch() : lanes_.flush();
    if (stopping_ && lanes_.is_idle()) break;
    const Clock::duration pause = streaming ? batch_pause : doze();

    const Unlocked unlocked(lock);
    while (!hub_.background.sleep(ticket, pause) && streaming && polled_lately_.exchange(false)) {
    }
  }
}

Clock::duration OpenClBackend::doze() const {
  if (lanes_.is_idle()) return Bell::forever;
  return hub_.backlog_seconds() > 0 ? backlog_pause : longest_pause;
}

void OpenClBackend::follow_roster(Lock& lock) {
  roster_.refresh_on_news();
  while (roster_followed_ != roster_.version()) {
    while (recovery_.is_due()) recovery_.run(lock);
    roster_followed_ = roster_.version();
    evacuate();
    hub_.devices_changed();
  }
}

void OpenClBackend::evacuate() {
  const DeviceList others = roster_.at_least(DEVICE_BUSY);
  drain_told_.resize(devices().size());
  std::set<std::string> told;
  for (DeviceIndex device = 0; device < devices().size() && accepting(); ++device) {
    const DeviceInfo& info = devices()[device];
    const bool drained = info.state == DEVICE_DRAINED;
    const std::string_view why = roster_.why_drained(device);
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

void OpenClBackend::joining(const Member& member) {
  if (member.index == devices().size()) planner_.add_device(member.info);
  lanes_.renew(member.index);
}

bool OpenClBackend::is_empty(DeviceIndex device) {
  return !planner_.holds_any(device) && !lanes_.may_use(device);
}

Statistics OpenClBackend::statistics() const {
  Statistics statistics = planner_.statistics();
  statistics.builds = programs_.builds();
  statistics.checkpoints = checkpoints_.count();
  statistics.recoveries = recovery_.count();
  statistics.tasks_rerun = recovery_.tasks_rerun();
  statistics.sequences = lanes_.sequences();
  return statistics;
}

}  // namespace MGL::detail
