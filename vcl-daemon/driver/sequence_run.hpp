#pragma once

#include "vcl-daemon/driver/executable.hpp"

namespace vcl::daemon {

/// One run of a Sequence. It goes to the driver in slices of a few milliseconds, so that memory
/// stays flat and the device can be shared, and a slice also ends where an exit condition must be
/// read.
class SequenceRun {
 public:
  struct Finder {
    std::function<std::shared_ptr<Storage>(StorageId)> storage;
    std::function<std::shared_ptr<Executable>(ProgramId)> program;
  };

  /// Finds and holds all that it names, and calls no driver. Throws ProtocolError.
  SequenceRun(Sequence sequence, const Finder& find, std::shared_ptr<Device> device);

  /// The slice before must have completed.
  Enqueued enqueue_slice(cl_command_queue queue);

 private:
  struct Located {
    Storage& storage;
    Box box;
  };

  void review_slice();
  Located locate(const instruction::Part& part) const;
  std::shared_ptr<Binding> bind(const instruction::Run& run) const;

  /// sequence_run.cpp specialises it for each instruction that the device has a part in.
  template <class Kind>
  Enqueued enqueue(cl_command_queue /*queue*/, const Kind& /*instruction*/) {
    return {};
  }
  void keep(Enqueued put);

  const Sequence sequence_;
  SequenceCursor cursor_{sequence_};
  const std::shared_ptr<Device> device_;
  std::vector<std::shared_ptr<Storage>> storages_;  // of each object
  std::map<ProgramId, std::shared_ptr<Executable>> programs_;

  // The slice that the driver has.
  Events events_;
  std::vector<RunningKernels::Mark> kernels_;
  std::vector<std::shared_ptr<Binding>> held_;
  std::uint64_t slice_start_ = 0;
  std::size_t slice_length_ = 8;  // instructions
  const instruction::ExitIf* exit_ = nullptr;
  std::uint64_t number_ = 0;  // the bytes that `exit_` compares
};

}  // namespace vcl::daemon
