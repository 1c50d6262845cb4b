#include "mgl/executors/opencl/driver/lanes.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace MGL::detail {
namespace {

constexpr std::size_t busy_lane = 4;
constexpr std::uint64_t longest_batch = 128;

void add_written(const Launch& launch, const Work& work, Lanes::Allocations& written) {
  auto allocation = launch.allocations.begin();
  work.stages[launch.stage].for_each_use([&](const Use& use) {
    const AllocationId id = *allocation++;
    if (use.writes() && (written.empty() || written.back() != id)) written.push_back(id);
  });
}

std::shared_ptr<const Script> script_of(std::span<const Operation> chain, const Work& work) {
  std::vector<Launch> launches;
  launches.reserve(chain.size());
  for (const Operation& each : chain) launches.push_back(std::get<Launch>(each.action));
  return std::make_shared<const Script>(Script::of_part(work, std::move(launches)));
}

}  // namespace

Lanes::Lanes(ExecutorHub& hub, DeviceRegistry& registry, Planner& planner, Links& links,
             const Options& options, Clock::time_point epoch, std::function<void(Job&)> on_end)
    : hub_(hub),
      on_end_(std::move(on_end)),
      registry_(registry),
      planner_(planner),
      links_(links),
      check_(options.check),
      epoch_(epoch),
      memory_(registry, hub.mutex,
              [this] {
                for (Lane lane = 0; lane < lanes_.size(); ++lane) wait_for_lane(lane);
              }),
      launcher_(memory_, hub.mutex, registry.platform(), registry.context(), check_),
      sequences_(check_ ? std::nullopt : Sequences::of(registry.platform(), registry.context())),
      lanes_(registry.devices().size() * lanes_per_device) {
  frees_.executor_owned = true;
  // A sequence is timed as a whole, and a profile is to have each kernel.
  if (sequences_ && !options.profile) planner_.chain_kernels();
  if (sequences_) planner_.track_ranges();
  if (check_) planner_.keep_windows_exact();
}

void Lanes::renew(DeviceIndex device) {
  const Lane first = lane_of(device, LaneKind::compute);
  if (first == lanes_.size()) lanes_.resize(first + lanes_per_device);
  for (Lane lane = first; lane < first + lanes_per_device; ++lane) lanes_[lane] = {};
}

cl_command_queue Lanes::queue_of(Lane lane) {
  cl::Queue& queue = lanes_[lane].queue;
  if (queue) return queue.get();
  const bool timed =
      kind_of_lane(lane) == LaneKind::compute || kind_of_lane(lane) == LaneKind::saving;
  cl_int status = CL_SUCCESS;
  queue.reset(clCreateCommandQueue(registry_.context(), registry_.handle(device_of(lane)),
                                   timed ? CL_QUEUE_PROFILING_ENABLE : 0, &status));
  cl::check(status, "making a queue");
  return queue.get();
}

void Lanes::issue(const Plan& plan, Job& job) {
  if (!plan.fault.empty()) job.fail(Error(ERROR_DEVICE, plan.fault));
  for (std::span rest = plan.operations; !rest.empty();) {
    const Operation& operation = rest.front();
    const bool is_launch = std::holds_alternative<Launch>(operation.action);
    std::size_t count = 1;
    if (is_launch && plan.script) {
      count = plan.script->members;
      enqueue(rest.first(count), plan.script, job);
    } else if (is_launch && plan.chained) {
      count = job.work.stages.size();
      enqueue(rest.first(count), script_of(rest.first(count), job.work), job);
    } else if (operation.id.number != 0) {
      enqueue(rest.first(count), nullptr, job);
    } else if (std::holds_alternative<Allocate>(operation.action)) {
      allocate(operation, job);
    } else if (const auto* free = std::get_if<Free>(&operation.action)) {
      wait_for(operation.after);
      memory_.free(free->allocation);
    } else {
      restore(operation, job);
    }
    rest = rest.subspan(count);
  }
  for (const OperationId operation : plan.awaited) {
    if (Pending* pending = find(operation)) await(*pending, job);
  }
  // Undoing makes a new plan, which overwrites this one, so it comes last.
  for (const Operation& operation : std::exchange(refused_, {})) run(planner_.undo(operation));
  for (const OperationId operation : std::views::reverse(job.operations)) {
    LaneState& lane = lanes_[operation.lane];
    Pending* pending = lane.wants_timing ? find(operation) : nullptr;
    if (pending == nullptr || !pending->timed) continue;
    lane.wants_timing = false;
    expedite(*pending);
    flush();
  }
}

// Fails the job, or interrupts it and returns true if a device was lost. Any lost device counts,
// because it may have been the source of a copy.
bool Lanes::record_error(const Error& error, Job& job) {
  registry_.refresh();
  if (registry_.new_losses().empty() || error.GetCode() != ERROR_DEVICE) {
    job.fail(error);
    return false;
  }
  if (!job.interruption) job.interruption = std::make_unique<Error>(error);
  has_aborted_ = true;
  return true;
}

void Lanes::allocate(const Operation& operation, Job& job) {
  const auto& wanted = std::get<Allocate>(operation.action);
  try {
    memory_.allocate(wanted);
  } catch (const Error& error) {
    const DeviceIndex device = index_of(wanted.memory.device);
    if (record_error(on_device(error, registry_.devices()[device]), job)) {
      aborted_.push_back({.device = device, .corrupted = {wanted.memory.allocation}});
    } else {
      refused_.push_back(operation);
    }
  }
}

void Lanes::restore(const Operation& operation, Job& job) {
  wait_for(operation.after);
  try {
    Commands::copy_on_host(std::get<Transfer>(operation.action));
  } catch (const Error& error) {
    job.fail(error);
    refused_.push_back(operation);
  }
}

// The operations are one member's after another's.
void Lanes::enqueue(std::span<const Operation> operations,
                    const std::shared_ptr<const Script>& script, Job& job) {
  const std::size_t count = script ? script->members : 1;
  const std::size_t each = operations.size() / count;
  boost::container::small_vector<Pending, 1> members;
  boost::container::small_vector<Events, 1> after(count);
  boost::container::small_vector<Target, 1> targets;
  for (std::size_t member = 0; member < count; ++member) {
    Events& events = after[member];
    Pending& pending =
        members.emplace_back(make_pending(operations.subspan(member * each, each), events));
    targets.push_back({nullptr, device_of(pending.id.lane), {events.data(), events.size()}});
    if (!script) {
      const auto* launch = std::get_if<Launch>(&operations.front().action);
      if (launch != nullptr) add_written(*launch, job.work, pending.written);
      continue;
    }
    pending.script = script;
    pending.member = member;
    pending.written.assign(script->written[member].begin(), script->written[member].end());
  }
  try {
    for (std::size_t member = 0; member < count; ++member)
      targets[member].queue = queue_of(members[member].id.lane);
    // It might follow a refused command, and read data that never arrived.
    if (!registry_.new_losses().empty()) throw Error(ERROR_DEVICE, "the loss of a node cut it off");
    script ? issue_script(job, {targets.data(), count}, {members.data(), count})
           : issue(operations.front(), job, targets.front(), members.front());
  } catch (const Error& error) {
    const Error located = on_device(error, registry_.devices()[targets.front().device]);
    const bool interrupted = record_error(located, job);
    for (Pending& pending : members) {
      pending.error = std::make_unique<Error>(located);
      pending.interrupted = interrupted;
    }
    if (!interrupted) refused_.push_back(operations.front());
  }
  for (std::size_t member = 0; member < count; ++member) {
    add_to_lane(std::move(members[member]), operations[member * each], targets[member], job);
  }
}

Lanes::Pending Lanes::make_pending(std::span<const Operation> operations, Events& after) {
  Pending pending{.id = operations.back().id, .count = operations.size()};
  for (const Operation& operation : operations) {
    add_events(operation.after, after);
    if (const auto* launch = std::get_if<Launch>(&operation.action)) {
      pending.part = launch->part;
      note_reader(operation);
    } else {
      pending.to_undo = std::make_unique<Operation>(operation);
    }
  }
  pending.enqueued_at = seconds_since(epoch_);
  hold_until_flush(pending.id.lane, after);
  return pending;
}

void Lanes::add_to_lane(Pending pending, const Operation& operation, const Target& target,
                        Job& job) {
  // Later operations of the lane rely on this one's wait list.
  if (!pending.event && target.queue != nullptr) pending.event = Commands::marker(target);

  LaneState& lane = lanes_[pending.id.lane];
  await(lane.pending.emplace_back(std::move(pending)), job);
  ++pending_;
  lane.active = true;
  start_timing(operation, lane);
  // An idle device starts at once. A busy one can wait for the next batch.
  lane.flushed = false;
  if (lane.pending.size() == 1 || lane.pending.back().id.number % longest_batch == 0) flush();
}

// A CPU's driver wakes a thread for each command as it comes, which costs more than a brief kernel
// does. Behind a user event they start in batches, as on a GPU. A driver of one compute unit may
// have no threads, and PoCL's then deadlocks on user events.
void Lanes::hold_until_flush(Lane lane, Events& after) {
  auto& hold = lanes_[lane].hold;
  if (hold || lanes_[lane].pending.size() < busy_lane || runs_deferred_) return;
  if (const DeviceInfo& device = registry_.devices()[device_of(lane)];
      device.type == DEVICE_CPU && device.node.empty() && device.compute_units > 1) {
    hold.reset(clCreateUserEvent(registry_.context(), nullptr));
    if (hold) after.push_back(hold.get());
  }
}

void Lanes::note_reader(const Operation& launch) {
  const Lane inbound = lane_of(device_of(launch.id.lane), LaneKind::inbound);
  const auto awaited = std::ranges::find(launch.after, inbound, &OperationId::lane);
  if (awaited == launch.after.end()) return;
  for (Pending& transfer : std::views::reverse(lanes_[inbound].pending)) {
    if (transfer.reader.number != 0) break;
    if (transfer.id.number <= awaited->number) transfer.reader = launch.id;
  }
}

// A transfer measures its link only if it waits for nothing but other timed transfers.
void Lanes::start_timing(const Operation& operation, LaneState& lane) {
  const auto* transfer = std::get_if<Transfer>(&operation.action);
  const std::size_t count = lane.pending.size();
  if (transfer == nullptr || !operation.after.empty()) return;
  if (count > 1 && !lane.pending[count - 2].timed) return;
  const DeviceIndex device = device_of(operation.id.lane);
  const DeviceIndex source = transfer->from.on_host() ? device : index_of(transfer->from.device);
  const bool with_host = transfer->from.on_host() || transfer->to.on_host();
  if (std::max(device, source) >= links_.devices()) return;
  if (!with_host && links_.same_node(source, device)) return;
  const Links::Timed timed{device, with_host, transfer->to.box.size()};
  lane.pending.back().timed = timed;
  lane.wants_timing |= links_.begin(timed, seconds_since(epoch_));
}

void Lanes::issue(const Operation& operation, Job& job, const Target& target, Pending& pending) {
  if (const auto* clear = std::get_if<Clear>(&operation.action)) {
    pending.event = commands_.clear(*clear, target);
  } else if (const auto* transfer = std::get_if<Transfer>(&operation.action)) {
    pending.event = commands_.transfer(*transfer, target);
  } else if (!job.failure) {
    const auto& launch = std::get<Launch>(operation.action);
    const Stage& stage = job.work.stages[launch.stage];
    if (check_ || stage.library) flush();
    auto [last, first] = launcher_.launch({stage, launch}, target);
    pending.event = std::move(last);
    pending.first = std::move(first);
  }
}

void Lanes::issue_script(Job& job, std::span<const Target> targets, std::span<Pending> members) {
  if (job.failure) return;
  const std::shared_ptr<const Script>& script = members.front().script;
  if (sequences_ && Sequences::can_hold(*script)) {
    auto [sequences, count] = sequences_->enqueue(commands_, launcher_, *script, job, targets);
    for (Pending& pending : members) pending.event = std::move(sequences[pending.member]);
    if (count) members.front().sequence = std::exchange(members.front().event, std::move(count));
    sequences_run_ += members.size();
    return;
  }
  if (check_) flush();
  const auto loop = std::make_shared<PlainLoop>(commands_, launcher_, script, job, targets);
  for (Pending& pending : members) {
    pending.event = loop->advance(pending.member);
    if (!loop->is_all_enqueued(pending.member))
      job.open_ended = lanes_[pending.id.lane].looping = true;
    pending.loop = loop;
  }
}

void Lanes::await(Pending& pending, Job& job) {
  pending.waiters.push_back(&job);
  job.operations.push_back(pending.id);
  ++job.outstanding;
}

Lanes::Pending* Lanes::find(OperationId operation) {
  std::deque<Pending>& pending = lanes_[operation.lane].pending;
  const auto found = std::ranges::lower_bound(pending, operation.number, {},
                                              [](const Pending& each) { return each.id.number; });
  return found != pending.end() && found->id.number - found->count < operation.number ? &*found
                                                                                      : nullptr;
}

void Lanes::add_events(const OperationList& operations, Events& events) {
  for (const OperationId operation : operations) {
    // Waiting for an operation means waiting for all before it, and a running loop has no final
    // event yet. Its job blocks its successors, so only an eviction or a drain waits here.
    while (lanes_[operation.lane].looping) {
      auto& lane = lanes_[operation.lane].pending;
      const auto loop = std::ranges::find_if(lane, has_more_batches);
      if (loop == lane.end() || loop->id.number - loop->count >= operation.number) break;
      Pending& running = *loop;
      flush();
      if (cl::wait(running.event.get(), hub_.mutex) != CL_COMPLETE) break;
      if (has_more_batches(running)) advance_loop(running);
    }
    const Pending* pending = find(operation);
    if (pending != nullptr && pending->event) events.push_back(pending->event.get());
  }
}

bool Lanes::is_vacant(DeviceIndex device) const {
  for (const LaneState& lane : lanes_) {
    for (const Pending& pending : lane.pending) {
      const auto* transfer =
          pending.to_undo ? std::get_if<Transfer>(&pending.to_undo->action) : nullptr;
      if (device_of(pending.id.lane) == device) return false;
      if (transfer != nullptr && index_of(transfer->from.device) == device) return false;
    }
  }
  return deferred_.empty() && !planner_.holds_any(device);
}

bool Lanes::take_activity(DeviceIndex device) {
  LaneState& lane = lanes_[lane_of(device, LaneKind::compute)];
  return std::exchange(lane.active, !lane.pending.empty());
}

std::set<std::uint64_t> Lanes::unfinished() const {
  std::set<std::uint64_t> positions;
  for (const LaneState& lane : lanes_) {
    for (const Pending& pending : lane.pending) {
      for (const Job* job : pending.waiters) positions.insert(job->position);
    }
  }
  positions.erase(0);
  return positions;
}

}  // namespace MGL::detail
