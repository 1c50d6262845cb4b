#pragma once

#include <algorithm>
#include <memory>
#include <tuple>

#include "tests/icd/bench.hpp"

#define VCL(name) extension<name##_fn>(#name)

namespace vcl::test {

using Sequence = std::shared_ptr<std::remove_pointer_t<cl_sequence_vcl>>;

inline Sequence make_sequence(cl_command_queue queue) {
  cl_sequence_vcl made = VCL(clCreateSequenceVCL)(queue, Checked());
  return {made, VCL(clReleaseSequenceVCL)};
}

inline cl_box_vcl bytes_at(std::size_t offset, std::size_t size) { return {offset, size, 1, 1}; }

/// A sequence for each queue, to be enqueued together.
class Group {
 public:
  explicit Group(const std::vector<Queue>& queues) : queues_(queues.begin(), queues.end()) {
    for (cl_command_queue queue : queues_) members_.push_back(make_sequence(queue));
  }

  [[nodiscard]] cl_uint size() const { return members_.size(); }
  cl_sequence_vcl operator[](cl_uint member) const { return members_[member].get(); }

  void send(cl_uint member, cl_uint peer, cl_mem buffer, const cl_box_vcl& box) const {
    ok(VCL(clSequenceSendVCL)((*this)[member], peer, buffer, &box));
  }
  void receive(cl_uint member, cl_uint peer, cl_mem buffer, const cl_box_vcl& box) const {
    ok(VCL(clSequenceReceiveVCL)((*this)[member], peer, buffer, &box));
  }
  void kernel(cl_uint member, cl_kernel which, std::size_t items = 1, std::size_t first = 0) const {
    ok(VCL(clSequenceKernelVCL)((*this)[member], which, 1, &first, &items, nullptr, 0, nullptr));
  }
  void begin(cl_uint member, cl_ulong turns) const {
    ok(VCL(clSequenceBeginLoopVCL)((*this)[member], turns));
  }
  void end(cl_uint member, cl_mem count = nullptr) const {
    ok(VCL(clSequenceEndLoopVCL)((*this)[member], count, 0));
  }

  /// Member 0 waits for `gate`, if there is one.
  cl_int enqueue(cl_event gate = nullptr) {
    std::vector<cl_sequence_vcl> handles(size());
    std::ranges::transform(members_, handles.begin(), &Sequence::get);
    std::vector<cl_uint> counts(size());
    std::vector<const cl_event*> lists(size());
    if (gate != nullptr) std::tie(counts[0], lists[0]) = std::pair(1, &gate);
    std::vector<cl_event> made(size());
    const cl_int status = VCL(clEnqueueSequencesVCL)(size(), queues_.data(), handles.data(),
                                                     counts.data(), lists.data(), made.data());
    events_ = std::vector<Event>(made.begin(), made.end());
    return status;
  }

  /// Waits for the latest run, and returns how many members have failed.
  [[nodiscard]] std::size_t failures() const {
    return std::ranges::count_if(events_, [](const Event& event) {
      return clWaitForEvents(1, event.list()) != CL_SUCCESS && status_of(event) < 0;
    });
  }

  void run() {
    ok(enqueue());
    for (const Event& event : events_) ok(clWaitForEvents(1, event.list()));
  }

 private:
  std::vector<cl_command_queue> queues_;
  std::vector<Sequence> members_;
  std::vector<Event> events_;
};

}  // namespace vcl::test
