#pragma once

#include <deque>
#include <functional>

#include "vcl-daemon/driver/native.hpp"
#include "vcl-wire/flow/region.hpp"

namespace vcl::daemon {

class Device;

/// Puts non-blocking copies in a native queue, and adds each one's event to the list. It may be
/// called again, to make the same copies.
using EnqueueCopies = std::function<void(cl_command_queue, Events&)>;

/// The copies of one direction between the host and a device. The driver gets each as soon as it is
/// posted, so that its copy engine never waits for this side. Thread-safe.
class TransferQueue {
 public:
  explicit TransferQueue(Device& device) : device_(device) {}

  /// Calls no driver. Transfers end in the order in which they were posted.
  void post(EnqueueCopies enqueue, Ended ended);

 private:
  struct Transfer {
    EnqueueCopies enqueue;
    Ended ended;
    Native<cl_command_queue> queue;
    Events events;
    Outcome outcome;
  };

  struct State {
    Native<cl_command_queue> native;
    std::deque<Transfer> posted;
    std::deque<Transfer> submitted;
    bool submitting = false;  // a job of `submit_posted` is queued or running
    bool retiring = false;    // likewise for `retire_oldest` or `resubmit_oldest`
  };

  Job job(void (TransferQueue::*method)());
  void submit_posted();
  void submit(Transfer& transfer);
  void retire_oldest();
  void resubmit_oldest();

  Device& device_;
  Spinner spinner_;
  Guarded<State> state_;
};

}  // namespace vcl::daemon
