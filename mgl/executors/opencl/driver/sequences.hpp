// The two ways to run a script: on the nodes, or command by command from the client.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/executors/opencl/driver/launcher.hpp"

namespace MGL::detail {

/// Runs a script as VCL's kernel sequences, one for each member.
class Sequences {
 public:
  /// Empty if the platform lacks cl_vcl_sequence.
  static std::optional<Sequences> of(const Platform& platform, cl_context context);

  struct Enqueued {
    std::vector<cl::Event> sequences;  ///< By member.
    cl::Event count;  ///< Reads `job.iterations` from the first. Null if that is known already.
  };

  [[nodiscard]] static bool can_hold(const Script& script);
  /// `targets` are by member. Throws Error if the platform refuses.
  Enqueued enqueue(const Commands& commands, Launcher& launcher, const Script& script, Job& job,
                   std::span<const Target> targets) const;

 private:
  class Recorder;

  Sequences() = default;

  cl_context context_ = nullptr;
  clCreateSequenceVCL_fn create_ = nullptr;
  clReleaseSequenceVCL_fn release_ = nullptr;
  clSequenceKernelVCL_fn kernel_ = nullptr;
  clSequenceCopyBufferVCL_fn copy_ = nullptr;
  clSequenceSendVCL_fn send_ = nullptr;
  clSequenceReceiveVCL_fn receive_ = nullptr;
  clSequenceBeginLoopVCL_fn begin_loop_ = nullptr;
  clSequenceEndLoopVCL_fn end_loop_ = nullptr;
  clSequenceSwapVCL_fn swap_ = nullptr;
  clSequenceExitIfVCL_fn exit_if_ = nullptr;
  clEnqueueSequenceVCL_fn enqueue_ = nullptr;
  clEnqueueSequencesVCL_fn enqueue_group_ = nullptr;
};

/// Does the same with plain commands, a batch at a time, so that memory stays bounded and nothing
/// blocks while the exit condition is being read.
class PlainLoop {
 public:
  PlainLoop(const Commands& commands, Launcher& launcher, std::shared_ptr<const Script> script,
            Job& job, std::span<const Target> targets);

  /// Returns an event of the member's that ends the latest batch, for all members. If it has had
  /// that, the batch must be complete, and another is enqueued first. Throws Error.
  cl::Event advance(std::size_t member);
  /// Whether the member has had the last batch's event.
  [[nodiscard]] bool is_all_enqueued(std::size_t member) const {
    return over_ && !members_[member].end;
  }
  /// The event of its very first launch.
  [[nodiscard]] cl_event first(std::size_t member) const { return members_[member].first.get(); }

 private:
  struct Member {
    cl::Queue queue;
    DeviceIndex device = 0;
    std::vector<cl::Event> after;  // what its next command must follow in other queues
    cl::Event last;
    cl::Event first;
    cl::Event end;  // of the latest batch, until it is handed out
  };

  void enqueue(std::size_t member, const std::function<cl::Event(const Target&)>& command);
  void follow(std::size_t member, std::size_t other);
  [[nodiscard]] AllocationId in_role(AllocationId allocation) const;
  /// Returns the number of commands.
  std::size_t run_iteration();
  void enqueue_batch();

  const Commands& commands_;
  Launcher& launcher_;
  std::shared_ptr<const Script> script_;
  Job& job_;
  std::vector<Member> members_;
  std::map<AllocationId, AllocationId> partners_;
  std::uint64_t iteration_ = 0;
  std::string exit_number_;  // empty before the first iteration
  bool over_ = false;
};

}  // namespace MGL::detail
