#include "vcl-icd/objects/command.hpp"

#include <algorithm>
#include <span>

#include "vcl-icd/executor/shared_memory.hpp"
#include "vcl-icd/objects/guardian.hpp"
#include "vcl-icd/objects/queue.hpp"
#include "vcl-icd/objects/sequence_group.hpp"
#include "vcl-icd/objects/submission.hpp"

namespace vcl::icd {

Command::Command(std::shared_ptr<Queue> queue, Interest interest)
    : Step(SiteId::client),
      queued_time(interest.timed ? clock_now() : 0),
      queue_(std::move(queue)),
      timed_(interest.timed),
      observed_(interest.observed),
      moment_(++runtime().moment) {}

void Command::follow(const CommandRef& before, bool passes_failure) {
  wait_for(before, passes_failure);
  ++predecessors_;
  if (!before->held()) return;
  before->held_followers_.push_back(std::static_pointer_cast<Command>(shared_from_this()));
  ++holders_;
}

void Command::submit(Request&& request) {
  if (holders_ == 0) plan(request);
  if (!held()) return;
  request_ = std::make_unique<Request>(std::move(request));
  if (VirtualMemory& pointers = queue_->context().pointers; !pointers.allocations().empty()) {
    for_each_access(*request_, [&](const Store& store, const Box&, bool, bool) {
      if (store.block()) pointers.note_held(store, shared_from_this());
    });
  }
  if (auto* launch = std::get_if<LaunchRequest>(request_.get())) {
    ++launch->executable->kernel(launch->launch.kernel).held_launches;
  }
}

void Command::plan_held() {
  plan(*request_);
  if (held()) return;
  if (auto* launch = std::get_if<LaunchRequest>(request_.get())) {
    --launch->executable->kernel(launch->launch.kernel).held_launches;
  }
  request_ = nullptr;
}

void Command::set_user_status(cl_int outcome) {
  planned_ = true;
  cancelled_ = outcome != CL_COMPLETE;
  runtime().host_changed_at = ++runtime().moment;
  end(outcome);
  release_followers();
}

void Command::release_followers() {
  std::vector<CommandRef> freed = std::exchange(held_followers_, {});
  for (std::size_t next = 0; next < freed.size(); ++next) {  // NOLINT(*-loop-convert): it grows
    const CommandRef follower = freed[next];
    if (--follower->holders_ > 0) continue;
    follower->plan_held();
    if (follower->held()) continue;
    std::ranges::move(std::exchange(follower->held_followers_, {}), std::back_inserter(freed));
  }
  runtime().flush_soon();
}

Guardian* Command::guardian() const {
  return queue_->is_for_replay ? nullptr : queue_->context().guardian.get();
}

/// What holds it up for the sake of a move or a recovery. Null if nothing does.
StepRef Command::obstacle_for(const Request& request) const {
  if (queue_->is_for_replay) return nullptr;
  if (const StepRef& pause = queue_->context().pause; pause && pause->pending()) return pause;
  if (queue_->binding().is_paced) {
    for (const Prerequisite& before : prerequisites()) {
      if (before.step->pending()) return before.step;
    }
  }
  return guardian() != nullptr ? guardian()->obstacle_for(*queue_, request) : nullptr;
}

void Command::postpone(const StepRef& obstacle) {
  after(obstacle, [self = std::static_pointer_cast<Command>(shared_from_this())] {
    self->plan_held();
    if (!self->held()) self->release_followers();
  });
}

Origin Command::make_origin(const Request& request) {
  device_ = &queue_->physical();
  cancelled_ = cancelled_ || queue_->is_abandoned;
  Origin origin{.queue = queue_->id(),
                .lane = queue_->lane(),
                .timed = timed_,
                .observer = queue_->context().share(),
                .task = task_};
  Dependencies& on_nodes = origin.on_nodes;
  Dependencies& on_host = origin.on_host;
  for (const auto& [step, passes_failure] : prerequisites()) {
    const auto& before = static_cast<const Command&>(*step);
    horizon_ = std::max(horizon_, before.device_ == device_ ? before.horizon_ : before.moment_);
    if (!passes_failure) {
      on_nodes.follow(before.tail_);
      on_host.follow(step);
      continue;
    }
    cancelled_ = cancelled_ || before.cancelled_;
    // The tail of one that has succeeded may still be lost with its node.
    before.status == CL_COMPLETE ? on_nodes.follow(before.tail_)
                                 : on_nodes.need(before.failed() ? step : before.tail_);
    on_host.need(step);
  }
  if (guardian() != nullptr && !std::holds_alternative<LaunchRequest>(request)) {
    on_host = guardian()->until_loss(on_host);
  }
  return origin;
}

void Command::plan(const Request& request) {
  if (const StepRef obstacle = obstacle_for(request)) {
    queue_->context().note_obstacle(obstacle);
    return postpone(obstacle);
  }
  if (const auto* sequence = std::get_if<SequenceRequest>(&request); sequence && sequence->group) {
    return sequence->group->admit(sequence->member, *this);
  }
  if (std::holds_alternative<ReadRequest>(request) || std::holds_alternative<WriteRequest>(request))
    SharedMemory::begin_write_backs();
  const Origin origin = make_origin(request);

  if (timed_) submit_time = clock_now();
  const Submission::Position position{moment_, ++runtime().moment, horizon_};
  Submission submission(*queue_, origin, position);
  if (!cancelled_) {
    const Outcome planned = attempt([&] { submission.run(request); });
    planning_failure_ = planned.status;
    if (planned.failed()) queue_->context().on_fault(planned.cause);
  }
  if (const StepRef& obstacle = submission.obstacle()) {
    return obstacle->pending() ? postpone(obstacle) : plan(request);
  }
  moment_ = position.planned;
  conclude(request, std::move(submission));
}

/// Takes on the work that has been planned for it.
void Command::conclude(const Request& request, Submission&& submission) {
  if (observed_) submission.write_back();
  Submission::Result result = std::move(submission).finish();
  if (guardian() != nullptr && !cancelled_ && planning_failure_ == CL_SUCCESS) {
    planning_failure_ = attempt([&] { ticket_ = guardian()->take(*this, request, result); }).status;
  }
  // A guardian has chosen its own moment for this.
  if (const auto* map = std::get_if<MapRequest>(&request)) map->lend();
  if (const auto* unmap = std::get_if<UnmapRequest>(&request)) unmap->edits->loan = nullptr;
  tail_ = std::move(result.tail);
  uploads_ = std::move(result.uploads);
  for (const StepRef& step : result.work) wait_for(step, true);
  // The program may reuse its memory as soon as the command ends, even by failing.
  for (const StepRef& step : uploads_) wait_for(step, false);
  planned_ = true;

  seal();
}

void Command::await_uploads() {
  // Short ones are copied here. They then leave with what follows, where a wait would flush them.
  runtime().unlocked([] {});
  for (const StepRef& upload : std::exchange(uploads_, {})) upload->await();
}

void Command::when_ended(Job callback, cl_int stage) {
  const auto later =
      std::ranges::find_if(callbacks_, [&](auto& other) { return other.first < stage; });
  callbacks_.emplace(later, stage, std::move(callback));
  watch();
}

void Command::watch() {
  if (queue_ && pending() && !std::exchange(watched_, true)) runtime().waits.begin_watch();
  SharedMemory::begin_write_backs();
  want();
}

std::vector<CommandRef> Command::wait_list() const {
  std::vector<CommandRef> commands;
  for (const auto& [step, passes_failure] : std::span(prerequisites()).first(predecessors_)) {
    if (passes_failure) commands.push_back(std::static_pointer_cast<Command>(step));
  }
  return commands;
}

void Command::list_work(std::vector<StepRef>& steps) const {
  for (const Prerequisite& work : std::span(prerequisites()).subspan(predecessors_)) {
    steps.push_back(work.step);
  }
}

void Command::replace_work(cl_int outcome, CommandRef redo) {
  outcome_ = outcome;
  redo_ = std::move(redo);
  tail_ = nullptr;
}

void Command::resume() {
  if (std::exchange(is_parked_, false)) start(CL_SUCCESS);
}

void Command::start(cl_int failure) {
  if (!outcome_) outcome_ = failure;
  const bool inherited_failure = std::ranges::any_of(
      std::span(prerequisites()).first(predecessors_),
      [](const auto& before) { return before.passes_failure && before.step->failed(); });
  // If nothing in its wait list has failed, it was its data that was lost.
  cl_int result = outcome_ == prerequisite_failed ? CL_OUT_OF_RESOURCES : *outcome_;
  if (planning_failure_ != CL_SUCCESS) result = planning_failure_;
  if (inherited_failure) result = prerequisite_failed;
  is_parked_ = ticket_ && guardian() != nullptr && !guardian()->may_end(*ticket_, result);
  if (!is_parked_) end(result);
}

void Command::on_end() {
  for (const auto& before : std::span(prerequisites()).first(predecessors_)) {
    end_time = std::max(end_time, before.step->end_time);
  }
  if (timed_) settle_times();
  if (watched_) runtime().waits.end_watch();
  if (queue_ && failed() && !cancelled_) queue_->note_failure(status);
  for (const auto& [stage, callback] : std::exchange(callbacks_, {})) callback();

  uploads_ = {};
  redo_ = nullptr;
  queue_ = nullptr;
}

/// The nodes' clocks are known only to within a link's delay. A command is moved later, whole, by
/// as much as it takes to follow those that it did follow.
void Command::settle_times() {
  const std::uint64_t earliest = std::max(submit_time, end_time);
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  for (const auto& [step, passes_failure] : std::span(prerequisites()).subspan(predecessors_)) {
    if (step->start_time != 0)
      first = first == 0 ? step->start_time : std::min(first, step->start_time);
    if (passes_failure) last = std::max(last, step->end_time);
  }
  if (redo_) std::tie(first, last) = std::pair(redo_->start_time, redo_->end_time);
  if (first == 0) {  // work on the host, or none
    start_time = earliest;
    end_time = std::max(earliest + 1, last != 0 ? last : clock_now());
  } else {
    start_time = std::max(first, earliest);
    end_time = start_time + (last - first);
  }
}

}  // namespace vcl::icd
