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

void Crew::run() {
  while (true) {
    ++idle_;
    const auto handler = poller_.next();
    if (--idle_ == 0 && handler) std::thread([this] { run(); }).detach();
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

void CrewStrand::post(Job job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  if (jobs_.size() == 1) Crew::defer([this] { run_next(); });
}

void CrewStrand::run_next() {
  std::unique_lock lock(mutex_);
  Job job = std::move(jobs_.front());
  lock.unlock();
  std::exchange(job, nullptr)();
  lock.lock();
  jobs_.pop_front();
  if (!jobs_.empty()) Crew::defer([this] { run_next(); });
}

}  // namespace vcl::daemon
