#include "mgl/backend/host_backend.hpp"

#include <mgl/task.hpp>

#include <algorithm>
#include <utility>

namespace MGL::detail {
namespace {

constexpr auto longest_spin = std::chrono::microseconds(20);

struct WorkerState {
  const HostBackend* pool = nullptr;
  bool in_function = false;
};
thread_local WorkerState this_worker;

}  // namespace

HostBackend::HostBackend(BackendHub& hub, std::size_t threads, bool check, Clock::time_point epoch)
    : hub_(hub), limit_(threads), check_(check), epoch_(epoch) {}

HostBackend::~HostBackend() {
  {
    const std::scoped_lock lock(hub_.mutex);
    stopping_ = true;
  }
  roused_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool HostBackend::on_worker() { return this_worker.pool != nullptr; }

void HostBackend::start(Job& job) {
  bool scattered = false;
  job.work.for_each_use([&](const Use& use) { scattered |= use.partition != nullptr; });
  const auto shares = scattered ? std::make_shared<Shares>() : nullptr;
  job.outstanding = job.work.parts;
  for (std::size_t part = 0; part < job.work.parts; ++part) {
    add({&job, part, shares, job.priority, job.rank});
  }
  has_items_.store(true, std::memory_order_relaxed);
  rouse();
}

void HostBackend::add(Item item) {
  const auto order = [](const Item& each) {
    return std::pair(-std::int64_t{each.priority}, each.rank);
  };
  if (queue_.empty() || order(queue_.back()) <= order(item))
    return queue_.push_back(std::move(item));
  const auto place = std::ranges::upper_bound(queue_, order(item), {}, order);
  queue_.insert(place, std::move(item));
}

void HostBackend::reorder() {
  for (Item& item : std::exchange(queue_, {})) {
    item.priority = item.job->priority;
    add(std::move(item));
  }
}

// A worker that waits for other tasks gives up its place, or they might never get one.
void HostBackend::set_blocked(bool blocked) {
  if (this_worker.pool != this) return;
  std::size_t& peers = this_worker.in_function ? running_ : searching_;
  peers = blocked ? peers - 1 : peers + 1;
  if (blocked) rouse();
}

void HostBackend::rouse() {
  if (queue_.empty() || searching_ != 0 || running_ >= limit_) return;
  ++searching_;
  if (sleeping_ == 0) {
    threads_.emplace_back([this] { work(); });
    return;
  }
  --sleeping_;
  ++wake_ups_;
  roused_.notify_one();
}

void HostBackend::work() {
  this_worker.pool = this;
  Lock lock(hub_.mutex);
  while (await_item(lock)) {
    Item item = std::move(queue_.front());
    queue_.pop_front();
    has_items_.store(!queue_.empty(), std::memory_order_relaxed);
    std::shared_ptr<HostFunction> spent = run(std::move(item), lock);

    // Its captures may wait for any task as they end, so this thread must hold none.
    const Unlocked unlocked(lock);
    spent.reset();
    spin_for_item();
  }
}

void HostBackend::spin_for_item() const {
  if (has_items_.load(std::memory_order_relaxed)) return;
  const auto deadline = Clock::now() + longest_spin;
  while (!has_items_.load(std::memory_order_relaxed) && Clock::now() < deadline) relax();
}

bool HostBackend::await_item(Lock& lock) {
  while (queue_.empty()) {
    --searching_;
    ++sleeping_;
    roused_.wait(lock, [&] { return wake_ups_ != 0 || stopping_; });
    if (stopping_) return false;
    --wake_ups_;
  }
  return true;
}

std::shared_ptr<HostFunction> HostBackend::run(Item item, Lock& lock) {
  Job& job = *item.job;
  const bool runs = !job.failure && job.kind == Job::Kind::function;
  if (runs) job.state = STATE_RUNNING;
  if (job.awaited) hub_.callers.ring();
  --searching_;
  ++running_;
  rouse();

  Outcome outcome;
  {
    const Unlocked unlocked(lock);
    this_worker.in_function = true;
    if (runs) outcome = call_on_host(job, item.part, item.shares.get(), check_, epoch_);
    item.shares.reset();
    this_worker.in_function = false;
  }

  --running_;
  ++searching_;
  if (runs) job.executions.push_back(outcome.execution);
  if (!job.failure) job.failure = std::move(outcome.failure);
  if (--job.outstanding != 0) return nullptr;
  auto spent = std::move(job.function);
  hub_.done(job);
  return spent;
}

}  // namespace MGL::detail
