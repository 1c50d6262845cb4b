#include "vcl-daemon/worker/graph.hpp"

#include <algorithm>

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

/// Reads a completed command's status and times, and releases all that it held.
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
    task.queue->failed = true;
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

/// On rusticl a queue that has had an error fails for good, so it is replaced.
cl_command_queue usable_handle(NativeQueue& queue) {
  if (queue.native && queue.failed) {
    queue.device->driver().finish(queue.native.get());
    queue.native = nullptr;
  }
  if (!queue.native) {
    queue.failed = false;
    queue.native = queue.device->make_queue(queue.profiling);
  }
  return queue.native.get();
}

}  // namespace

void Graph::add(const Operation& operation, Work work, std::shared_ptr<NativeQueue> queue) {
  Lock tasks = tasks_.lock();
  const auto earlier = [&](OpId id) { return id <= tasks->last; };
  if (operation.id != following(tasks->last) || !std::ranges::all_of(operation.needs, earlier) ||
      !std::ranges::all_of(operation.after, earlier)) {
    throw ProtocolError("an operation is out of order");
  }
  Task& task = tasks->by_id[take_next(tasks->last)];
  task.id = operation.id;
  task.timed = operation.timed;
  task.runs_kernels = std::holds_alternative<Launch>(operation.action) ||
                      std::holds_alternative<Sequence>(operation.action);
  if (std::holds_alternative<DriverCommand>(work)) task.queue = std::move(queue);
  task.work = std::move(work);
  if (operation.doomed) task.outcome = {prerequisite_failed};
  for (const OpId id : operation.needs) link(tasks, task, id, true);
  for (const OpId id : operation.after) link(tasks, task, id, false);
  if (task.blockers == 0) make_ready(tasks, task);
  tasks.unlock();
  start_activities();
}

void Graph::link(const Lock& tasks, Task& task, OpId prerequisite, bool passes_failure) {
  const auto found = tasks->by_id.find(prerequisite);
  const bool has_ended = found == tasks->by_id.end();
  const bool failed =
      has_ended ? tasks->failed.contains(prerequisite) : found->second.outcome.failed();
  if (failed && passes_failure) task.outcome = {prerequisite_failed};
  if (has_ended) return;

  Task& before = found->second;
  const bool same_queue = task.queue && task.queue == before.queue;
  before.dependents.push_back({&task, passes_failure, same_queue});
  if (!same_queue || before.number == 0) ++task.blockers;
  if (!same_queue && before.number != 0) {
    before.queue->backlog.with(tasks).wanted.insert(before.number);
    watch(tasks, before.queue);
  }
}

void Graph::make_ready(const Lock& tasks, Task& first) {
  if (!first.queue) return ready_activities.push_back(&first);

  // Failed tasks pass through the queue too, so that none ends before those ahead of it.
  auto& backlog = first.queue->backlog.with(tasks);
  backlog.queued.push_back(&first);
  for (std::size_t next = backlog.queued.size() - 1; next < backlog.queued.size(); ++next) {
    Task& task = *backlog.queued[next];
    task.number = ++backlog.last_number;
    for (const Task::Edge& edge : task.dependents) {
      if (!edge.same_queue) {
        backlog.wanted.insert(task.number);
      } else if (--edge.to->blockers == 0) {
        backlog.queued.push_back(edge.to);
      }
    }
  }
  if (!std::exchange(backlog.submitting, true)) post_submit(first.queue);
}

void Graph::end(const Lock& tasks, Task& task) {
  if (task.outcome.failed()) {
    tasks->failed.insert(task.id);
    doom_dependents(task);
  }
  if (task.timed && !task.times) task.times = {task.id, task.started, clock_now()};
  reporter_.ended(task.id, std::move(task.outcome), task.times);
  for (const Task::Edge& edge : task.dependents) {
    if (!edge.same_queue && --edge.to->blockers == 0) make_ready(tasks, *edge.to);
  }
  tasks->by_id.erase(OpId{task.id});
}

void Graph::start_activities() {
  if (std::exchange(starting_activities, true)) return;
  for (; !ready_activities.empty(); ready_activities.pop_front()) {
    // With no blocker left, nobody else writes to the task.
    Task& task = *ready_activities.front();
    if (task.timed) task.started = clock_now();
    const Activity activity = std::move(std::get<Activity>(task.work));
    activity(task.outcome.failed(), [this, &task](Outcome outcome) {
      Lock tasks = tasks_.lock();
      if (!task.outcome.failed()) task.outcome = std::move(outcome);
      end(tasks, task);
      tasks.unlock();
      start_activities();
    });
  }
  starting_activities = false;
}

// ---- Native queues ----

Graph::Halt Graph::submit_first(Lock& tasks, NativeQueue& queue) {
  auto& backlog = queue.backlog.with(tasks);
  Task& task = *backlog.queued.front();
  const auto permit = task.runs_kernels ? queue.throttle.take() : Throttle::Permit::granted;
  if (permit == Throttle::Permit::refused) return Halt::throttled;
  if (permit == Throttle::Permit::watch) backlog.wanted.insert(task.number);

  const bool doomed = task.outcome.failed();
  tasks.unlock();
  Enqueued put;
  Outcome outcome = attempt([&] {
    cl_command_queue handle = usable_handle(queue);
    if (task.timed && task.started == 0) task.started = clock_now();
    put = doomed ? Enqueued{} : std::get<DriverCommand>(task.work)(handle);
    task.kernel = std::move(put.kernel);
    if (!task.first_event) task.first_event = std::move(put.first);
    if (put.last) task.event = put.last;
  });
  if (outcome.failed()) queue.failed = true;
  tasks.lock();
  if (put.more) {
    backlog.slices.push_back(std::move(put.last));
    backlog.more = std::move(put.more);
    return Halt::unfinished;
  }

  if (outcome.failed()) task.outcome = std::move(outcome);
  if (task.outcome.failed()) doom_dependents(task);
  backlog.queued.pop_front();
  backlog.submitted.push_back(&task);
  return Halt::none;
}

void Graph::post_submit(const QueueRef& queue) {
  queue->device->submissions().post([this, queue] { submit(queue); });
}

void Graph::submit(const QueueRef& queue) {
  Lock tasks = tasks_.lock();
  auto& backlog = queue->backlog.with(tasks);
  Halt halt = Halt::none;
  for (std::size_t left = backlog.queued.size(); left > 0 && halt == Halt::none; --left) {
    halt = submit_first(tasks, *queue);
  }
  tasks.unlock();
  if (queue->native) queue->device->driver().flush(queue->native);
  tasks.lock();
  backlog.submitting = !backlog.queued.empty();
  if (halt == Halt::throttled) {
    queue->throttle.when_ready([this, queue] { post_submit(queue); });
  } else if (halt == Halt::none && backlog.submitting) {
    post_submit(queue);
  }
  watch(tasks, queue);
  if (halt != Halt::unfinished) return watch_slices(tasks, queue);

  const auto more = std::exchange(backlog.more, nullptr);
  tasks.unlock();
  more({.spinner = queue->spinner,
        .idle = [this, queue] { watch_slices(tasks_.lock(), queue); },
        .resume =
            [this, queue] {
              retire_slices(*queue);
              post_submit(queue);
            }});
}

/// For when the task is not about to go on, so that it does not keep the device from others.
void Graph::watch_slices(const Lock& tasks, const QueueRef& queue) {
  for (Native<cl_event>& last : std::exchange(queue->backlog.with(tasks).slices, {})) {
    queue->device->when_ended(std::move(last), queue->spinner,
                              [queue] { queue->throttle.give_back(1); });
  }
}

/// Gives back the permits of the slices that have ended.
void Graph::retire_slices(NativeQueue& queue) {
  Lock tasks = tasks_.lock();
  Events& kept = queue.backlog.with(tasks).slices;
  Events slices = std::exchange(kept, {});
  tasks.unlock();
  queue.throttle.give_back(std::erase_if(slices, [&](const Native<cl_event>& last) {
    return !last || queue.device->driver().status_of(last) <= CL_COMPLETE;
  }));
  tasks.lock();
  kept = std::move(slices);
}

/// Arranges for `retire` to follow the first task that is wanted, or else the last one.
void Graph::watch(const Lock& tasks, const QueueRef& queue) {
  auto& backlog = queue->backlog.with(tasks);
  const std::deque<Task*>& submitted = backlog.submitted;
  if (submitted.empty()) return;
  const std::uint64_t first = submitted.front()->number;
  backlog.wanted.erase(backlog.wanted.begin(), backlog.wanted.lower_bound(first));
  std::uint64_t number = submitted.back()->number;
  if (!backlog.wanted.empty()) number = std::min(number, *backlog.wanted.begin());
  if (!backlog.watched.empty() && *backlog.watched.begin() <= number) return;

  std::size_t index = number - first;
  while (index > 0 && !submitted[index]->event) --index;
  backlog.watched.insert(number);
  queue->device->when_ended(submitted[index]->event, queue->spinner,
                            [this, queue, number] { retire(queue, number); });
}

/// Ends the queue's tasks up to `number`, which the driver has finished.
void Graph::retire(const QueueRef& queue, std::uint64_t number) {
  Lock tasks = tasks_.lock();
  auto& backlog = queue->backlog.with(tasks);
  backlog.completed = std::max(backlog.completed, number);
  if (std::exchange(backlog.retiring, true)) return;

  for (std::uint64_t retired = 0; std::exchange(retired, backlog.completed) < backlog.completed;) {
    std::vector<std::pair<Task*, Outcome>> done;
    for (auto& list = backlog.submitted; !list.empty() && list.front()->number <= retired;
         list.pop_front()) {
      done.emplace_back(list.front(), Outcome{});
    }
    tasks.unlock();
    queue->throttle.give_back(static_cast<std::size_t>(
        std::ranges::count_if(done, [](const auto& entry) { return entry.first->runs_kernels; })));
    for (auto& [task, outcome] : done) outcome = collect(*task, queue->device->driver());
    tasks.lock();
    for (auto& [task, outcome] : done) {
      if (outcome.failed() && !task->outcome.failed()) task->outcome = std::move(outcome);
      end(tasks, *task);
    }
  }
  backlog.retiring = false;
  backlog.watched.erase(backlog.watched.begin(), backlog.watched.upper_bound(backlog.completed));
  watch(tasks, queue);
  tasks.unlock();
  start_activities();
}

}  // namespace vcl::daemon
