#include "mgl/executors/opencl/recovery/recovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "common/text.hpp"
#include "mgl/sched/division.hpp"

namespace MGL::detail {
namespace {

using namespace std::chrono_literals;

// Consecutive attempts that may fail with no task at fault, beyond one for each device.
constexpr std::size_t spare_attempts = 8;

std::string list_of(std::span<const std::string> names) {
  constexpr std::size_t most = 4;
  if (names.size() < 2) return vcl::text::join(names, "");
  const std::size_t listed = std::min(names.size() - 1, most);
  return vcl::text::join(names.first(listed), ", ") + " and " +
         (names.size() > most ? fmt::format("{} more", names.size() - most) : names.back());
}

// An eligible device on which an earlier rerun left some of the work's data.
std::optional<DeviceIndex> home_of(const Work& work) {
  std::optional<DeviceIndex> home;
  work.for_each_use([&](const Use& use) {
    use.storage->directory.for_each(Box::of(use.bytes), [&](auto&, const dataflow::Replicas& at) {
      if (at.list.empty() || at.backup || (home && !use.writes())) return;
      const DeviceIndex writer = index_of(at.list.front().allocation->device.get());
      if (std::ranges::count(work.eligible, writer) != 0) home = writer;
    });
  });
  return home;
}

std::string describe_outputs(const Work& work) {
  std::vector<std::string> names;
  std::set<const Storage*> seen;
  work.for_each_use([&](const Use& use) {
    if (use.writes() && seen.insert(use.storage.get()).second)
      names.push_back(use.storage->describe());
  });
  return names.empty() ? "" : fmt::format("; its results in {} are lost", list_of(names));
}

}  // namespace

Recovery::Recovery(ExecutorHub& hub, DeviceRegistry& registry, Journal& journal, Planner& planner,
                   Lanes& lanes, Checkpoints& checkpoints, const Options& options, Hooks hooks)
    : hub_(hub),
      hooks_(std::move(hooks)),
      registry_(registry),
      journal_(journal),
      planner_(planner),
      lanes_(lanes),
      checkpoints_(checkpoints),
      options_(options) {}

void Recovery::hold(Job& job) {
  job.outstanding = 1;
  held_.push_back(&job);
}

void Recovery::run() {
  findings_ = {};
  nodes_.clear();
  if (is_harmless()) return clean_up();

  is_running_ = true;
  for (std::size_t attempts = 0, refused = 0;; ++attempts) {
    wait_idle();
    clean_up();
    if (std::exchange(refused, findings_.refused.size()) != findings_.refused.size()) attempts = 0;
    Replay replay(*this, journal_, planner_, lanes_, findings_);
    if (cancelled_ || attempts > registry_.devices().size() + options_.tries + spare_attempts) {
      replay.give_up();
      break;
    }
    if (replay.run()) break;
  }
  // Wait for a device, or all later tasks would fail.
  wait_until([&] { return !registry_.at_least(DEVICE_DRAINED).empty(); }, node_deadline());

  ++count_;
  tasks_rerun_ += findings_.tasks_run;
  if (!cancelled_) report_outcome();
  std::vector<Job*> held = std::exchange(held_, {});
  std::ranges::sort(held, {}, &Job::position);
  for (Job* job : held) end_job(*job);
  is_running_ = false;
}

// Whether the lost devices had no data and no work, so that the others need not pause.
bool Recovery::is_harmless() const {
  return !lanes_.has_aborted() && !registry_.at_least(DEVICE_DRAINED).empty() &&
         std::ranges::all_of(registry_.new_losses(),
                             [&](DeviceIndex device) { return lanes_.is_vacant(device); });
}

template <class Condition>
void Recovery::wait_until(const Condition& condition, Clock::time_point deadline) {
  while (true) {
    const EventCount::Ticket ticket = hub_.background.ticket();
    registry_.refresh_if_notified();
    lanes_.run_deferred();
    lanes_.poll();
    if (condition() || Clock::now() >= deadline) return;
    lanes_.watch();
    const Unlocked unlocked(hub_.mutex);
    hub_.background.sleep(ticket, std::min<Clock::duration>(deadline - Clock::now(), 250ms));
  }
}

Clock::time_point Recovery::node_deadline() const {
  const std::chrono::duration<double> node_wait(cancelled_ ? 0 : options_.node_wait);
  return last_loss_ + std::chrono::duration_cast<Clock::duration>(node_wait);
}

bool Recovery::wait_idle() {
  wait_until([&] { return lanes_.is_idle(); }, Clock::time_point::max());
  return !is_due() && !cancelled_;
}

bool Recovery::place(Job& job) {
  const auto has_device = [&] {
    hooks_.filter_eligible(job.work);
    return registry_.devices()[job.work.eligible.front()].state != DEVICE_LOST;
  };
  if (!has_device()) {
    wait_until([&] { return has_device() || is_due() || cancelled_; }, node_deadline());
    if (!has_device()) return false;
  }
  const Work& work = job.work;
  const auto home = work.parts == 1 ? home_of(work) : std::nullopt;
  job.devices = home ? DeviceList{*home}
                     : deal(work.parts, work.eligible, work.parts == 1 ? next_device_++ : 0);
  return true;
}

void Recovery::clean_up() {
  checkpoints_.finish_pending();
  const DeviceList lost = registry_.new_losses();
  std::set<Position> suspects;
  if (lanes_.has_aborted()) {
    lanes_.take_broken_snapshots();
    for (const Lanes::Aborted& aborted : lanes_.take_aborted()) {
      if (aborted.operation) lanes_.run(planner_.undo(*aborted.operation));
      // The platform refuses to read what a failed command was to write.
      for (const AllocationId id : aborted.corrupted) lanes_.run(planner_.discard(id));
      if (aborted.part) findings_.unfinished[aborted.position].insert(*aborted.part);
      if (aborted.is_launch && std::ranges::count(lost, aborted.device) != 0) {
        suspects.insert(aborted.position);
      }
    }
  }
  for (const DeviceIndex device : lost) {
    lanes_.run(planner_.lose(device));
    const DeviceInfo& info = registry_.devices()[device];
    const std::string& name = info.node.empty() ? info.name : info.node;
    if (std::ranges::count(nodes_, name) == 0) nodes_.push_back(name);
  }
  if (lost.empty()) return;
  count_crashes(suspects);
  last_loss_ = Clock::now();
  registry_.release_lost_slots();
  hooks_.reconnect();
}

void Recovery::count_crashes(const std::set<Position>& suspects) {
  for (const Position position : suspects) {
    TaskEntry* record = TaskEntry::of(journal_.find(position));
    if (record == nullptr || ++record->tries < options_.tries || suspects.size() > 1) continue;
    findings_.refused.emplace(
        position,
        Error(ERROR_DEVICE, fmt::format("its worker has died in each of {} {}", record->tries,
                                        record->tries == 1 ? "try" : "tries")));
  }
}

void Recovery::report_outcome() const {
  const std::uint64_t tasks = findings_.tasks_run;
  std::string text = fmt::format("{} {} {} lost; ", nodes_.size() == 1 ? "node" : "nodes",
                                 list_of(nodes_), nodes_.size() == 1 ? "was" : "were");
  text += options_.recovery ? fmt::format("ran {} {} again", tasks, tasks == 1 ? "task" : "tasks")
                            : "recovery is switched off";
  if (!findings_.buffers_lost.empty()) {
    text += fmt::format("; data of {} cannot be recovered", list_of(findings_.buffers_lost));
  }
  report(text);
}

void Recovery::end_job(Job& job) {
  const std::unique_ptr<Error> interruption = std::move(job.interruption);
  job.outstanding = 0;
  job.operations.clear();
  if (!job.on_devices()) {
    hooks_.prepare_host(job);
  } else if (findings_.unfinished.contains(job.position)) {
    take_rerun(job, *interruption);
  }
  if (TaskEntry* record = TaskEntry::of(journal_.find(job.position)))
    record->failed |= job.failure != nullptr;
  if (job.outstanding == 0) hub_.done(job);
}

void Recovery::take_rerun(Job& job, const Error& interruption) {
  const Position position = job.position;
  const auto& causes = findings_.refused.contains(position) ? findings_.refused : findings_.blocked;
  const auto cause = causes.find(position);
  const auto rerun = findings_.executions.find(position);
  if (cause != causes.end() || rerun == findings_.executions.end()) {
    std::string text = interruption.what();
    if (cause != causes.end())
      text += fmt::format(", and it cannot run again: {}", cause->second.what());
    job.fail(Error(ERROR_DEVICE, text + describe_outputs(job.work)));
    return;
  }
  const std::set<std::size_t>& parts = findings_.unfinished.at(position);
  const auto stale = std::ranges::remove_if(job.executions, [&](const Execution& each) {
    return parts.contains(static_cast<std::size_t>(each.part));
  });
  job.executions.erase(stale.begin(), stale.end());
  job.executions.insert(job.executions.end(), rerun->second.begin(), rerun->second.end());
  job.iterations = findings_.iterations[position];
}

}  // namespace MGL::detail
