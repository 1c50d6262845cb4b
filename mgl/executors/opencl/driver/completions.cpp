// How the lanes detect and handle finished operations.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "mgl/executors/opencl/driver/lanes.hpp"

namespace MGL::detail {
namespace {

// A wake-up for every operation would cost more than short ones do.
constexpr std::size_t wake_ups_for_a_lane = 8;
constexpr double link_sample_seconds = 2e-3;

std::string describe_command(const Operation* operation) {
  if (operation == nullptr) return "the kernel";
  const auto* transfer = std::get_if<Transfer>(&operation->action);
  if (transfer == nullptr) return "clearing a buffer";
  const auto& end = transfer->replicates ? transfer->to : transfer->from;  // and not a snapshot
  return "a transfer of " + Storage::of(*end.buffer).describe();
}

double seconds_between(cl_ulong from, cl_ulong to) {
  return to > from ? std::chrono::duration<double>(std::chrono::nanoseconds(to - from)).count() : 0;
}

// The device's clock gives only differences, so its times are counted from the enqueueing.
Execution execution_of(cl_event first, cl_event last, double enqueued_at) {
  const auto time = [&](cl_event event, cl_profiling_info name) {
    return vcl::query<cl_ulong>(clGetEventProfilingInfo, event, name);
  };
  const cl_ulong started = time(first, CL_PROFILING_COMMAND_START);
  const double start =
      enqueued_at + seconds_between(time(first, CL_PROFILING_COMMAND_QUEUED), started);
  return {.start = start,
          .end = start + seconds_between(started, time(last, CL_PROFILING_COMMAND_END))};
}

void CL_CALLBACK wake_callers(cl_event /*event*/, cl_int /*status*/, void* data) {
  auto& hub = *static_cast<ExecutorHub*>(data);
  if (!hub.callers.notify()) hub.background.notify();
}

void CL_CALLBACK wake_background(cl_event /*event*/, cl_int /*status*/, void* hub) {
  static_cast<ExecutorHub*>(hub)->background.notify();
}

}  // namespace

// Oclgrind hangs in a flush that meets an unset user event, so all are set first.
void Lanes::flush() {
  for (LaneState& lane : lanes_) {
    if (const cl::Event hold = std::move(lane.hold)) clSetUserEventStatus(hold.get(), CL_COMPLETE);
  }
  for (LaneState& lane : lanes_) {
    if (!std::exchange(lane.flushed, true) && lane.queue) clFlush(lane.queue.get());
  }
}

// Polling an operation on a node costs two messages. So a transfer is not polled before the launch
// that follows it has ended, unless something waits for it or for a later one in its lane.
bool Lanes::is_implied(const Pending& pending) {
  return pending.reader.number != 0 && !pending.timed &&
         lanes_[pending.id.lane].wanted < pending.id.number && find(pending.reader) != nullptr;
}

void Lanes::expedite(Job& job) {
  // The end of a lane's last operation implies the end of the earlier ones.
  boost::container::small_vector<Lane, 4> seen;
  for (const OperationId operation : std::views::reverse(job.operations)) {
    if (std::ranges::find(seen, operation.lane) != seen.end()) continue;
    seen.push_back(operation.lane);
    Pending* pending = find(operation);
    if (pending == nullptr) continue;
    if (!is_implied(*pending) || find(pending->reader)->waiters.front() != &job) expedite(*pending);
  }
  if (job.outstanding != 0) flush();
}

void Lanes::expedite(Pending& pending) {
  std::uint64_t& wanted = lanes_[pending.id.lane].wanted;
  wanted = std::max(wanted, pending.id.number);
  if (!pending.event || std::exchange(pending.watched, true)) return;
  clSetEventCallback(pending.event.get(), CL_COMPLETE, wake_callers, &hub_);
}

void Lanes::watch() {
  for (LaneState& lane : lanes_) {
    if (lane.pending.empty() || lane.watched >= lane.pending.front().id.number) continue;
    const Pending& next =
        lane.pending[lane.looping ? 0 : lane.pending.size() / wake_ups_for_a_lane];
    if (is_implied(next) || (next.watched && !lane.looping)) continue;
    lane.watched = next.id.number;
    lane.wanted = std::max(lane.wanted, lane.watched);
    if (next.event) {
      clSetEventCallback(next.event.get(), CL_COMPLETE, wake_background, &hub_);
    } else {
      lane.watched = 0;
    }
  }
  flush();
}

bool Lanes::poll() {
  if (pending_ == 0) return false;
  flush();
  bool retired = false;
  for (LaneState& lane : lanes_) {
    while (!lane.pending.empty() && !is_implied(lane.pending.front()) && retire_front(lane))
      retired = true;
  }
  return retired;
}

// The exit of a failed job's loop may never be taken.
bool Lanes::has_more_batches(const Pending& pending) {
  return pending.loop && !pending.loop->is_all_enqueued(pending.member) && !pending.error &&
         !pending.waiters.front()->failure;
}

// Call it when the loop's latest batch is complete.
void Lanes::advance_loop(Pending& pending) {
  LaneState& lane = lanes_[pending.id.lane];
  const DeviceIndex device = device_of(pending.id.lane);
  Target target{nullptr, device};
  try {
    target.queue = queue_of(pending.id.lane);
    pending.event = pending.loop->advance(pending.member);
  } catch (const Error& error) {
    pending.error = std::make_unique<Error>(on_device(error, registry_.devices()[device]));
    pending.interrupted = record_error(*pending.error, *pending.waiters.front());
    pending.event = Commands::marker(target);
  }
  lane.watched = 0;
  lane.flushed = false;
  flush();
}

bool Lanes::retire_front(LaneState& lane) {
  Pending& front = lane.pending.front();
  const cl_int status = front.event ? vcl::status_of(front.event.get()) : CL_COMPLETE;
  if (status > CL_COMPLETE) return false;
  const bool failed = status != CL_COMPLETE || front.error;
  // A deferred plan learns of a failure only through its event, and may be running a loop.
  if (!deferred_.empty() && (failed || front.loop)) return false;
  if (!failed && has_more_batches(front)) {
    commands_may_wait() ? defer([this, &front] { advance_loop(front); }) : advance_loop(front);
    return false;
  }

  Pending done = std::move(front);
  lane.pending.pop_front();
  lane.looping &= !lane.pending.empty();
  --pending_;
  planner_.complete(done.id);

  note_round_trip(lane, done);
  if (done.timed) links_.end(*done.timed, !failed, seconds_since(epoch_));
  failed ? note_failure(done, status) : note_time(done);
  if (runs_deferred_) retired_events_.push_back(std::move(done.event));
  for (Job* job : done.waiters) {
    if (--job->outstanding == 0) on_end_(*job);
  }
  return true;
}

void Lanes::note_round_trip(LaneState& lane, const Pending& done) {
  const DeviceIndex device = device_of(done.id.lane);
  if (done.enqueued_at < lane.next_link_sample || device >= links_.devices()) return;
  lane.next_link_sample = done.enqueued_at + link_sample_seconds;
  links_.set_round_trip(device, registry_.platform().round_trip_to(registry_.handle(device)));
}

void Lanes::note_time(const Pending& done) {
  const LaneKind kind = kind_of_lane(done.id.lane);
  Job& owner = *done.waiters.front();
  if (owner.failure || (kind != LaneKind::compute && kind != LaneKind::saving)) return;
  cl_event last = done.sequence ? done.sequence.get() : done.event.get();
  cl_event first = done.loop ? done.loop->first(done.member) : done.first.get();
  if (done.script && done.member == 0) planner_.count(*done.script, owner.iterations);
  Execution execution = execution_of(first != nullptr ? first : last, last, done.enqueued_at);
  execution.device = static_cast<int>(device_of(done.id.lane));
  execution.part = static_cast<int>(done.part);
  // A device's own time for a download leaves out the network.
  if (kind == LaneKind::saving) execution.end = seconds_since(epoch_);
  owner.executions.push_back(execution);
}

void Lanes::note_failure(Pending& done, cl_int status) {
  const DeviceIndex device = device_of(done.id.lane);
  Job& owner = *done.waiters.front();
  if (!done.error) {
    const Error error(ERROR_DEVICE,
                      fmt::format("{} failed with {}", describe_command(done.to_undo.get()),
                                  vcl::status_name(status)));
    done.error = std::make_unique<Error>(on_device(error, registry_.devices()[device]));
    done.interrupted = record_error(*done.error, owner);
    replace_queue(done.id.lane);
    if (!done.interrupted && done.to_undo) run(planner_.undo(*done.to_undo));
  }
  for (Job* job : done.waiters) {
    if (!done.interrupted) job->fail(*done.error);
    if (done.interrupted && !job->interruption) {
      job->interruption = std::make_unique<Error>(*done.error);
    }
  }

  const auto* transfer = done.to_undo ? std::get_if<Transfer>(&done.to_undo->action) : nullptr;
  if (kind_of_lane(done.id.lane) == LaneKind::saving)
    broken_snapshots_.push_back(transfer->to.buffer);
  if (!done.interrupted) return;
  Aborted aborted{device, owner.position, !done.to_undo};
  aborted.corrupted = std::move(done.written);
  if (transfer != nullptr) aborted.corrupted.push_back(transfer->to.allocation);
  if (!done.to_undo && !owner.executor_owned) aborted.part = done.part;
  aborted.operation = std::move(done.to_undo);
  aborted_.push_back(std::move(aborted));
}

}  // namespace MGL::detail
