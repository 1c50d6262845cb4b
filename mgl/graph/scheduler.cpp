#include "mgl/graph/scheduler.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "mgl/executors/host/host_executor.hpp"
#include "mgl/executors/trace.hpp"

namespace MGL::detail {
namespace {

// Later failures add little, and would make memory grow.
constexpr std::size_t most_unreported = 32;

// A thread that submits a stream of jobs also retires them, which avoids lock contention.
constexpr std::uint64_t jobs_between_polls = 128;

bool is_on_record(const Job& job) { return job.recorded || (job.is_task() && Traced::is_on()); }

bool needs_devices(const Job& job) {
  bool has_buffers = false;
  job.work.for_each_use([&](const Use&) { has_buffers = true; });
  return !job.failure && (has_buffers || job.on_devices());
}

void inherit_failure(Job& job, const Job& predecessor) {
  if (job.ignores_failures || !predecessor.failure) return;
  // If a device has already failed it, that is only the consequence.
  if (job.failure && job.failure->error.GetCode() != ERROR_DEVICE) return;
  job.failure =
      job.is_task() ? Failure::following(job.name, predecessor.failure) : predecessor.failure;
}

}  // namespace

void Scheduler::configure(const Setup& setup) {
  setup_ = setup;
  last_task_.reset();
}

void Scheduler::submit(const std::shared_ptr<Job>& job,
                       std::span<const std::shared_ptr<Job>> after) {
  WrappedMemory::Upkeep upkeep = wrapped_memory.prepare_for(*job);
  if (!upkeep.edits.empty()) {
    const auto edits = make_internal_job(Job::Kind::fetch, std::move(upkeep.edits));
    edits->is_unordered = true;
    add(edits);
  }
  if (upkeep.handovers.empty()) return add(job, after);

  std::vector<std::shared_ptr<Job>> earlier(after.begin(), after.end());
  for (const Use& alias : upkeep.handovers) {
    const auto handover = add_fetch(alias);
    if (!handover->is_over() || handover->failure) earlier.push_back(handover);
  }

  add(job, earlier);
  for (const Use& alias : upkeep.outdated) add_fetch(alias);
}

// It waits for the alias's tasks, but inherits no failure that the job is about to overwrite.
std::shared_ptr<Job> Scheduler::add_fetch(const Use& use) {
  auto job = make_internal_job(Job::Kind::fetch, {use});
  job->ignores_failures = !use.stated;
  add(job);
  return job;
}

void Scheduler::add(const std::shared_ptr<Job>& job, std::span<const std::shared_ptr<Job>> after) {
  job->id = ++last_id_;
  job->recorded = setup_.profile != nullptr && job->is_task();
  if (finished_.empty()) finished_.emplace_back();
  job->place = finished_.begin();
  *job->place = job;
  unfinished_.splice(unfinished_.end(), finished_, job->place);
  load_ += job->load = job->work.parts;

  link(job);
  for (const auto& predecessor : after) follow(*job, *predecessor, true, true);
  // A task that a running task enqueues is exempt, since that task may wait for it.
  if (setup_.one_at_a_time && job->is_task() && !HostExecutor::on_worker()) {
    const bool recorded = std::exchange(job->recorded, false);  // this is no edge of the graph
    if (last_task_) follow(*job, *last_task_, false, true);
    job->recorded = recorded;
    last_task_ = job;
  }
  if (std::exchange(outranks_predecessor_, false)) raise_predecessors();
  if (job->blockers == 0) to_ready_.push_back(job.get());
  process_ready();
  if (last_id_ % jobs_between_polls == 0) poll();
}

std::shared_ptr<Job> Scheduler::start_saving(const std::shared_ptr<Storage>& storage) {
  // The program may free the memory of a closed buffer, so wait for its readers too.
  const Use all{storage, {0, storage->size()}, storage->closed ? INOUT : INPUT};
  auto job = make_internal_job(Job::Kind::fetch, {all});
  job->ignores_failures = true;
  storage->closed ? add(job) : submit(job);
  return job;
}

void Scheduler::link(const std::shared_ptr<Job>& job) {
  job->work.for_each_use([](const Use& use) { ++use.storage->uses; });
  if (job->is_unordered) return;
  for (const Stage& stage : job->work.stages) {
    stage.for_each_use([&](const Use& use) {
      const auto& history = use.storage->history;
      const Box box = use.box();
      if (use.reads())
        history.for_each_writer(box, [&](auto& other) { follow(*job, *other, true); });
      if (use.writes())
        history.for_each_user(box, [&](auto& other) { follow(*job, *other, false); });
    });
    stage.for_each_use([&](const Use& use) {
      if (use.writes()) {
        use.storage->history.add_writer(use.box(), job);
        WrappedMemory::note_write(use, job->on_devices());
      } else {
        use.storage->history.add_reader(use.box(), job);
      }
    });
  }
}

void Scheduler::follow(Job& job, Job& predecessor, bool needs_result, bool until_finished) {
  if (&predecessor == &job) return;
  if (is_on_record(job) && is_on_record(predecessor)) job.dependencies.push_back(predecessor.id);
  if (predecessor.is_over()) {
    if (needs_result) inherit_failure(job, predecessor);
    return;
  }

  if (predecessor.issued && job.on_devices()) job.dispatch.follow(predecessor.dispatch);
  outranks_predecessor_ |= !predecessor.issued && predecessor.priority < job.priority;

  auto& edges = predecessor.successors;
  if (edges.empty() || edges.back().job != &job) {
    edges.push_back({.job = &job});
    ++job.predecessors;
  }
  Job::Edge& edge = edges.back();
  edge.needs_result |= needs_result;
  edge.until_finished |= until_finished;
  if (!edge.blocks && (until_finished || !predecessor.issued)) {
    edge.blocks = true;
    ++job.blockers;
  }
  if (until_finished || !job.on_devices()) expedite(predecessor);
}

// Priority inheritance. Successors are always newer, so one backward pass is enough.
void Scheduler::raise_predecessors() {
  for (const std::shared_ptr<Job>& job : std::views::reverse(unfinished_)) {
    for (const Job::Edge& edge : job->successors) {
      job->priority = std::max(job->priority, edge.job->priority);
    }
  }
  if (setup_.dispatcher != nullptr) setup_.dispatcher->plan_again();
  if (setup_.host != nullptr) setup_.host->reorder();
}

void Scheduler::expedite(Job& job) const {
  if (!std::exchange(job.urgent, true) && setup_.devices != nullptr) setup_.devices->expedite(job);
}

void Scheduler::process_ready() {
  // In the order of readiness, which placement depends on. The lists grow on the way.
  const auto take = [](std::deque<Job*>& list) -> Job& {
    Job& job = *list.front();
    list.pop_front();
    return job;
  };
  while (true) {
    if (!paused_.empty() && !is_paused()) {
      make_ready(take(paused_));
    } else if (!to_ready_.empty()) {
      make_ready(take(to_ready_));
    } else if (!to_advance_.empty()) {
      advance(take(to_advance_));
    } else if (Job* job = setup_.dispatcher != nullptr && !is_paused() ? setup_.dispatcher->next()
                                                                       : nullptr) {
      release(*job);
    } else {
      return;
    }
  }
}

void Scheduler::make_ready(Job& job) {
  if (job.kind == Job::Kind::kernels && !job.failure) return setup_.dispatcher->add(job);
  if (is_paused() && needs_devices(job)) return paused_.push_back(&job);
  // Its buffers are some of its origin's, so they need the same cut.
  if (job.kind == Job::Kind::exchange && job.origin->dispatch.repartition &&
      !job.origin->dispatch.repartition->apply(job.work)) {
    job.fail(Error(ERROR_SCATTER, "a handler's grid gave another answer the second time"));
  }
  release(job);
}

void Scheduler::release(Job& job) {
  if (setup_.devices != nullptr && needs_devices(job)) {
    if (!job.on_devices()) WrappedMemory::list_fetches(job);
    setup_.devices->start(job);
    job.urgent |= !job.on_devices();
  } else if (setup_.devices == nullptr) {
    // Devices that come later must know that the buffer is no longer all zeros.
    job.work.for_each_use([&](const Use& use) {
      if (use.writes()) use.storage->claim_for_host(Box::linear(0, use.storage->size()));
    });
  }

  if (!job.deferred) started(job);
  job.released = true;
  if (job.outstanding == 0) leave_devices(job);
  if (job.predecessors == 0 && job.outstanding == 0) to_advance_.push_back(&job);
}

void Scheduler::started(Job& job) {
  if (job.urgent && job.outstanding != 0) setup_.devices->expedite(job);
  if (!job.on_devices() || job.failure) return;
  job.issued = !job.open_ended;
  job.state = STATE_RUNNING;
  if (job.awaited) callers.notify();
  for (Job::Edge& edge : job.successors) {
    edge.job->dispatch.follow(job.dispatch);
    if (job.issued && !edge.until_finished) unblock(edge);
  }
}

void Scheduler::unblock(Job::Edge& edge) {
  if (std::exchange(edge.blocks, false) && --edge.job->blockers == 0) to_ready_.push_back(edge.job);
}

void Scheduler::leave_devices(Job& job) const {
  if (job.kind == Job::Kind::kernels && job.dispatch.in_flight) setup_.dispatcher->ended(job);
}

void Scheduler::devices_changed() {
  if (setup_.dispatcher == nullptr) return;
  setup_.dispatcher->plan_again();

  process_ready();
}

void Scheduler::time_passed() {
  if (setup_.dispatcher == nullptr) return;
  setup_.dispatcher->reconsider();
  process_ready();
}

double Scheduler::backlog_seconds() const {
  return setup_.dispatcher != nullptr ? setup_.dispatcher->backlog_seconds() : 0;
}

void Scheduler::done(Job& job) {
  leave_devices(job);
  if (job.predecessors == 0) to_advance_.push_back(&job);
  process_ready();
}

// Nothing is left that the job waits for.
void Scheduler::advance(Job& job) {
  if (!job.fetched.empty()) wrapped_memory.note_fetches(job);
  if (job.function) {
    const bool ranked = job.dispatch.model != nullptr;  // by the dispatcher
    if (setup_.ranking->is_active() && !ranked) setup_.ranking->rank_function(job);
    setup_.host->start(job);
  } else if (job.kind == Job::Kind::visit && !job.failure) {
    job.state = STATE_RUNNING;
    callers.notify();
  } else {
    finish(job);
  }
}

void Scheduler::end_visit(Job& job) {
  finish(job);
  process_ready();
}

void Scheduler::finish(Job& job) {
  finished_.splice(finished_.begin(), unfinished_, job.place);
  load_ -= job.load;
  if (job.dispatch.in_flight) setup_.dispatcher->ended(job);
  if (job.kind == Job::Kind::function && setup_.ranking->is_active())
    setup_.ranking->note_start(job);
  job.state = job.failure ? STATE_FAILED : STATE_FINISHED;
  if (job.failure) note_failure(job);
  if (job.recorded) setup_.profile->push_back(profile_of(job));

  for (Job::Edge& edge : job.successors) {
    Job& successor = *edge.job;
    if (edge.needs_result) inherit_failure(successor, job);
    if (--successor.predecessors == 0 && successor.released && successor.outstanding == 0) {
      to_advance_.push_back(&successor);
    }
    unblock(edge);
  }
  job.work.for_each_use([&](const Use& use) {
    if (--use.storage->uses == 0 && use.storage->closed) close(*use.storage);
  });
  for (Stage& stage : job.work.stages) stage.operands.clear();
  job.successors.clear();
  if (job.kind == Job::Kind::kernels) job.dispatch.host_operands.clear();

  if (job.awaited || (waiting_for_room_ != 0 && load_ <= setup_.window / 2)) callers.notify();
}

void Scheduler::note_failure(const Job& job) {
  Failure& failure = *job.failure;
  if (!job.is_task() || failure.root) return;
  if (job.prints_failure) {
    report(failure.error.what());
    failure.reported = true;
    return;
  }
  std::erase_if(unreported_, [](const auto& earlier) { return earlier->reported; });
  if (unreported_.size() < most_unreported) unreported_.push_back(job.failure);
}

std::shared_ptr<Failure> Scheduler::take_unreported() {
  const auto found = std::ranges::find(unreported_, false, &Failure::reported);
  if (found == unreported_.end()) return nullptr;
  (*found)->reported = true;
  return *found;
}

void Scheduler::close(Storage& storage) const {
  storage.closed = true;
  if (storage.uses == 0) discard(storage, {0, storage.size()});
}

void Scheduler::discard(Storage& storage, Range bytes) const {
  if (setup_.devices != nullptr) setup_.devices->forget(storage, bytes);
}

void Scheduler::poll() const {
  if (setup_.devices != nullptr) setup_.devices->poll();
}

void Scheduler::set_blocked(bool blocked) {
  if (!HostExecutor::on_worker() || setup_.host == nullptr) return;
  setup_.host->set_blocked(blocked);
  if (setup_.dispatcher == nullptr) return;
  setup_.dispatcher->set_host_blocked(blocked);
  process_ready();
}

template <class Condition>
void Scheduler::wait_until(Lock& lock, const Condition& condition) {
  while (!condition()) {
    const EventCount::Ticket ticket = callers.ticket();
    poll();
    if (condition()) return;

    set_blocked(true);
    {
      const Unlocked unlocked(lock);
      callers.sleep(ticket);
    }
    set_blocked(false);
  }
}

void Scheduler::wait_for(Lock& lock, Job& job, TaskState state) {
  job.awaited = true;
  if (state >= STATE_FINISHED) expedite(job);
  wait_until(lock, [&] { return job.state >= std::min(state, STATE_FINISHED); });
  note_wait();
}

void Scheduler::wait_for_each(Lock& lock, std::span<const std::shared_ptr<Job>> jobs) {
  for (const auto& job : jobs) {
    job->awaited = true;
    expedite(*job);
    wait_until(lock, [&] { return job->is_over(); });
  }
  note_wait();
}

void Scheduler::wait_or_throw(Lock& lock, Job& job, TaskState state) {
  wait_for(lock, job, state);
  if (!job.failure) return;
  job.failure->acknowledge();
  job.failure->raise();
}

void Scheduler::wait_for_room(Lock& lock) {
  // The window may be full of tasks that wait for the one that this worker runs.
  if (load_ < setup_.window || HostExecutor::on_worker()) return;
  ++waiting_for_room_;
  wait_until(lock, [&] { return load_ <= setup_.window / 2; });
  --waiting_for_room_;
}

void Scheduler::wait_for_all(Lock& lock) {
  // Wait for the newest first: when it is over, most others are too.
  const std::uint64_t last = last_id_;
  while (!unfinished_.empty() && unfinished_.front()->id <= last) {
    const std::shared_ptr<Job> job =
        *std::find_if(unfinished_.rbegin(), unfinished_.rend(),
                      [&](const auto& each) { return each->id <= last; });
    wait_for(lock, *job);
  }
}

TaskProfile profile_of(const Job& job) {
  TaskProfile profile{.id = job.id, .name = job.name, .dependencies = job.dependencies};
  if (job.is_over()) profile.executions.assign(job.executions.begin(), job.executions.end());
  std::ranges::sort(profile.executions, {},
                    [](const Execution& each) { return std::pair(each.part, each.start); });
  if (job.failure) profile.error = job.failure->error.what();
  std::ranges::sort(profile.dependencies);
  profile.dependencies.erase(std::ranges::unique(profile.dependencies).begin(),
                             profile.dependencies.end());
  return profile;
}

}  // namespace MGL::detail
