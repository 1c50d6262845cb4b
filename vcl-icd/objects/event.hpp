#pragma once

#include "vcl-icd/objects/queue.hpp"

namespace vcl::icd {

/// The program's handle on a command.
class Event final : public ApiObject<Event, cl_event, CL_INVALID_EVENT> {
 public:
  /// A user event.
  explicit Event(Context& owner)
      : context(owner.share()), command(std::make_shared<Command>()), type(CL_COMMAND_USER) {}

  Event(Queue& owner, CommandRef enqueued, cl_command_type kind)
      : context(owner.context().share()),
        queue(owner.share()),
        command(std::move(enqueued)),
        type(kind) {}

  const std::shared_ptr<Context> context;
  const std::shared_ptr<Queue> queue;  ///< null for a user event
  const CommandRef command;
  const cl_command_type type;
};

}  // namespace vcl::icd
