#pragma once

#include <map>

#include "vcl-daemon/worker/crew.hpp"
#include "vcl-daemon/worker/objects.hpp"
#include "vcl-wire/flow/inbox.hpp"
#include "vcl-wire/flow/outbox.hpp"

namespace vcl::daemon {

/// Turns each kind of Action into Work. It finds and holds the objects that the action names, and
/// calls no driver. For the thread that reads the client's messages.
class Actions {
 public:
  Actions(Objects& objects, Inbox& inbox, Outbox& outbox, Reporter& reporter)
      : objects_(objects), inbox_(inbox), outbox_(outbox), reporter_(reporter) {}

  /// Takes the operation's action. Throws ProtocolError.
  Work prepare(Operation& operation);

  void forget(ProgramId program) { arguments_.erase(program); }

 private:
  /// A box of a storage that is not yet allocated, and where its driver calls may block.
  struct Part {
    std::shared_ptr<Storage> storage;
    Box box;
    Strand* strand;

    [[nodiscard]] std::shared_ptr<Region> open() const;
  };

  struct KernelState {
    std::vector<ArgumentValue> values;
    std::weak_ptr<Binding> binding;  // of those values, while some launch holds it
  };

  std::shared_ptr<Binding> bind(Launch& launch);
  Part find(const Extent& extent, Device::Direction direction);

  static Work work_for(const Operation& operation, Marker& marker);
  Work work_for(const Operation& operation, Report& report);
  Work work_for(const Operation& operation, Launch& launch);
  Work work_for(const Operation& operation, Fill& fill);
  Work work_for(const Operation& operation, FillImage& fill) const;
  Work work_for(const Operation& operation, Copy& copy);
  Work work_for(const Operation& operation, Send& send);
  Work work_for(const Operation& operation, Receive& receive);
  Work work_for(const Operation& operation, Sequence& sequence) const;

  Objects& objects_;
  Inbox& inbox_;
  Outbox& outbox_;
  Reporter& reporter_;
  std::map<ProgramId, std::map<std::uint32_t, KernelState>> arguments_;
  std::map<std::pair<const Device*, Device::Direction>, CrewStrand> strands_;
};

}  // namespace vcl::daemon
