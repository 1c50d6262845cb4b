#include "vcl-daemon/threads/job_queue.hpp"

namespace vcl::daemon {

void JobQueue::post(Job job) {
  const auto state = state_.lock();
  state->waiting.push_back(std::move(job));
  advance(state);
}

void JobQueue::advance(const Locked<State>& state) {
  if (state->paused > 0) return may_run_alone_.notify_all();
  for (; state->running < width_ && !state->waiting.empty(); state->waiting.pop_front()) {
    ++state->running;
    ThreadPool::defer([this, job = std::move(state->waiting.front())] {
      job();
      const auto after = state_.lock();
      --after->running;
      advance(after);
    });
  }
}

void JobQueue::run_alone(const Job& work) {
  ThreadPool::share_deferred();  // one of them may count as running
  auto state = state_.lock();
  ++state->paused;
  state.wait(may_run_alone_, [&] { return !state->is_alone && state->paused >= state->running; });
  state->is_alone = true;
  state.unlock();
  work();
  state.lock();
  state->is_alone = false;
  --state->paused;
  advance(state);
}

}  // namespace vcl::daemon
