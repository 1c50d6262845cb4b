#pragma once

#include "vcl-icd/objects/submission.hpp"

namespace vcl::icd {

class Command;

/// Keeps what it takes for a context to outlive its nodes. It sees every command of the program's.
class Guardian {
 public:
  /// Names a command that it has taken.
  using Ticket = std::uint64_t;

  virtual ~Guardian() = default;

  /// What must end before `request` is planned, or null.
  virtual StepRef obstacle_for(Queue& queue, const Request& request) = 0;
  /// Returns what host work is to wait for in place of `commands`. A loss ends that wait, since the
  /// commands themselves then last until the recovery.
  virtual Dependencies until_loss(const Dependencies& commands) = 0;
  /// Takes a command that has just been planned, and may add to its work.
  virtual Ticket take(Command& command, const Request& request, Submission::Result& planned) = 0;

  /// Whether the command may end now with `status`. If not, a recovery will resume it.
  virtual bool may_end(Ticket ticket, cl_int status) = 0;

  /// `memory` has just been made with the contents at `bytes`.
  virtual void note_contents(Memory& memory, const void* bytes) = 0;
  /// As SharedMemory::write_back_all, but whatever becomes of the nodes.
  virtual StepRef write_back(Store& store) = 0;

  /// A node of the context's is lost, as `text` says.
  virtual void interrupt(const std::string& text) = 0;
};

}  // namespace vcl::icd
