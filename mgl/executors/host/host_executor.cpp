#include "mgl/executors/host/host_executor.hpp"

#include <mgl/task.hpp>

#include <algorithm>
#include <utility>

namespace MGL::detail {
namespace {

constexpr auto longest_spin = std::chrono::microseconds(20);

struct WorkerState {
  const HostExecutor* pool = nullptr;
  bool in_function = false;
};
thread_local WorkerState this_worker;

}  // namespace

HostExecutor::HostExecutor(ExecutorHub& hub, std::size_t threads, bool check,
                           Clock::time_point epoch)
    : hub_(hub), limit_(threads), check_(check), epoch_(epoch) {}

HostExecutor::~HostExecutor() {
  {
    const std::scoped_lock lock(hub_.mutex);
    stopping_ = true;
  }
  wakeup_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool HostExecutor::on_worker() { return this_worker.pool != nullptr; }

void HostExecutor::start(Job& job) {
  bool scattered = false;
  job.work.for_each_use([&](const Use& use) { scattered |= use.partition != nullptr; });
  const auto shares = scattered ? std::make_shared<Shares>() : nullptr;
  job.outstanding = job.work.parts;
  for (std::size_t part = 0; part < job.work.parts; ++part) {
    add({&job, part, shares, job.priority, job.rank});
  }
  has_items_.store(true, std::memory_order_relaxed);
  wake_thread();
}

void HostExecutor::add(Item item) {
  const auto order = [](const Item& each) {
    return std::pair(-std::int64_t{each.priority}, each.rank);
  };
  if (queue_.empty() || order(queue_.back()) <= order(item))
    return queue_.push_back(std::move(item));
  const auto place = std::ranges::upper_bound(queue_, order(item), {}, order);
  queue_.insert(place, std::move(item));
}

void HostExecutor::reorder() {
  for (Item& item : std::exchange(queue_, {})) {
    item.priority = item.job->priority;
    add(std::move(item));
  }
}

// A blocked worker does not count toward the limit, or the tasks it waits for might never run.
void HostExecutor::set_blocked(bool blocked) {
  if (this_worker.pool != this) return;
  std::size_t& peers = this_worker.in_function ? running_ : searching_;
  peers = blocked ? peers - 1 : peers + 1;
  if (blocked) wake_thread();
}

void HostExecutor::wake_thread() {
  if (queue_.empty() || searching_ != 0 || running_ >= limit_) return;
  ++searching_;
  if (sleeping_ == 0) {
    threads_.emplace_back([this] { work(); });
    return;
  }
  --sleeping_;
  ++wake_ups_;
  wakeup_.notify_one();
}

void HostExecutor::work() {
  this_worker.pool = this;
  Lock lock(hub_.mutex);
  while (await_item(lock)) {
    Item item = std::move(queue_.front());
    queue_.pop_front();
    has_items_.store(!queue_.empty(), std::memory_order_relaxed);
    std::shared_ptr<HostFunction> spent = run(std::move(item), lock);

    // The destructors of its captures may wait for any task, so this thread must hold none.
    const Unlocked unlocked(lock);
    spent.reset();
    spin_for_item();
  }
}

void HostExecutor::spin_for_item() const {
  if (has_items_.load(std::memory_order_relaxed)) return;
  const auto deadline = Clock::now() + longest_spin;
  while (!has_items_.load(std::memory_order_relaxed) && Clock::now() < deadline) relax();
}

bool HostExecutor::await_item(Lock& lock) {
  while (queue_.empty()) {
    --searching_;
    ++sleeping_;
    wakeup_.wait(lock, [&] { return wake_ups_ != 0 || stopping_; });
    if (stopping_) return false;
    --wake_ups_;
  }
  return true;
}

std::shared_ptr<HostFunction> HostExecutor::run(Item item, Lock& lock) {
  Job& job = *item.job;
  const bool runs = !job.failure && job.kind == Job::Kind::function;
  if (runs) job.state = STATE_RUNNING;
  if (job.awaited) hub_.callers.notify();
  --searching_;
  ++running_;
  wake_thread();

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
