#include "vcl-daemon/driver/transfer_queue.hpp"

#include <utility>

#include "vcl-daemon/driver/device.hpp"

namespace vcl::daemon {

Job TransferQueue::job(void (TransferQueue::*method)()) {
  return [this, method, kept = device_.shared_from_this()] { (this->*method)(); };
}

void TransferQueue::post(EnqueueCopies enqueue, Ended ended) {
  const auto state = state_.lock();
  state->posted.push_back({std::move(enqueue), std::move(ended)});
  if (std::exchange(state->submitting, true)) return;
  device_.submissions().post(job(&TransferQueue::submit_posted));
}

void TransferQueue::submit_posted() {
  std::deque<Transfer> batch = std::exchange(state_.lock()->posted, {});
  for (Transfer& transfer : batch) submit(transfer);
  device_.staging().grow_if_short();

  const auto state = state_.lock();
  std::ranges::move(batch, std::back_inserter(state->submitted));
  state->submitting = !state->posted.empty();
  if (state->submitting) device_.submissions().post(job(&TransferQueue::submit_posted));
  if (!std::exchange(state->retiring, true)) ThreadPool::defer(job(&TransferQueue::retire_oldest));
}

void TransferQueue::submit(Transfer& transfer) {
  transfer.events.clear();
  transfer.outcome = attempt([&] {
    Native<cl_command_queue> queue = state_.lock()->native;
    if (!queue) {
      queue = device_.make_queue(false);
      auto replaced = queue;
      state_.lock()->native.swap(replaced);
    }
    transfer.queue = std::move(queue);
    transfer.enqueue(transfer.queue.get(), transfer.events);
  });
  if (transfer.queue) device_.driver().flush(transfer.queue);
}

/// One transfer for each job, so that the frames that its end has queued are sent at once.
void TransferQueue::retire_oldest() {
  Transfer& oldest = state_.lock()->submitted.front();  // only this job removes it
  if (!oldest.events.empty()) device_.driver().await(oldest.events.back(), spinner_);
  if (const cl_int status = device_.driver().await(oldest.events); status != CL_COMPLETE) {
    // On rusticl a queue that has had an error fails all that follows. So the first failure
    // replaces the queue, and the transfers that failed behind it are tried again.
    const auto state = state_.lock();
    if (oldest.queue != state->native) {
      return device_.submissions().post(job(&TransferQueue::resubmit_oldest));
    }
    state->native = nullptr;
    oldest.outcome = {status, "the driver failed a transfer: " + status_name(status)};
  }
  Transfer done = std::move(oldest);
  done.ended(std::move(done.outcome));

  const auto state = state_.lock();
  state->submitted.pop_front();
  state->retiring = !state->submitted.empty();
  if (state->retiring) ThreadPool::defer(job(&TransferQueue::retire_oldest));
}

void TransferQueue::resubmit_oldest() {
  Transfer& oldest = state_.lock()->submitted.front();
  submit(oldest);
  ThreadPool::defer(job(&TransferQueue::retire_oldest));
}

}  // namespace vcl::daemon
