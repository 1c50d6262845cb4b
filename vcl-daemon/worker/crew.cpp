#include "vcl-daemon/worker/crew.hpp"

#include <thread>

#include "vcl-daemon/driver/native.hpp"

namespace vcl::daemon {
namespace {

thread_local std::vector<Job> deferred_jobs;

}  // namespace

Crew::Crew(Job settle)
    : settle_(std::move(settle)), bell_(poller_, [this] { take_shared_job(); }) {}

void Crew::defer(Job job) { deferred_jobs.push_back(std::move(job)); }

void Crew::take_shared_job() {
  const std::lock_guard lock(mutex_);
  defer(std::move(shared_.front()));
  shared_.pop_front();
}

std::shared_ptr<const Job> Crew::next_handler() {
  std::unique_lock lock(mutex_);
  while (std::exchange(polling_, true)) {
    ++standing_by_;
    stand_by(lock);
  }
  unattended_.disarm();
  lock.unlock();

  auto handler = poller_.next_eagerly();

  lock.lock();
  polling_ = false;
  unattended_.arm();
  if (standing_by_ == 0) {
    ++standing_by_;
    std::thread([this] {
      std::unique_lock own(mutex_);
      stand_by(own);
      own.unlock();
      run();
    }).detach();
  }
  return handler;
}

void Crew::stand_by(std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  standby_.next();
  lock.lock();
  --standing_by_;
}

void Crew::run() {
  while (true) {
    const auto handler = next_handler();
    if (!handler) continue;
    {
      const DeferredReleases releases;
      (*handler)();
      settle_();
    }
    while (!deferred_jobs.empty()) {
      for (; deferred_jobs.size() > 1; deferred_jobs.pop_back()) {
        {
          const std::lock_guard lock(mutex_);
          shared_.push_back(std::move(deferred_jobs.back()));
        }
        bell_.ring();
      }
      const Job job = std::move(deferred_jobs.back());
      deferred_jobs.pop_back();
      job();
      settle_();
    }
  }
}

void Strand::post(Job job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  if (jobs_.size() == 1) Crew::defer([this] { run_next(); });
}

void Strand::run_next() {
  std::unique_lock lock(mutex_);
  Job job = std::move(jobs_.front());
  lock.unlock();
  std::exchange(job, nullptr)();
  lock.lock();
  jobs_.pop_front();
  if (!jobs_.empty()) Crew::defer([this] { run_next(); });
}

}  // namespace vcl::daemon
