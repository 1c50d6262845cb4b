#include "vcl-daemon/worker/graph.hpp"

#include <algorithm>

#include "vcl-daemon/worker/crew.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::daemon {
namespace {

// Activities that this thread has made ready. They start with no lock held, and from one loop, so
// that a long chain of them does not grow the stack.
thread_local std::deque<Task*> ready_activities;
thread_local bool starting_activities = false;

void doom_dependents(const Task& task) {
  for (const Task::Edge& edge : task.dependents) {
    if (edge.passes_failure && !edge.to->outcome.failed()) edge.to->outcome = {prerequisite_failed};
  }
}

/// Reads a completed command's status and times, and lets go of all that it held.
Outcome collect(Task& task, Driver& driver) {
  task.work = {};
  const Native<cl_event> event = std::move(task.event);
  const Native<cl_event> first = std::move(task.first_event);
  if (!event) return {};
  const auto guard = driver.guard();
  cl_int status = driver.await(event);
  if (first && status == CL_COMPLETE) status = driver.await(first);
  task.kernel = nullptr;
  if (status != CL_COMPLETE) {
    task.lane->failed = true;
    return {status, "the driver failed a command: " + status_name(status)};
  }
  if (task.timed) {
    // The device's clock is tied to ours at the moment when the command was queued.
    const auto time = [](const Native<cl_event>& of, cl_profiling_info name) {
      return query<cl_ulong>(clGetEventProfilingInfo, of.get(), name);
    };
    const cl_ulong queued = time(first ? first : event, CL_PROFILING_COMMAND_QUEUED);
    const cl_ulong start =
        std::max(queued, time(first ? first : event, CL_PROFILING_COMMAND_START));
    const cl_ulong end = std::max(start, time(event, CL_PROFILING_COMMAND_END));
    task.times = {task.id, task.started + (start - queued), task.started + (end - queued)};
  }
  return {};
}

void wait_for(Lane& lane, const Native<cl_event>& event) {
  if (!event) return;
  Driver& driver = lane.device->driver();
  lane.spinner.wait([&] { return driver.status_of(event) <= CL_COMPLETE; },
                    [&] { return driver.await(event) == CL_COMPLETE; });
}

/// On rusticl a queue that has had an error fails for good, so such a one is replaced.
cl_command_queue native_queue(Lane& lane) {
  if (lane.native && lane.failed) {
    lane.device->driver().finish(lane.native.get());
    lane.native = nullptr;
  }
  if (!lane.native) {
    lane.failed = false;
    lane.native = lane.device->make_queue(lane.profiling);
  }
  return lane.native.get();
}

}  // namespace

void Graph::add(const Operation& operation, Work work, std::shared_ptr<Lane> lane) {
  {
    const std::lock_guard lock(mutex_);
    const auto earlier = [this](OpId id) { return id <= last_; };
    if (operation.id != following(last_) || !std::ranges::all_of(operation.needs, earlier) ||
        !std::ranges::all_of(operation.after, earlier)) {
      throw ProtocolError("an operation is out of order");
    }
    Task& task = tasks_[take_next(last_)];
    task.id = operation.id;
    task.timed = operation.timed;
    task.rationed = std::holds_alternative<Launch>(operation.action) ||
                    std::holds_alternative<Sequence>(operation.action);
    if (std::holds_alternative<DriverCommand>(work)) task.lane = std::move(lane);
    task.work = std::move(work);
    if (operation.doomed) task.outcome = {prerequisite_failed};
    for (const OpId id : operation.needs) link(task, id, true);
    for (const OpId id : operation.after) link(task, id, false);
    if (task.blockers == 0) make_ready(task);
  }
  start_activities();
}

void Graph::forget_failure(OpId id) {
  const std::lock_guard lock(mutex_);
  failed_.erase(id);
}

void Graph::link(Task& task, OpId prerequisite, bool passes_failure) {
  const auto found = tasks_.find(prerequisite);
  const bool failed =
      found != tasks_.end() ? found->second.outcome.failed() : failed_.contains(prerequisite);
  if (failed && passes_failure) task.outcome = {prerequisite_failed};
  if (found == tasks_.end()) return;

  Task& before = found->second;
  const bool same_lane = task.lane && task.lane == before.lane;
  before.dependents.push_back({&task, passes_failure, same_lane});
  if (!same_lane || before.number == 0) ++task.blockers;
  if (!same_lane && before.number != 0) {
    before.lane->wanted.insert(before.number);
    tend(before.lane);
  }
}

void Graph::make_ready(Task& first) {
  if (!first.lane) return ready_activities.push_back(&first);

  // Failed tasks pass through the lane too, so that none ends before those ahead of it.
  Lane& lane = *first.lane;
  lane.queued.push_back(&first);
  for (std::size_t next = lane.queued.size() - 1; next < lane.queued.size(); ++next) {
    Task& task = *lane.queued[next];
    task.number = ++lane.last_number;
    for (const Task::Edge& edge : task.dependents) {
      if (!edge.same_lane) {
        lane.wanted.insert(task.number);
      } else if (--edge.to->blockers == 0) {
        lane.queued.push_back(edge.to);
      }
    }
  }
  if (!std::exchange(lane.submitting, true))
    Crew::defer([this, kept = first.lane] { submit(kept); });
}

void Graph::end(Task& task) {
  if (task.outcome.failed()) {
    failed_.insert(task.id);
    doom_dependents(task);
  }
  if (task.timed && !task.times) task.times = {task.id, task.started, clock_now()};
  reporter_.ended(task.id, std::move(task.outcome), task.times);
  for (const Task::Edge& edge : task.dependents) {
    if (!edge.same_lane && --edge.to->blockers == 0) make_ready(*edge.to);
  }
  tasks_.erase(OpId{task.id});
}

void Graph::start_activities() {
  if (std::exchange(starting_activities, true)) return;
  for (; !ready_activities.empty(); ready_activities.pop_front()) {
    // With no blocker left, nobody else writes to the task.
    Task& task = *ready_activities.front();
    if (task.timed) task.started = clock_now();
    const Activity activity = std::move(std::get<Activity>(task.work));
    activity(task.outcome.failed(), [this, &task](Outcome outcome) {
      {
        const std::lock_guard lock(mutex_);
        if (!task.outcome.failed()) task.outcome = std::move(outcome);
        end(task);
      }
      start_activities();
    });
  }
  starting_activities = false;
}

// ---- Lanes ----

Graph::Halt Graph::submit_first(Lane& lane, std::unique_lock<std::mutex>& lock) {
  Task& task = *lane.queued.front();
  const Ration::Leave leave = task.rationed ? lane.ration.take() : Ration::Leave::given;
  if (leave == Ration::Leave::refused) return Halt::refused;
  if (leave == Ration::Leave::watch) lane.wanted.insert(task.number);

  const bool doomed = task.outcome.failed();
  lock.unlock();
  Enqueued put;
  Outcome outcome = attempt([&] {
    cl_command_queue queue = native_queue(lane);
    if (task.timed && task.started == 0) task.started = clock_now();
    if (!doomed) put = std::get<DriverCommand>(task.work)(queue);
  });
  if (outcome.failed()) lane.failed = true;
  lock.lock();
  task.kernel = std::move(put.kernel);
  if (!task.first_event) task.first_event = std::move(put.first);
  if (put.last) task.event = std::move(put.last);
  if (put.more) return Halt::unfinished;

  if (outcome.failed()) task.outcome = std::move(outcome);
  if (task.outcome.failed()) doom_dependents(task);
  lane.queued.pop_front();
  lane.submitted.push_back(&task);
  return Halt::none;
}

void Graph::submit(const std::shared_ptr<Lane>& lane) {
  std::unique_lock lock(mutex_);
  Halt halt = Halt::none;
  for (std::size_t round = lane->queued.size(); round > 0 && halt == Halt::none; --round) {
    halt = submit_first(*lane, lock);
  }
  lock.unlock();
  if (lane->native) lane->device->driver().flush(lane->native);
  lock.lock();
  lane->submitting = !lane->queued.empty();
  if (halt == Halt::refused) {
    lane->ration.when_ready([this, lane] { submit(lane); });
  } else if (halt == Halt::unfinished) {
    Crew::defer([this, lane, slice = lane->queued.front()->event] {
      wait_for(*lane, slice);
      lane->ration.give_back(1);
      submit(lane);
    });
  } else if (lane->submitting) {
    Crew::defer([this, lane] { submit(lane); });
  }
  tend(lane);
}

/// Sees to it that a thread waits for the first task that is wanted, or else for the last one.
void Graph::tend(const std::shared_ptr<Lane>& lane) {
  const std::deque<Task*>& submitted = lane->submitted;
  if (submitted.empty()) return;
  const std::uint64_t first = submitted.front()->number;
  lane->wanted.erase(lane->wanted.begin(), lane->wanted.lower_bound(first));
  std::uint64_t number = submitted.back()->number;
  if (!lane->wanted.empty()) number = std::min(number, *lane->wanted.begin());
  if (!lane->awaited.empty() && *lane->awaited.begin() <= number) return;

  std::size_t index = number - first;
  while (index > 0 && !submitted[index]->event) --index;
  lane->awaited.insert(number);
  Crew::defer(
      [this, lane, number, event = submitted[index]->event] { await(lane, number, event); });
}

void Graph::await(const std::shared_ptr<Lane>& lane, std::uint64_t number,
                  const Native<cl_event>& event) {
  Driver& driver = lane->device->driver();
  wait_for(*lane, event);

  {
    const std::lock_guard in_order(lane->retiring);
    std::vector<std::pair<Task*, Outcome>> done;
    std::unique_lock lock(mutex_);
    for (auto& tasks = lane->submitted; !tasks.empty() && tasks.front()->number <= number;
         tasks.pop_front()) {
      done.emplace_back(tasks.front(), Outcome{});
    }
    lock.unlock();
    lane->ration.give_back(static_cast<std::size_t>(
        std::ranges::count_if(done, [](const auto& entry) { return entry.first->rationed; })));
    for (auto& [task, outcome] : done) outcome = collect(*task, driver);
    lock.lock();
    for (auto& [task, outcome] : done) {
      if (outcome.failed() && !task->outcome.failed()) task->outcome = std::move(outcome);
      end(*task);
    }
    lane->awaited.erase(lane->awaited.find(number));
    tend(lane);
  }
  start_activities();
}

}  // namespace vcl::daemon
