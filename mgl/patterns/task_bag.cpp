#include <mgl/run.hpp>
#include <mgl/task_bag.hpp>

#include <algorithm>
#include <chrono>
#include <deque>
#include <list>
#include <thread>
#include <utility>

namespace MGL {

struct TaskBag::State {
  struct Running {
    std::size_t index;
    std::vector<Task> tasks;  // the task, then the fetching of its results
  };

  /// Moves what has ended to `over`.
  void collect() {
    std::erase_if(running, [&](const Running& each) {
      const auto has_ended = [](const Task& member) { return member.GetState() >= STATE_FINISHED; };
      if (!std::ranges::all_of(each.tasks, has_ended)) return false;
      Outcome outcome{each.index, each.tasks.front()};
      try {
        for (const Task& member : each.tasks) member.Finish();
      } catch (const Error& error) {
        outcome.error = error;
      }
      over.push_back(std::move(outcome));
      return true;
    });
  }

  std::size_t added = 0;
  std::list<Running> running;
  std::deque<Outcome> over;
};

TaskBag::TaskBag() : state_(std::make_unique<State>()) {}
TaskBag::TaskBag(TaskBag&&) noexcept = default;
TaskBag& TaskBag::operator=(TaskBag&&) noexcept = default;
TaskBag::~TaskBag() = default;

std::size_t TaskBag::Add(Task task, const std::vector<Buffer>& results) {
  const std::size_t index = state_->added++;
  try {
    std::vector<Task> tasks{Run(task)};
    tasks.reserve(1 + results.size());
    for (const Buffer& result : results) tasks.push_back(result.SyncAsync());
    state_->running.push_back({index, std::move(tasks)});
  } catch (const Error& error) {
    state_->over.push_back({index, std::move(task), error});
  }
  return index;
}

std::size_t TaskBag::GetPending() const { return state_->running.size() + state_->over.size(); }

// A task that signalled completion would not run after a failure, and would queue behind the bag's
// own host tasks. So this polls, for at most a fifth of the time however many tasks there are.
std::optional<TaskBag::Outcome> TaskBag::Next() {
  using namespace std::chrono_literals;
  using std::chrono::steady_clock;
  if (GetPending() == 0) return std::nullopt;
  steady_clock::duration pause = 50us;
  while (state_->over.empty()) {
    if (state_->running.size() == 1) {
      for (const Task& member : state_->running.front().tasks) member.Wait();
    }
    const auto start = steady_clock::now();
    state_->collect();
    if (!state_->over.empty()) break;
    std::this_thread::sleep_for(std::max(pause, 4 * (steady_clock::now() - start)));
    pause = std::min<steady_clock::duration>(2 * pause, 4ms);
  }
  Outcome outcome = std::move(state_->over.front());
  state_->over.pop_front();
  return outcome;
}

std::vector<TaskBag::Outcome> TaskBag::Finish() {
  for (const State::Running& each : state_->running) {
    for (const Task& member : each.tasks) member.Wait();
  }
  std::vector<Outcome> failures;
  while (auto outcome = Next()) {
    if (outcome->error) failures.push_back(std::move(*outcome));
  }
  std::ranges::sort(failures, {}, &Outcome::index);
  return failures;
}

}  // namespace MGL
