#include "mgl/backend/opencl/opencl_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <utility>

namespace MGL::detail {
namespace {

using namespace std::chrono_literals;

// The poller's pause doubles while nothing happens. It never stops looking while commands are
// pending, since some drivers do not call back for one that fails.
constexpr Clock::duration shortest_pause = 1ms;
constexpr Clock::duration longest_pause = 16ms;

cl::Context make_context(const Platform& platform) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform.id), 0};
  cl_int status = CL_SUCCESS;
  cl::Context context(clCreateContext(properties.data(),
                                      static_cast<cl_uint>(platform.devices.size()),
                                      platform.devices.data(), nullptr, nullptr, &status));
  cl::check(status, fmt::format("making a context on platform '{}'", platform.name));
  return context;
}

Error on_device(const Error& error, const DeviceInfo& device) {
  if (error.GetCode() != ERROR_DEVICE) return error;
  return {ERROR_DEVICE, fmt::format("{} on {}", error.what(), describe(device))};
}

std::string describe_command(const Operation* operation) {
  if (operation == nullptr) return "the kernel";
  const auto* transfer = std::get_if<Transfer>(&operation->action);
  return transfer != nullptr ? "a transfer of " + transfer->storage->describe()
                             : "clearing a buffer";
}

// The device's clock gives only differences, so its times are counted from the enqueueing.
Execution execution_of(cl_event event, DeviceIndex device, std::size_t part, double enqueued_at) {
  const auto time = [&](cl_profiling_info name) {
    return cl::query<cl_ulong>(clGetEventProfilingInfo, event, name);
  };
  const auto seconds = [](cl_ulong from, cl_ulong to) {
    return to > from ? std::chrono::duration<double>(std::chrono::nanoseconds(to - from)).count()
                     : 0;
  };
  const cl_ulong started = time(CL_PROFILING_COMMAND_START);
  const double start = enqueued_at + seconds(time(CL_PROFILING_COMMAND_QUEUED), started);
  return {static_cast<int>(device), static_cast<int>(part), start,
          start + seconds(started, time(CL_PROFILING_COMMAND_END))};
}

void CL_CALLBACK ring_on_completion(cl_event /*event*/, cl_int /*status*/, void* data) {
  auto& hub = *static_cast<BackendHub*>(data);
  if (!hub.callers.ring()) hub.background.ring();
}

}  // namespace

OpenClBackend::OpenClBackend(BackendHub& hub, const Options& options, Clock::time_point epoch)
    : hub_(hub),
      check_(options.check),
      epoch_(epoch),
      platform_(Platform::choose(options)),
      context_(make_context(platform_)),
      programs_(context_.get(), platform_),
      commands_(context_.get(), platform_),
      planner_(platform_.infos),
      lanes_(platform_.devices.size() * lanes_per_device),
      lost_(platform_.devices.size()) {
  for (Lane lane = 0; lane < lanes_.size(); ++lane) {
    const DeviceIndex device = device_of(lane);
    const bool timed = lane == lane_of(device, LaneKind::compute);
    cl_int status = CL_SUCCESS;
    lanes_[lane].queue.reset(clCreateCommandQueue(context_.get(), platform_.devices[device],
                                                  timed ? CL_QUEUE_PROFILING_ENABLE : 0, &status));
    cl::check(status, fmt::format("making a queue on {}", describe(devices()[device])));
  }
  poller_ = std::thread([this] { keep_polling(); });
}

OpenClBackend::~OpenClBackend() {
  {
    const std::scoped_lock lock(hub_.mutex);
    stopping_ = true;
  }
  hub_.background.ring();
  poller_.join();
}

void OpenClBackend::start(Job& job) {
  const Plan& plan = plan_for(job);
  if (!plan.fault.empty()) job.fail(Error(ERROR_DEVICE, plan.fault));
  for (const Operation& operation : plan.operations) execute(operation, job);
  for (const OperationId operation : plan.awaited) await(operation, job);
  // Recovering makes a plan of its own, so it has to wait until this one has been read.
  for (const Operation& operation : std::exchange(refused_, {})) recover(&operation);
  for (const OperationId operation : std::views::reverse(job.operations)) {
    LaneState& lane = lanes_[operation.lane];
    if (!lane.wants_timing || !find(operation)->timed) continue;
    lane.wants_timing = false;
    watch(*find(operation));
    flush();
  }

  if (job.outstanding == 0) return;
  started_lately_ = true;
  if (std::exchange(dozing_, false)) hub_.background.ring();
}

const Plan& OpenClBackend::plan_for(Job& job) {
  switch (job.kind) {
    case Job::Kind::kernels:
      return planner_.run(job.work, job.devices);
    case Job::Kind::exchange:
      return planner_.exchange(job.work, job.origin->devices);
    default:
      return planner_.lend_to_host(job.work);
  }
}

// If none is left, the job goes to a lost one, whose driver says what has become of it.
void OpenClBackend::avoid_lost_devices(DeviceList& devices) const {
  const auto is_lost = [&](DeviceIndex device) { return lost_[device]; };
  if (std::ranges::all_of(devices, is_lost)) return;
  devices.erase(std::ranges::remove_if(devices, is_lost).begin(), devices.end());
}

DeviceList OpenClBackend::usable() const {
  DeviceList all(devices().size());
  std::iota(all.begin(), all.end(), 0);
  avoid_lost_devices(all);
  return all;
}

void OpenClBackend::execute(const Operation& operation, Job& job) {
  if (const auto* allocate = std::get_if<Allocate>(&operation.action)) {
    try {
      commands_.allocate(*allocate);
    } catch (const Error& error) {
      job.fail(on_device(error, devices()[allocate->device]));
      refused_.push_back(operation);
    }
  } else if (std::holds_alternative<Free>(operation.action)) {
    free(operation);
  } else {
    enqueue(operation, job);
  }
}

void OpenClBackend::enqueue(const Operation& operation, Job& job) {
  LaneState& lane = lanes_[operation.id.lane];
  const auto after = events_of(operation.after);
  const Target target{lane.queue.get(), device_of(operation.id.lane), {after.data(), after.size()}};
  Pending& pending = lane.pending.emplace_back();
  pending.id = operation.id;
  if (const auto* launch = std::get_if<Launch>(&operation.action)) {
    pending.part = launch->part;
    pending.enqueued_at = seconds_since(epoch_);
  } else {
    pending.to_undo = std::make_unique<Operation>(operation);
  }
  try {
    pending.event = issue(operation, job, target);
  } catch (const Error& error) {
    pending.error = std::make_unique<Error>(on_device(error, devices()[target.device]));
    job.fail(*pending.error);
    refused_.push_back(operation);
  }
  // Later operations of the lane count on this one to have waited.
  if (!pending.event) pending.event = Commands::marker(target);
  ++pending_;
  await(operation.id, job);
  start_timing(operation, lane);

  // An idle device starts at once. A busy one can wait for the next batch.
  lane.flushed = false;
  if (lane.pending.size() == 1) flush();
}

// Only a transfer that waits for nothing but other such transfers says how fast its link is.
void OpenClBackend::start_timing(const Operation& operation, LaneState& lane) {
  const auto* transfer = std::get_if<Transfer>(&operation.action);
  const std::size_t count = lane.pending.size();
  if (transfer == nullptr || !operation.after.empty() ||
      (count > 1 && !lane.pending[count - 2].timed))
    return;
  const DeviceIndex device = device_of(operation.id.lane);
  const bool with_host = transfer->from.allocation == AllocationId::host ||
                         transfer->to.allocation == AllocationId::host;
  if (device >= links_.devices()) return;
  if (!with_host) {
    const auto source = planner_.residency().device_of(transfer->from.allocation);
    if (!source || *source >= links_.devices() || links_.same_node(*source, device)) return;
  }
  const Links::Timed timed{device, with_host, transfer->size * transfer->rows};
  lane.pending.back().timed = timed;
  lane.wants_timing |= links_.begin(timed, now());
}

cl::Event OpenClBackend::issue(const Operation& operation, const Job& job, const Target& target) {
  if (const auto* zero = std::get_if<Zero>(&operation.action)) return commands_.zero(*zero, target);
  if (const auto* transfer = std::get_if<Transfer>(&operation.action)) {
    return commands_.transfer(*transfer, target);
  }
  if (job.failure) return nullptr;
  const auto& launch = std::get<Launch>(operation.action);
  const Step& step = job.work.steps[launch.step];
  if (!check_) return commands_.launch(launch, step, target);
  flush();
  return commands_.launch_checked(launch, step, target);
}

// No operation waits for the host, so this wait ends although it holds the mutex.
void OpenClBackend::free(const Operation& operation) {
  if (const auto after = events_of(operation.after); !after.empty()) {
    flush();
    for (cl_event event : after) clWaitForEvents(1, &event);  // a failure is found when it retires
  }
  commands_.free(std::get<Free>(operation.action));
}

void OpenClBackend::await(OperationId operation, Job& job) {
  find(operation)->waiters.push_back(&job);
  job.operations.push_back(operation);
  ++job.outstanding;
}

// A command may also fail because the device that it copies from has gone, so all are asked.
void OpenClBackend::recover(const Operation* failed) {
  if (failed != nullptr) free_all(planner_.undo(*failed));
  for (DeviceIndex device = 0; device < lost_.size(); ++device) {
    if (lost_[device] || is_available(platform_.devices[device])) continue;
    lost_[device] = devices_changed_ = true;
    free_all(planner_.lose(device));
  }
}

void OpenClBackend::free_all(const Plan& plan) {
  for (const Operation& operation : plan.operations) free(operation);
}

void OpenClBackend::forget(const Storage& storage, Interval bytes) {
  free_all(planner_.forget(storage, bytes));
}

OpenClBackend::Pending* OpenClBackend::find(OperationId operation) {
  std::deque<Pending>& pending = lanes_[operation.lane].pending;
  if (pending.empty() || operation.number < pending.front().id.number) return nullptr;
  return &pending[operation.number - pending.front().id.number];
}

boost::container::small_vector<cl_event, 4> OpenClBackend::events_of(
    const OperationList& operations) {
  boost::container::small_vector<cl_event, 4> events;
  for (const OperationId operation : operations) {
    const Pending* pending = find(operation);
    if (pending != nullptr && pending->event) events.push_back(pending->event.get());
  }
  return events;
}

void OpenClBackend::hurry(Job& job) {
  // The last operation in a lane stands for those before it.
  boost::container::small_vector<Lane, 4> seen;
  for (const OperationId operation : std::views::reverse(job.operations)) {
    if (std::ranges::find(seen, operation.lane) != seen.end()) continue;
    seen.push_back(operation.lane);
    if (Pending* pending = find(operation)) watch(*pending);
  }
  if (job.outstanding != 0) flush();
}

void OpenClBackend::watch(Pending& pending) {
  if (!pending.event || std::exchange(pending.watched, true)) return;
  clSetEventCallback(pending.event.get(), CL_COMPLETE, ring_on_completion, &hub_);
}

bool OpenClBackend::poll() {
  polled_lately_.store(true, std::memory_order_relaxed);
  if (pending_ == 0) return false;
  flush();
  bool retired = false;
  for (LaneState& lane : lanes_) {
    while (!lane.pending.empty() && retire_front(lane)) retired = true;
  }
  if (std::exchange(devices_changed_, false)) hub_.devices_changed();
  hub_.time_passed();
  flush();  // what has taken the place of those that retired
  return retired;
}

bool OpenClBackend::retire_front(LaneState& lane) {
  cl_int status = CL_COMPLETE;
  if (cl_event event = lane.pending.front().event.get()) {
    status = cl::query<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  }
  if (status > CL_COMPLETE) return false;

  Pending done = std::move(lane.pending.front());
  lane.pending.pop_front();
  --pending_;
  planner_.complete(done.id);
  if (done.timed) links_.end(*done.timed, status == CL_COMPLETE && !done.error, now());

  const DeviceIndex device = device_of(done.id.lane);
  if (status != CL_COMPLETE && !done.error) {
    const Error error(ERROR_DEVICE,
                      fmt::format("{} failed with {}", describe_command(done.to_undo.get()),
                                  cl::error_name(status)));
    done.error = std::make_unique<Error>(on_device(error, devices()[device]));
    recover(done.to_undo.get());
  }
  if (Job& owner = *done.waiters.front(); !done.to_undo && !done.error && !owner.failure) {
    owner.executions.push_back(execution_of(done.event.get(), device, done.part, done.enqueued_at));
  }
  for (Job* job : done.waiters) {
    if (done.error) job->fail(*done.error);
    if (--job->outstanding == 0) hub_.done(*job);
  }
  return true;
}

void OpenClBackend::flush() {
  for (LaneState& lane : lanes_) {
    if (!std::exchange(lane.flushed, true)) clFlush(lane.queue.get());
  }
}

void OpenClBackend::keep_polling() {
  Clock::duration pause = shortest_pause;
  Lock lock(hub_.mutex);
  while (!stopping_) {
    const Bell::Ticket ticket = hub_.background.ticket();
    const bool retired = poll();
    const bool started = std::exchange(started_lately_, false);
    polled_lately_ = false;
    pause = retired || started ? shortest_pause : std::min(2 * pause, longest_pause);
    dozing_ = pause == longest_pause;
    const bool idle = dozing_ && pending_ == 0;

    const Unlocked unlocked(lock);
    while (!hub_.background.sleep(ticket, idle ? Bell::forever : pause) &&
           polled_lately_.exchange(false)) {
    }
  }
}

Statistics OpenClBackend::statistics() const {
  Statistics statistics = planner_.statistics();
  statistics.builds = programs_.builds();
  return statistics;
}

}  // namespace MGL::detail
