// The two ways to run a part's chained launches: on the node, or one by one from the client.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/executors/opencl/driver/commands.hpp"

namespace MGL::detail {

/// Runs launches, and the loop around them, as one of VCL's kernel sequences.
class Sequences {
 public:
  /// Empty if the platform lacks cl_vcl_sequence.
  static std::optional<Sequences> of(const Platform& platform, cl_context context);

  struct Enqueued {
    cl::Event sequence;
    cl::Event count;  ///< Reads `job.iterations`. Null if that is known already.
  };

  [[nodiscard]] static bool can_hold(const Work& work);
  /// Throws Error if the platform refuses.
  Enqueued enqueue(const Commands& commands, const std::vector<Launch>& launches, Job& job,
                   const Target& target) const;

 private:
  Sequences() = default;

  void add_launch(cl_sequence_vcl sequence, const Commands& commands, const Launch& launch,
                  const Work& work, DeviceIndex device) const;

  cl_context context_ = nullptr;
  clCreateSequenceVCL_fn create_ = nullptr;
  clReleaseSequenceVCL_fn release_ = nullptr;
  clSequenceKernelVCL_fn kernel_ = nullptr;
  clSequenceCopyBufferVCL_fn copy_ = nullptr;
  clSequenceBeginLoopVCL_fn begin_loop_ = nullptr;
  clSequenceEndLoopVCL_fn end_loop_ = nullptr;
  clSequenceSwapVCL_fn swap_ = nullptr;
  clSequenceExitIfVCL_fn exit_if_ = nullptr;
  clEnqueueSequenceVCL_fn enqueue_ = nullptr;
};

/// Does the same with plain launches, a batch at a time, so that memory stays bounded and nothing
/// blocks while the exit condition is being read.
class PlainLoop {
 public:
  /// With `check`, see Commands::launch_checked.
  PlainLoop(const Commands& commands, std::vector<Launch> launches, Job& job, bool check);

  /// Enqueues a batch, and returns its last event. The batch before must be complete. Throws Error.
  cl::Event advance(const Target& target);
  [[nodiscard]] bool is_all_enqueued() const { return over_; }
  /// The event of the very first launch.
  [[nodiscard]] cl_event first() const { return first_.get(); }

 private:
  cl::Event run_iteration(Target& target);

  const Commands& commands_;
  std::vector<Launch> launches_;  // with the swaps so far
  Job& job_;
  const bool check_;
  std::uint64_t iteration_ = 0;
  std::string exit_number_;  // empty before the first iteration
  bool over_ = false;
  cl::Event first_;
};

}  // namespace MGL::detail
