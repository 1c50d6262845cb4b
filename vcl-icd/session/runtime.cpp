#include "vcl-icd/session/runtime.hpp"

#include "vcl-icd/trace/trace.hpp"
#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {
namespace {

constexpr std::chrono::microseconds idle_time{1000};
constexpr std::chrono::nanoseconds burst_time{200'000};
constexpr unsigned prompt_flushes = 4;  // of a burst

Runtime* current_runtime = nullptr;

/// While a thread runs `later` jobs, those that they cause join the same loop.
thread_local std::vector<Job>* running_jobs = nullptr;

}  // namespace

Runtime& runtime() {
  [[maybe_unused]] static const int once = [] {
    current_runtime = new Runtime(0);
    return ::pthread_atfork([] { current_runtime->mutex_.lock(); },
                            [] { current_runtime->mutex_.unlock(); }, Runtime::after_fork_in_child);
  }();
  return *current_runtime;
}

void Runtime::after_fork_in_child() {
  // The old one is kept as it is: its other locks may be held by threads that are not here.
  [[maybe_unused]] static Runtime* parents = nullptr;
  parents = current_runtime;
  for (const auto& [site, link] : current_runtime->links_) link->disown();
  current_runtime = new Runtime(current_runtime->generation_ + 1);
}

// ---- The lock ----

Runtime::Lock::Lock() : runtime_(runtime()) { runtime_.mutex_.lock(); }
Runtime::Lock::~Lock() { runtime_.unlock(); }

void Runtime::unlock() {
  std::vector<Job> jobs = std::exchange(later_, {});
  const std::vector<Job> callbacks = std::exchange(immediate_callbacks_, {});
  const bool flushes = std::exchange(flush_due_, false);
  callbacks_here_ = false;
  if (sleepers_ > 0) changed_.notify_all();
  const bool wake = poller_awaits_ != nullptr && (*poller_awaits_)();
  if (wake) poller_awaits_ = nullptr;
  mutex_.unlock();

  if (wake) io_->wake_caller.ring();
  if (running_jobs != nullptr) {
    std::ranges::move(jobs, std::back_inserter(*running_jobs));
  } else if (!jobs.empty()) {
    running_jobs = &jobs;
    for (std::size_t next = 0; next < jobs.size(); ++next) {  // NOLINT(*-loop-convert): it grows
      std::exchange(jobs[next], nullptr)();
    }
    running_jobs = nullptr;
  }
  if (flushes) flush();
  for (const Job& callback : callbacks) callback();
}

void Runtime::unlocked(const Job& work) {
  unlock();
  const std::unique_ptr<std::mutex, void (*)(std::mutex*)> relock(&mutex_,
                                                                  [](std::mutex* m) { m->lock(); });
  work();
}

// ---- Waiting ----

void Runtime::wait_until(const std::function<bool()>& done) {
  if (done()) return;
  const trace::Wait traced;
  flush_soon();
  on_pause();
  waits.begin();
  bool reading = false;
  while (!done()) {
    if (!later_.empty()) {
      unlocked([] {});  // which may be all that it takes
    } else if (!polling_) {
      polling_ = reading = true;
      io_->thread_watch.disarm();
    } else if (flush_due_) {
      unlocked([] {});
    } else if (reading) {
      poller_awaits_ = &done;
      mutex_.unlock();
      const auto handler = io_->poller.next_eagerly();
      mutex_.lock();
      poller_awaits_ = nullptr;
      unlocked([&] {
        if (handler) (*handler)();
        flush();
      });
    } else {
      std::unique_lock held(mutex_, std::adopt_lock);
      ++sleepers_;
      changed_.wait(held);
      --sleepers_;
      held.release();
    }
  }
  if (reading) {
    polling_ = false;
    io_->thread_watch.arm();
  }
  waits.end();
}

void Runtime::on_pause() {
  for (const Job& job : std::exchange(pause_jobs_, {})) job();
}

/// Whoever handles the timer flushes, as after any handler.
void Runtime::on_idle_timer() {
  const Lock lock;
  idle_timer_running_ = flush_put_off_ = false;
  if (!has_posted_) on_pause();
  if (!pause_jobs_.empty()) flush_when_idle();
  has_posted_ = false;
}

void Runtime::poll_for_thread() {
  const Lock lock;
  if (std::exchange(polling_, true)) return;  // a caller has it, and will arm the watch again
  unlocked([this] {
    if (const auto handler = io_->poller.next(false)) (*handler)();
    flush();
  });
  polling_ = false;
  io_->thread_watch.arm();
}

// ---- Callbacks ----

void Runtime::call_back(Job job) {
  if (callbacks_here_) return immediate_callbacks_.push_back(std::move(job));
  callbacks_.push_back(std::move(job));
  callback_queued_.notify_one();
}

void Runtime::run_callbacks() {
  while (true) {
    std::unique_lock lock(mutex_);
    callback_queued_.wait(lock, [this] { return !callbacks_.empty(); });
    const std::deque<Job> batch = std::exchange(callbacks_, {});
    lock.unlock();
    for (const Job& callback : batch) callback();
  }
}

// ---- Links ----

Runtime::Io::Io(Runtime& runtime)
    : wake_caller(poller, [] {}),
      idle(poller, [&runtime] { runtime.on_idle_timer(); }),
      heartbeat(poller, [&runtime] { runtime.on_heartbeat(); }),
      thread_watch(thread_poller, poller.descriptor(), [&runtime] { runtime.poll_for_thread(); }),
      bulk_threads([&runtime] { runtime.flush(); }) {
  thread_watch.arm();
  heartbeat.start(ping_interval());
}

Link& Runtime::add_link(Node& node, const Call& opening, Dialed& dialed) {
  if (!io_) {
    io_ = std::make_unique<Io>(*this);
    start_thread("vcl-callbacks", [this] { run_callbacks(); });
    start_thread("vcl-network", [this] {
      while (true) {
        if (const auto handler = io_->thread_poller.next()) (*handler)();
      }
    });
  }
  auto transport = dialed.take_transport();
  auto* entry = new LinkEntry{Link(*this, node, opening, dialed), newest_link_};
  newest_link_ = entry;
  links_.emplace(opening.to, &entry->link);
  unlocked([&] { entry->link.attach(std::move(transport)); });
  return entry->link;
}

Link& Runtime::link(SiteId site) {
  const auto found = links_.find(site);
  if (found == links_.end()) throw ProtocolError("it named a node that is not known");
  return *found->second;
}

void Runtime::lose(SiteId site) {
  flush_soon();
  later([this, site] {
    inbox_.lose(site);
    outbox_.lose(site);
  });
}

/// Null for a site that is not known. It needs no lock.
Bond* Runtime::bond_to(SiteId site) {
  for (LinkEntry* entry = newest_link_; entry != nullptr; entry = entry->older) {
    if (entry->link.site() == site) return &entry->link.bond();
  }
  return nullptr;
}

void Runtime::send(Frame frame) {
  if (Bond* bond = bond_to(frame.header.to)) bond->post(std::move(frame));
}

unsigned Runtime::use_subflows(SiteId to, unsigned count) {
  return bond_to(to)->use_subflows(count);
}

void Runtime::flush_when_idle() {
  has_posted_ = true;
  if (!std::exchange(idle_timer_running_, true)) io_->idle.start(idle_time);
}

void Runtime::flush_as_asked() {
  const std::uint64_t now = clock_now();
  const std::chrono::nanoseconds pause(now - std::exchange(flush_asked_at_, now));
  if (pause > burst_time / 2) flushes_in_burst_ = 0;
  if (flushes_in_burst_ < prompt_flushes) {
    ++flushes_in_burst_;
    flush_soon();
  } else if (!std::exchange(flush_put_off_, true)) {
    idle_timer_running_ = true;
    io_->idle.start(burst_time);
  }
}

void Runtime::flush() {
  for (LinkEntry* entry = newest_link_; entry != nullptr; entry = entry->older) {
    entry->link.bond().control().flush();
  }
}

void Runtime::on_heartbeat() {
  const Lock lock;
  for (const auto& [site, link] : links_) link->beat();
  io_->heartbeat.start(ping_interval());
}

void Runtime::say_farewell() {
  for (LinkEntry* entry = newest_link_; entry != nullptr; entry = entry->older) {
    entry->link.bond().control().post(Farewell{});
  }
  flush();
}

}  // namespace vcl::icd
