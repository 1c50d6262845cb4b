// When the dispatcher starts a planned job, and what it learns when the job ends.
#include <algorithm>
#include <map>
#include <utility>

#include "mgl/core/loop.hpp"
#include "mgl/sched/dispatcher.hpp"
#include "mgl/sched/homes.hpp"

namespace MGL::detail {
namespace {

// One job runs, and the next is already queued when it ends.
constexpr std::size_t least_depth = 2;
// Each run that a device reports raises its limit of jobs in flight by this much.
constexpr std::size_t depth_per_run = 8;
constexpr double round_trips_ahead = 4;
constexpr double most_seconds_for_delay = 0.4;

constexpr double long_job_seconds = 0.5e-3;  // longer jobs are worth placing again
constexpr std::size_t most_scattered_looked_at = 4;

// A long stream of very short runs is only sampled, since recording all costs much and adds little.
constexpr double brief_seconds = 20e-6;
constexpr std::size_t runs_until_sampling = 128;
constexpr std::uint64_t brief_runs_per_sample = 17;

bool has_exit(const Job& job) { return job.work.loop && job.work.loop->exit; }

}  // namespace

Job* Dispatcher::next() {
  if (waiting_ == 0 || !has_changes_) return nullptr;
  if (stale_ && now_ >= replan_after_) replan();

  Job* job = nullptr;
  const auto take = [&](DeviceIndex device, DeviceQueue& queue) {
    return !queue.ready_queue.empty() && (job = next_at(device, queue)) != nullptr;
  };
  const auto steal = [&](DeviceIndex device, const DeviceQueue& queue) {
    const std::size_t depth = device == on_host ? queues_.host_threads() : least_depth;
    return queue.ready_queue.empty() && queue.backlog.flights().size() < depth && steal_for(device);
  };
  // A search may move a job to another queue, where it may be able to start.
  while (job == nullptr && std::exchange(has_changes_, false)) {
    if (!failed_.empty()) {
      job = failed_.back();
      failed_.pop_back();
      continue;
    }
    job = next_scattered();
    if (job == nullptr && !queues_.any_of(take) && may_steal_) {
      may_steal_ = queues_.any_of(steal);
      has_changes_ |= may_steal_;
    }
  }
  if (job == nullptr) {
    watch();
    return nullptr;
  }
  --waiting_;
  has_changes_ = true;
  if (ranking_.is_active()) ranking_.note_start(*job);
  return job;
}

bool Dispatcher::has_room(DeviceIndex device, const Job& job, double seconds, bool near) const {
  const Backlog& backlog = queues_[device].backlog;
  const std::size_t depth = backlog.flights().size();
  if (device == on_host) return depth < queues_.host_threads() + blocked_threads_;
  if (depth == 0) return true;

  const KernelModel& model = *job.dispatch.model;
  const std::size_t runs = Speeds::runs(model, device);
  if (depth < least_depth) {
    // An unmeasured device may be 100 x slower than the others, so it gets one trial job.
    const bool on_trial =
        model.kinds[speeds_.kind_of(device)].empty() && job.work.eligible.size() > 1;
    return !on_trial || backlog.flights().front().job->dispatch.model != &model;
  }
  if (!near || backlog.has_unmeasured() || !Speeds::knows(model, job.dispatch.variant))
    return false;
  const double delay =
      std::min(round_trips_ahead * pool_.links().round_trip(device), most_seconds_for_delay);
  return lookahead_ > 0 && depth < least_depth + (depth_per_run * runs) &&
         backlog.seconds() + seconds <= lookahead_ + delay;
}

bool Dispatcher::is_claimed(DeviceIndex device, const ReadyQueue::Entry& entry) const {
  return device != on_host && claims_[device] && *claims_[device] < entry.precedence;
}

Job* Dispatcher::next_at(DeviceIndex device, DeviceQueue& queue) {
  const ReadyQueue::Entry entry = queue.ready_queue.entries().front();
  Job& job = *entry.job;
  if (job.failure) return queue.ready_queue.take(0).job;
  if (is_claimed(device, entry)) return nullptr;
  if (!has_room(device, job, entry.seconds, entry.near)) return nullptr;
  queue.ready_queue.take(0);

  // Errors add up along a queue, so check again that no other device would finish the job first.
  if (entry.movable && entry.seconds >= long_job_seconds && entry.planned_at != now_) {
    const Offers offers = placement_.offers(job, 0, candidates_for(job, true), now_, device);
    const Offer& best = placement_.best(offers);
    const auto here = std::ranges::find(offers, device, &Offer::index);
    if (here == offers.end() || is_sooner(best.finish, here->finish)) {
      assign(job, best, true);
      has_changes_ = true;
      return nullptr;
    }
  }

  DispatchState& dispatch = job.dispatch;
  dispatch.unmeasured =
      !entry.near || has_exit(job) || !Speeds::knows(*dispatch.model, dispatch.variant);
  start(job, device, entry.seconds);
  if (job.work.eligible.size() > 1) note_residence(job, device);
  if (device == on_host) {
    job.become_function();
  } else {
    job.devices = {device};
  }
  return &job;
}

void Dispatcher::start(Job& job, DeviceIndex device, double seconds) {
  DispatchState& dispatch = job.dispatch;
  dispatch.in_flight = true;
  const double mark = queues_[device].backlog.push(job, seconds, now_);
  if (device == on_host) return;
  const double expected_at = now_ + queues_[device].backlog.seconds();
  if (expected_at > dispatch.end.expected_at) dispatch.end = {device, mark, expected_at};
}

// A scattered job needs room on all its devices at once, so later jobs must leave them alone.
Job* Dispatcher::next_scattered() {
  std::ranges::fill(claims_, std::nullopt);
  const auto& entries = scattered_.entries();
  for (std::size_t place = 0; place < std::min(entries.size(), most_scattered_looked_at); ++place) {
    Job& job = *entries[place].job;
    if (job.failure || start_scattered(job)) return scattered_.take(place).job;
  }
  return nullptr;
}

bool Dispatcher::start_scattered(Job& job) {
  DispatchState& dispatch = job.dispatch;
  const bool balanced = job.devices.empty();
  struct Load {
    double share = 0;
    double parts = 0;
    Prediction prediction;
  };
  std::map<DeviceIndex, Load> loads;
  const DeviceList& devices =
      balanced ? balancer_.review(job, candidates_for(job, false), now_).devices : job.devices;
  for (const DeviceIndex device : devices) {
    loads[device].share += 1 / static_cast<double>(devices.size());
    loads[device].parts += 1;
  }
  if (balanced) {
    for (const Worker& worker : dispatch.balance->division.workers)
      loads[worker.device].share = worker.share;
  }

  bool fits = true;
  bool near = true;
  const Precedence precedence = job.precedence();
  const double overhead = balanced ? dispatch.balance->overhead : 0;
  const auto seconds_of = [&](const Load& load) {
    return overhead + (load.parts * std::max(load.prediction.seconds, least_job_seconds));
  };
  for (auto& [device, load] : loads) {
    load.prediction =
        speeds_.predict(*dispatch.model, device, dispatch.items * load.share / load.parts);
    const ReadyQueue& ready_queue = queues_[device].ready_queue;
    near &= load.prediction.near;
    fits = fits && !claims_[device] &&
           has_room(device, job, seconds_of(load), load.prediction.near) &&
           (ready_queue.empty() || precedence < ready_queue.entries().front().precedence);
  }
  if (!fits) {
    for (const auto& [device, load] : loads) claims_[device] = claims_[device].value_or(precedence);
    return false;
  }
  if (balanced && !Balancer::commit(job)) return start_scattered(job);

  dispatch.unmeasured = !near || !Speeds::knows(*dispatch.model, dispatch.variant);
  for (const auto& [device, load] : loads) start(job, device, seconds_of(load));
  return true;
}

// A device with a long queue is topped up when half of that is left.
void Dispatcher::watch() {
  for (DeviceIndex device = 0; device < queues_.devices(); ++device) {
    DeviceQueue& queue = queues_[device];
    const auto& flights = queue.backlog.flights();
    if (queue.watched != nullptr || flights.empty()) continue;
    // A device with an empty ready queue may steal, but gains little from a prompt wake-up.
    const bool awaited =
        !queue.ready_queue.empty() || claims_[device] || flights.size() <= least_depth;
    if (!awaited) continue;
    Job& job = *flights[(flights.size() - 1) / 2].job;
    queue.watched = &job;
    pool_.watch(job);
  }
}

void Dispatcher::ended(Job& job) {
  DispatchState& dispatch = job.dispatch;
  dispatch.in_flight = false;
  now_ = pool_.now();
  // The parts of a linked loop wait for each other, so their times say nothing of their speeds.
  const bool is_linked = job.work.loop && job.work.loop->is_linked && job.work.parts > 1;
  if (!job.failure && !dispatch.empty && !is_linked) learn_from(job);
  if (dispatch.balance && job.kind == Job::Kind::kernels) balancer_.ended(job);
  dispatch.balance.reset();

  double longest = 0;
  const auto leave = [&](DeviceIndex device) {
    DeviceQueue& queue = queues_[device];
    longest = std::max(longest, queue.backlog.remove(job, now_));
    if (queue.watched == &job) queue.watched = nullptr;
  };
  if (job.kind == Job::Kind::function) leave(on_host);
  for (std::size_t part = 0; part < job.devices.size(); ++part) {
    if (part == 0 || job.devices[part] != job.devices[part - 1]) leave(job.devices[part]);
  }
  has_changes_ = true;
  // Searching for a job to steal costs more than a short job does.
  if (longest >= long_job_seconds || now_ >= steal_after_) {
    may_steal_ = true;
    steal_after_ = now_ + long_job_seconds;
  }
}

void Dispatcher::learn_from(const Job& job) {
  struct Run {
    DeviceIndex device = 0;
    double seconds = 0;
  };
  std::map<int, Run> parts;
  for (const auto& [device, part, start, end] : job.executions) {
    Run& run = parts[part];
    run.device = static_cast<DeviceIndex>(device);
    run.seconds += end - start;
  }

  const DispatchState& dispatch = job.dispatch;
  for (const auto& [part, run] : parts) {
    double items = job.kind == Job::Kind::kernels && job.work.parts > 1
                       ? items_of(job.work, static_cast<std::size_t>(part))
                       : dispatch.items / static_cast<double>(job.work.parts);
    if (has_exit(job)) items *= static_cast<double>(job.iterations);
    if (items == 0) continue;  // an empty launch says nothing
    const bool redundant = run.seconds < brief_seconds && job.id % brief_runs_per_sample != 0 &&
                           Speeds::runs(*dispatch.model, run.device) >= runs_until_sampling &&
                           Speeds::knows(*dispatch.model, dispatch.variant);
    if (!redundant) {
      stale_ |=
          speeds_.record(*dispatch.model, dispatch.variant, run.device, {items, run.seconds}, now_);
    }
  }
}

void Dispatcher::set_host_blocked(bool blocked) {
  blocked_threads_ = blocked ? blocked_threads_ + 1 : blocked_threads_ - 1;
  has_changes_ = true;
}

}  // namespace MGL::detail
