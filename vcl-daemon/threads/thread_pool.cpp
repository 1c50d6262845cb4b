#include "vcl-daemon/threads/thread_pool.hpp"

#include <malloc.h>

#include <thread>
#include <vector>

namespace vcl::daemon {
namespace {

ThreadPool* the_pool = nullptr;
thread_local bool is_pool_thread = false;
thread_local bool is_in_handler = false;
thread_local std::vector<Job> deferred_jobs;
thread_local std::vector<Job> deferred_releases;

}  // namespace

ThreadPool::ThreadPool(Job after_each) : after_each_(std::move(after_each)) { the_pool = this; }

void ThreadPool::defer(Job job) {
  is_pool_thread ? deferred_jobs.push_back(std::move(job)) : the_pool->share(std::move(job));
}

void ThreadPool::share_deferred(std::size_t kept) {
  for (; deferred_jobs.size() > kept; deferred_jobs.pop_back()) {
    the_pool->share(std::move(deferred_jobs.back()));
  }
}

void ThreadPool::outside_handler(Job release) {
  is_in_handler ? deferred_releases.push_back(std::move(release)) : release();
}

void ThreadPool::share(Job job) {
  state_.lock()->shared.push_back(std::move(job));
  bell_.ring();
}

void ThreadPool::take_shared_job() {
  const auto state = state_.lock();
  defer(std::move(state->shared.front()));
  state->shared.pop_front();
}

std::shared_ptr<const Job> ThreadPool::next_handler() {
  auto state = state_.lock();
  while (std::exchange(state->polling, true)) {
    ++state->followers;
    state.unlock();
    follow();
    state.lock();
  }
  leaderless_.disarm();
  state.unlock();

  auto handler = poller_.next_eagerly();

  state.lock();
  state->polling = false;
  leaderless_.arm();
  if (state->followers == 0) {
    ++state->followers;
    std::thread([this] {
      follow();
      run();
    }).detach();
    // Every heap grows to the same peak, so only the two threads that a stream needs get their own.
    if (++state->threads == 3) ::mallopt(M_ARENA_MAX, 1);
  }
  return handler;
}

void ThreadPool::follow() {
  standby_.next();
  --state_.lock()->followers;
}

void ThreadPool::run() {
  is_pool_thread = true;
  while (true) {
    const auto handler = next_handler();
    if (!handler) continue;
    is_in_handler = true;
    (*handler)();
    after_each_();
    is_in_handler = false;
    for (const Job& release : std::exchange(deferred_releases, {})) release();

    while (!deferred_jobs.empty()) {
      share_deferred(1);
      const Job job = std::move(deferred_jobs.back());
      deferred_jobs.pop_back();
      job();
      after_each_();
    }
  }
}

}  // namespace vcl::daemon
