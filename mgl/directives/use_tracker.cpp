#include "mgl/directives/use_tracker.hpp"

#include <mgl/error.hpp>
#include <mgl/run.hpp>

#include <algorithm>
#include <optional>

namespace MGL::directives {
namespace {

/// Keeps the root cause: the first failure that is not merely the result of another.
class FirstCause {
 public:
  /// Returns whether `action` succeeded.
  bool attempt(const std::function<void()>& action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      if (!is_cause_) error_ = std::current_exception();
      is_cause_ |= error.GetCode() != ERROR_DEPENDENCY;
      return false;
    }
  }

  [[nodiscard]] std::exception_ptr error() const { return error_; }

 private:
  std::exception_ptr error_;
  bool is_cause_ = false;
};

}  // namespace

UseTracker& UseTracker::instance() {
  static UseTracker& tracker = *new UseTracker;
  return tracker;
}

void UseTracker::Claim::add(const MGL::Task& task) {
  if (tasks.size() >= prune_at) {
    // One failed task is enough to report.
    bool has_failed = false;
    std::erase_if(tasks, [&](const MGL::Task& old) {
      const TaskState state = old.GetState();
      return state == STATE_FINISHED || (state == STATE_FAILED && std::exchange(has_failed, true));
    });
    prune_at = 16 + (2 * tasks.size());
  }
  tasks.push_back(task);
}

bool UseTracker::Claim::is_done() const {
  return !is_written && launching == 0 &&
         std::all_of(tasks.rbegin(), tasks.rend(),
                     [](const MGL::Task& task) { return task.GetState() == STATE_FINISHED; });
}

UseTracker::Claims::iterator UseTracker::claim(const Use& use, const Scope& scope) {
  Key key{use.bytes.begin, use.bytes.end, scope};
  if (const auto next = claims_.lower_bound({key.begin + 1, 0, {}});
      use.may_widen && next != claims_.begin()) {
    const auto& [before, claim] = *std::prev(next);
    if (before.scope == scope && before.bytes().contains(use.bytes) && !use.bytes.empty() &&
        claim.source.data == use.source.data && (claim.is_written || use.access == INPUT)) {
      key = before;
    }
  }
  if (!claims_.contains(key)) mirror_.begin_use(use.bytes, use.access);
  const auto entry = claims_.try_emplace(key).first;
  Claim& claim = entry->second;
  by_use_.erase(claim.last_use);
  claim.last_use = ++uses_;
  by_use_.emplace_hint(by_use_.end(), claim.last_use, entry);
  claim.source = use.source;
  claim.may_be_written |= use.may_write;
  if (use.access != INPUT && !std::exchange(claim.is_written, true)) {
    mirror_.begin_writing(use.bytes);
  }
  return entry;
}

void UseTracker::run(const MGL::Task& task, std::span<const Use> uses) {
  const Scope scope = Scope::current();
  std::vector<Claims::iterator> made;
  std::unique_lock lock(mutex_);
  for (const Use& use : uses) made.push_back(claim(use, scope));
  if (uses.empty()) made.push_back(claim({}, scope));
  for (const auto entry : made) ++entry->second.launching;

  lock.unlock();  // a first task waits for its program to be built
  std::exception_ptr error;
  try {
    Run(task);
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  for (const auto entry : made) {
    --entry->second.launching;
    if (!error) entry->second.add(task);
  }
  if (error) std::rethrow_exception(error);
}

void UseTracker::wait_for_scope() {
  const Scope scope = Scope::current();
  wait_for_those([&](const Key& key) { return scope.covers(key.scope); });
}

void UseTracker::wait_for(Bytes bytes, bool are_results_wanted) {
  wait_for_those([&](const Key& key) { return key.bytes().overlaps(bytes); },
                 are_results_wanted ? Bytes{} : bytes);
}

void UseTracker::wait_for_number(Bytes bytes, bool is_only_read) {
  std::unique_lock lock(mutex_);
  if (!mirror_.is_in_use(bytes)) return;
  Claims chosen;
  for (const auto& entry : claims_) {
    if (entry.first.bytes().overlaps(bytes) && (entry.second.is_written || !is_only_read)) {
      chosen.insert(chosen.end(), entry);
    }
  }
  if (const std::exception_ptr error = wait_and_fetch(lock, chosen)) std::rethrow_exception(error);
}

bool UseTracker::finishing_on_error(const std::function<bool()>& action) {
  try {
    return action();
  } catch (const Error&) {
    FirstCause().attempt([this] { wait_for_scope(); });
    throw;
  }
}

void UseTracker::wait_for_those(const std::function<bool(const Key&)>& is_chosen, Bytes unwanted) {
  std::unique_lock lock(mutex_);
  Claims chosen;
  for (const auto& entry : claims_) {
    if (is_chosen(entry.first)) chosen.insert(chosen.end(), entry);
  }
  const std::exception_ptr error = wait_and_fetch(lock, chosen, unwanted);
  // After `on(x)` the host may also change what the tasks that wrote `x` have read.
  for (auto entry = claims_.begin(); entry != claims_.end();) {
    const auto next = std::next(entry);
    if (entry->second.is_done()) release(entry, false);
    entry = next;
  }
  mirror_.compact();
  if (error) std::rethrow_exception(error);
}

void UseTracker::open(const Guard& guard, std::initializer_list<Variable> variables) {
  const std::scoped_lock lock(mutex_);
  watches_.push_back({&guard, std::this_thread::get_id(), uses_, variables});
}

bool UseTracker::outlives_guard(const Claims::value_type& claim, const Watch& closing) const {
  const Bytes bytes = claim.first.bytes();
  bool has_outer = false;
  for (const Watch& watch : watches_) {
    if (watch.thread != closing.thread || watch.since > closing.since) continue;
    if (bytes.empty() || watch.guarantees(bytes, claim.second.source)) return true;
    has_outer = true;
  }
  // The outermost guard waits even for static data, which may be destroyed before MGL ends.
  return has_outer && is_static(claim.second.source);
}

void UseTracker::close(const Guard& guard) {
  const Scope scope = Scope::current();
  std::unique_lock lock(mutex_);
  const auto found = std::prev(
      std::ranges::find(watches_.rbegin(), watches_.rend(), &guard, &Watch::guard).base());
  const Watch watch = std::move(*found);
  watches_.erase(found);

  Claims chosen;
  const std::vector<Bytes> dying = watch.dying();
  for (const Bytes bytes : dying) {
    chosen.insert(claims_.lower_bound({bytes.begin, 0, {}}),
                  claims_.lower_bound({bytes.end, 0, {}}));
  }
  for (auto use = by_use_.upper_bound(watch.since); use != by_use_.end(); ++use) {
    const auto& claim = *use->second;
    if (scope.covers(claim.first.scope) && !outlives_guard(claim, watch)) chosen.insert(claim);
  }
  const std::exception_ptr error = wait_and_fetch(lock, chosen);
  for (const Bytes bytes : dying) mirror_.retire(bytes);
  if (error) std::rethrow_exception(error);
}

std::exception_ptr UseTracker::wait_and_fetch(std::unique_lock<std::mutex>& lock,
                                              const Claims& chosen, Bytes unwanted) {
  if (chosen.empty()) return nullptr;
  lock.unlock();
  FirstCause cause;
  std::vector<std::optional<MGL::Task>> downloads;  // all are started before any is waited for
  for (const auto& entry : chosen) {
    auto& download = downloads.emplace_back();
    const Bytes bytes = entry.first.bytes();
    if (!entry.second.is_written || unwanted.contains(bytes) || bytes.empty()) continue;
    cause.attempt([&] { download = slice(bytes).SyncAsync(); });
  }
  std::vector<bool> fetched;
  for (const auto& entry : chosen) {
    const auto& download = downloads[fetched.size()];
    bool is_fetched = download.has_value();
    // Waiting for the newest task first takes one wake-up, and not one for each task of a chain.
    if (!entry.second.tasks.empty()) entry.second.tasks.back().Wait();
    for (const MGL::Task& task : entry.second.tasks) {
      is_fetched &= cause.attempt([&] { task.Finish(); });
    }
    if (download) is_fetched &= cause.attempt([&] { download->Finish(); });
    fetched.push_back(is_fetched);
  }

  lock.lock();
  auto is_fetched = fetched.begin();
  for (const auto& [key, waited] : chosen) {
    // Another thread may have released the claim meanwhile, or its owner may have used it again.
    const auto now = claims_.find(key);
    if (now != claims_.end() && now->second.last_use == waited.last_use && waited.launching == 0) {
      release(now, *is_fetched);
    }
    ++is_fetched;
  }
  return cause.error();
}

void UseTracker::release(Claims::iterator claim, bool is_fetched) {
  const Bytes bytes = claim->first.bytes();
  if (claim->second.is_written) mirror_.end_writing(bytes, is_fetched);
  if (claim->second.may_be_written) mirror_.forget(bytes);
  mirror_.end_use(bytes);
  by_use_.erase(claim->second.last_use);
  claims_.erase(claim);
}

}  // namespace MGL::directives
