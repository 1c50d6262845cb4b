#include "vcl-daemon/driver/transfer_queue.hpp"

#include <utility>

#include "vcl-daemon/driver/device.hpp"

namespace vcl::daemon {

void TransferQueue::defer(void (TransferQueue::*job)()) {
  device_.driver().defer([this, job, kept = device_.shared_from_this()] { (this->*job)(); });
}

void TransferQueue::post(EnqueueCopies enqueue, Ended ended) {
  const std::lock_guard lock(mutex_);
  posted_.push_back({std::move(enqueue), std::move(ended)});
  if (!std::exchange(submitting_, true)) defer(&TransferQueue::submit_posted);
}

void TransferQueue::submit_posted() {
  std::unique_lock lock(mutex_);
  std::deque<Transfer> batch = std::exchange(posted_, {});
  lock.unlock();
  for (Transfer& transfer : batch) submit(transfer);
  device_.staging().grow_if_short();

  lock.lock();
  std::ranges::move(batch, std::back_inserter(submitted_));
  submitting_ = !posted_.empty();
  if (submitting_) defer(&TransferQueue::submit_posted);
  if (!std::exchange(retiring_, true)) defer(&TransferQueue::retire_oldest);
}

void TransferQueue::submit(Transfer& transfer) {
  transfer.events.clear();
  transfer.outcome = attempt([&] {
    std::unique_lock lock(mutex_);
    transfer.queue = native_;
    lock.unlock();
    if (!transfer.queue) {
      transfer.queue = device_.make_queue(false);
      lock.lock();
      native_ = transfer.queue;
      lock.unlock();
    }
    transfer.enqueue(transfer.queue.get(), transfer.events);
  });
  if (transfer.queue) device_.driver().flush(transfer.queue);
}

/// One transfer for each job, so that what its end has queued for the sockets leaves at once.
void TransferQueue::retire_oldest() {
  std::unique_lock lock(mutex_);
  Transfer oldest = std::move(submitted_.front());
  submitted_.pop_front();
  lock.unlock();
  await(oldest);
  oldest.ended(std::move(oldest.outcome));

  lock.lock();
  retiring_ = !submitted_.empty();
  if (retiring_) defer(&TransferQueue::retire_oldest);
}

// On rusticl a queue that has had an error fails all that follows. So the first failure replaces
// the queue, and what failed behind it is tried again.
void TransferQueue::await(Transfer& transfer) {
  Driver& driver = device_.driver();
  while (!transfer.events.empty()) {
    spinner_.wait([&] { return driver.status_of(transfer.events.back()) <= CL_COMPLETE; },
                  [&] { return driver.await(transfer.events.back()) == CL_COMPLETE; });
    const cl_int status = driver.await(transfer.events);
    if (status == CL_COMPLETE) return;

    if (const std::lock_guard lock(mutex_); transfer.queue == native_) {
      native_ = nullptr;
      transfer.outcome = {status, "the driver failed a transfer: " + status_name(status)};
      return;
    }
    submit(transfer);
  }
}

}  // namespace vcl::daemon
