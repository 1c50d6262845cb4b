#include "vcl-icd/objects/queue.hpp"

#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {

Queue::Queue(Context& context, Device& device, cl_command_queue_properties properties,
             std::vector<cl_queue_properties> given)
    : context_(context.share()),
      device_(device),
      binding_(context.binding(device)),
      properties_(properties),
      given_(std::move(given)) {
  create_on_node();
}

Queue::~Queue() { link().post(Release{id_}); }

void Queue::create_on_node() {
  static QueueId last{};
  id_ = take_next(last);
  link().post(CreateQueue{id_, physical().id(), profiling() || trace::enabled()});
}

void Queue::set_properties(cl_command_queue_properties properties) {
  finish();
  link().post(Release{id_});
  properties_ = properties;
  create_on_node();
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
  return command;
}

void Queue::forget_ended() {
  std::erase_if(since_barrier_, [](const CommandRef& command) { return !command->pending(); });
}

bool Queue::looks_idle() const {
  return failure_ == CL_SUCCESS && (!barrier_ || !barrier_->pending() || barrier_->returned_early);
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
