#pragma once

#include "vcl-icd/objects/queue.hpp"
#include "vcl-icd/objects/reach.hpp"
#include "vcl-icd/objects/recording.hpp"

namespace vcl::icd {

/// What the objects of `cl_vcl_sequence` and `cl_khr_command_buffer` have in common: a Recording
/// for the device of one queue.
class Recorder {
 public:
  explicit Recorder(Queue& queue) : queue_(queue.share()) {}

  [[nodiscard]] Queue& queue() const { return *queue_; }

  /// Commands that are already enqueued keep it as it was.
  Recording& recording() {
    if (recording_.use_count() > 1) recording_ = std::make_shared<Recording>(*recording_);
    return *recording_;
  }

  /// With the allocations that it may reach by now. Throws unless it is whole and `queue` can run
  /// it.
  [[nodiscard]] std::shared_ptr<const Recording> recording_for(const Queue& queue) const {
    require(&queue.context() == &queue_->context(), CL_INVALID_CONTEXT);
    require(&queue.device() == &queue_->device(), CL_INVALID_DEVICE);
    require(recording_->open_loops() == 0, CL_INVALID_OPERATION);
    Footprint reach;
    add_allocations(reach, recording_->reached_kinds(), queue.context().pointers, queue.physical());
    if (reach.objects.empty()) return recording_;
    const auto wider = std::make_shared<Recording>(*recording_);
    wider->add_reach(reach);
    return wider;
  }

 private:
  const std::shared_ptr<Queue> queue_;
  std::shared_ptr<Recording> recording_ = std::make_shared<Recording>();
};

}  // namespace vcl::icd
