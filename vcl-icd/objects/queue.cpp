#include "vcl-icd/objects/queue.hpp"

#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {

Queue::Queue(Context& context, Device& device, cl_command_queue_properties properties,
             std::vector<cl_queue_properties> given)
    : context_(context.share()),
      device_(device),
      binding_(*context.binding(device)),
      properties_(properties),
      given_(std::move(given)),
      on_members_(binding_.members.size()),
      version_(binding_.version()),
      name_(id()) {}

Queue::~Queue() { release_on_nodes(); }

QueueId Queue::id(std::size_t member) {
  static QueueId last{};
  OnMember& there = on(member);
  if (there.link != nullptr) return there.id;
  const bool is_timed = profiling() || trace::enabled() || device_.is_merged();
  physical(member).link().post(CreateQueue{take_next(last), physical(member).id(), is_timed});
  there.link = &physical(member).link();
  return there.id = last;
}

Queue::OnMember& Queue::on(std::size_t member) {
  if (std::exchange(version_, binding_.version()) != binding_.version()) release_on_nodes();
  return on_members_[member];
}

void Queue::release_on_nodes() {
  for (const OnMember& there : on_members_) {
    if (there.link != nullptr) there.link->post(Release{there.id});
  }
  on_members_.assign(binding_.members.size(), {});
}

void Queue::set_properties(cl_command_queue_properties properties) {
  finish();
  release_on_nodes();
  properties_ = properties;
  id();
}

void Queue::throttle() {
  // NOLINTNEXTLINE(*-loop-convert): the members may change during a wait
  for (std::size_t i = 0; i < binding_.members.size(); ++i) physical(i).link().throttle();
  if (!is_for_replay) context_->throttle();
}

CommandRef Queue::enqueue(Request&& request, std::span<const CommandRef> wait_list,
                          Command::Interest interest, Ordering ordering) {
  auto command = std::make_shared<Command>(share(), interest);
  has_unobserved_ = !interest.observed || (has_unobserved_ && !in_order());
  for (const CommandRef& before : wait_list) command->follow(before, true);
  if (barrier_) command->follow(barrier_, false);
  if (ordering.after_all) {
    for (const CommandRef& before : since_barrier_) command->follow(before, false);
    since_barrier_.clear();
  }

  if (in_order() || ordering.before_all) {
    barrier_ = command;
  } else {
    if (since_barrier_.size() == since_barrier_.capacity()) forget_ended();
    since_barrier_.push_back(command);
  }
  command->submit(std::move(request));
  note_unasked(command);
  return command;
}

void Queue::note_unasked(const CommandRef& command) {
  constexpr std::size_t most = 1024;
  if (in_order()) unasked_.clear();
  if (command->pending()) unasked_.push_back(command);
  if (unasked_.size() == most) ask_ahead();
  if (std::exchange(is_listed_, true)) return;
  runtime().when_program_pauses([weak = std::weak_ptr(share())] {
    const auto queue = weak.lock();
    if (!queue) return;
    queue->is_listed_ = false;
    queue->ask_ahead();
  });
}

/// Asks for a report before the program needs it, so that a later wait finds it there.
void Queue::ask_ahead() {
  std::erase_if(unasked_,
                [](const StepRef& step) { return !step->pending() || step->is_asked_for(); });
  if (!unasked_.empty()) (unasked_.size() == 1 ? unasked_.front() : all_of(unasked_))->want();
  unasked_.clear();
}

void Queue::note_wait_for(const Command& command) {
  if (!unasked_.empty() && unasked_.back().get() != &command) ask_ahead();
}

void Queue::forget_ended() {
  std::erase_if(since_barrier_, [](const CommandRef& command) { return !command->pending(); });
}

bool Queue::looks_idle() const {
  return failure_ == CL_SUCCESS && (!barrier_ || barrier_->shown_status() <= CL_COMPLETE);
}

/// A step that ends when all that is enqueued has; null if nothing ever was.
StepRef Queue::everything() {
  if (std::exchange(has_unobserved_, false) && context_->has_shared_memory) {
    enqueue({}, {}, {.observed = true}, {.after_all = true});  // which writes back
  }
  forget_ended();
  if (since_barrier_.empty()) return barrier_;
  std::vector<StepRef> all(since_barrier_.begin(), since_barrier_.end());
  if (barrier_) all.push_back(barrier_);
  return all_of(all);
}

void Queue::finish() {
  if (const StepRef all = everything()) all->await();
  runtime().trim();
}

void Queue::note_failure(cl_int status) {
  if (failure_ == CL_SUCCESS) failure_ = status;
}

/// Its commands hold it until they are known to have ended.
void Queue::on_released() {
  if (const StepRef all = everything()) all->want();
}

}  // namespace vcl::icd
