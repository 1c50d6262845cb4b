#pragma once

#include <map>

#include "vcl-daemon/worker/objects.hpp"
#include "vcl-wire/flow/inbox.hpp"
#include "vcl-wire/flow/mailbox.hpp"
#include "vcl-wire/flow/outbox.hpp"

namespace vcl::daemon {

/// Turns each kind of Action into Work. It finds and holds the objects that the action names, and
/// calls no driver. For the thread that reads the client's messages.
class Actions {
 public:
  Actions(Objects& objects, Channel& client, Inbox& inbox, Outbox& outbox, Mailboxes& mailboxes,
          Reporter& reporter)
      : objects_(objects),
        client_(client),
        inbox_(inbox),
        outbox_(outbox),
        mailboxes_(mailboxes),
        reporter_(reporter) {}

  /// Takes the operation's action. Throws ProtocolError.
  Work prepare(Operation& operation);

  void forget(ProgramId program) { arguments_.erase(program); }

 private:
  /// A box of a storage that may not be allocated yet.
  struct Part {
    std::shared_ptr<Storage> storage;
    Box box;

    [[nodiscard]] std::shared_ptr<Region> open() const;
  };

  struct StalledReceive {
    Part target;
    Ended ended;
  };

  struct KernelArguments {
    std::vector<ArgumentValue> values;
    std::vector<StorageId> indirect;
    std::weak_ptr<Binding> binding;  // of those, while some launch holds it
  };

  std::shared_ptr<Binding> bind(Launch& launch);
  [[nodiscard]] Part find(const Extent& extent) const;
  void receive(OpId stream, const std::optional<Part>& target, Ended ended);
  Ended stall_on_failure(OpId op, Part target, Ended ended);

  /// actions.cpp specialises it for each kind of Action.
  template <class Kind>
  Work work_for(const Operation& operation, Kind&);

  Objects& objects_;
  Channel& client_;
  Inbox& inbox_;
  Outbox& outbox_;
  Mailboxes& mailboxes_;
  Reporter& reporter_;
  std::map<ProgramId, std::map<std::uint32_t, KernelArguments>> arguments_;
  Guarded<std::map<OpId, StalledReceive>> stalled_;
  JobQueue copies_{4};  // copies and digests on the CPU
};

}  // namespace vcl::daemon
