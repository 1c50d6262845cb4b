#pragma once

#include <deque>

#include "vcl-daemon/driver/executable.hpp"
#include "vcl-wire/flow/mailbox.hpp"

namespace vcl::daemon {

/// One run of a Sequence. It goes to the driver in slices of a few milliseconds, so that memory
/// stays flat and the device can be shared. A slice also ends where an exit condition must be read,
/// or where a message or the room for one is missing.
///
/// Messages are reads and writes in the run's own queue. The slice that follows a message does not
/// wait for the one before, so a step of a stencil costs one wait for the driver, and no idle time.
class SequenceRun {
 public:
  struct Finder {
    std::function<std::shared_ptr<Storage>(StorageId)> storage;
    std::function<std::shared_ptr<Executable>(ProgramId)> program;
  };

  /// Finds and holds all that it names, and calls no driver. Throws ProtocolError.
  SequenceRun(Sequence sequence, const Finder& find, std::shared_ptr<Device> device,
              Mailboxes& mailboxes);

  Enqueued enqueue_slice(cl_command_queue queue);

 private:
  struct Located {
    Storage& storage;
    Box box;
  };

  /// A command that the driver has, with what must last until it ends.
  struct InFlight {
    Native<cl_event> event;
    std::shared_ptr<const void> held;
    RunningKernels::Mark kernel;
  };

  /// It can leave when the first `after` commands of the run have ended.
  struct Outgoing {
    std::uint32_t peer;
    Payload bytes;
    std::uint64_t after;
    bool follows_another;  // with no command between them, so that one wait serves both
  };

  struct Incoming {
    Located target;
    std::vector<Payload> pieces;
  };

  // sequence_run.cpp: within a slice.
  void pace();
  void fill_slice(cl_command_queue queue);
  Located locate(const instruction::Part& part) const;
  std::shared_ptr<Binding> bind(const instruction::Run& run) const;
  void keep(Enqueued put, std::shared_ptr<const void> held = nullptr);
  template <class Byte>
  void transfer(cl_command_queue queue, const Located& part, Byte* host,
                const std::shared_ptr<const void>& owner);
  void write_incoming(cl_command_queue queue);

  /// It is specialised for each instruction that puts commands in the queue by itself.
  template <class Kind>
  void enqueue(cl_command_queue /*queue*/, const Kind& /*instruction*/) {}

  // sequence_pauses.cpp: between two slices.
  void proceed();
  void when_ended(std::uint64_t commands);
  void retire(std::uint64_t commands);
  void send_outgoing();
  bool clear_way(const Mailboxes::Wake& wake = {});

  [[nodiscard]] std::uint64_t enqueued() const { return retired_ + in_flight_.size(); }

  const Sequence sequence_;
  SequenceCursor cursor_{sequence_};
  const std::shared_ptr<Device> device_;
  std::vector<std::shared_ptr<Storage>> storages_;  // of each object
  Binding::Storages placed_;  // those that any of its kernels may reach through pointers
  std::map<ProgramId, std::shared_ptr<Executable>> programs_;

  std::deque<InFlight> in_flight_;
  std::uint64_t retired_ = 0;       // commands that have ended, and are no longer in flight
  std::uint64_t before_slice_ = 0;  // commands that came before the latest slice
  std::uint64_t slice_start_ = 0;
  std::size_t slice_length_ = 8;  // launches, copies and fills
  const instruction::ExitIf* exit_ = nullptr;
  std::uint64_t number_ = 0;  // the bytes that `exit_` compares
  std::optional<Pause> pause_;
  Outcome failure_;  // found during a pause

  std::optional<Mailbox> mailbox_;
  std::deque<Outgoing> outgoing_;
  std::vector<Incoming> incoming_;  // taken from the mailbox, and not yet given to the driver
  bool has_room_ = false;           // for the next instruction, which is a Send
};

}  // namespace vcl::daemon
