#include "vcl-icd/objects/event.hpp"

#include "vcl-icd/api/entry.hpp"

namespace vcl::icd {
namespace {

cl_event create_user_event(cl_context context) {
  return Event::create(Context::from(context)).handle();
}

void set_user_event_status(cl_event handle, cl_int status) {
  const Event& event = Event::from(handle);
  require(event.type == CL_COMMAND_USER, CL_INVALID_EVENT);
  require(status <= CL_COMPLETE, CL_INVALID_VALUE);
  require(event.command->pending(), CL_INVALID_OPERATION);
  CommandRef(event.command)->set_user_status(status);
}

void wait_for_events(cl_uint count, const cl_event* handles) {
  const auto list = required_list(count, handles);
  for (cl_event handle : list) {
    require(Event::from(handle).context == Event::from(list.front()).context, CL_INVALID_CONTEXT);
  }
  const auto all = std::make_shared<Step>(SiteId::client);
  for (cl_event handle : list) {
    const CommandRef& command = Event::from(handle).command;
    if (command->shown_status() != CL_COMPLETE) all->wait_for(command, true);
  }
  all->seal();
  all->want();
  for (cl_event handle : list) {
    const Event& event = Event::from(handle);
    if (event.queue && !event.command->returned_early) event.queue->note_wait_for(*event.command);
  }
  all->await();
  require(!all->failed(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

/// A program that asks will ask again, so from now on the node tells without delay.
cl_int execution_status(const Event& event) {
  Command& command = *event.command;
  if (command.shown_status() <= CL_COMPLETE) return command.shown_status();
  command.watch();
  return command.held() && event.queue ? CL_QUEUED : command.status;
}

Info get_event_info(cl_event handle, cl_event_info name) {
  const Event& event = Event::from(handle);
  switch (name) {
    case CL_EVENT_COMMAND_QUEUE:
      return event.queue ? event.queue->handle() : nullptr;
    case CL_EVENT_CONTEXT:
      return event.context->handle();
    case CL_EVENT_COMMAND_TYPE:
      return event.type;
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
      return execution_status(event);
    case CL_EVENT_REFERENCE_COUNT:
      return event.references();
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

Info get_event_profiling_info(cl_event handle, cl_profiling_info name) {
  const CommandRef held = Event::from(handle).command;
  Command& command = *held;
  if (command.queued_time != 0) command.returned_early ? command.await() : command.watch();
  require(command.queued_time != 0 && command.status == CL_COMPLETE,
          CL_PROFILING_INFO_NOT_AVAILABLE);
  switch (name) {
    case CL_PROFILING_COMMAND_QUEUED:
      return command.queued_time;
    case CL_PROFILING_COMMAND_SUBMIT:
      return command.submit_time;
    case CL_PROFILING_COMMAND_START:
      return command.start_time;
    case CL_PROFILING_COMMAND_END:
    case CL_PROFILING_COMMAND_COMPLETE:
      return command.end_time;
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

void set_event_callback(cl_event handle, cl_int stage,
                        void(CL_CALLBACK* callback)(cl_event, cl_int, void*), void* user_data) {
  Event& event = Event::from(handle);
  require(callback != nullptr && stage >= CL_COMPLETE && stage <= CL_SUBMITTED, CL_INVALID_VALUE);
  const Job call = [=, kept = event.share()] {
    const cl_int status = kept->command->failed() ? kept->command->status : stage;
    call_back_with(kept, [=] { callback(handle, status, user_data); });
  };
  // Nodes do not tell when a command starts, so CL_RUNNING is reported at its end.
  const bool reached = event.command->shown_status() <= CL_COMPLETE ||
                       (stage == CL_SUBMITTED && !event.command->held());
  if (!reached) return event.command->when_ended(call, stage);
  runtime().calling_back_here();
  call();
}

}  // namespace

void add_event_calls(cl_icd_dispatch& table) {
  table.clCreateUserEvent = entry<create_user_event>;
  table.clSetUserEventStatus = entry<set_user_event_status>;
  table.clRetainEvent = entry<retain<Event>>;
  table.clReleaseEvent = entry<release<Event>>;
  table.clWaitForEvents = entry<wait_for_events>;
  table.clGetEventInfo = entry<get_event_info>;
  table.clGetEventProfilingInfo = entry<get_event_profiling_info>;
  table.clSetEventCallback = entry<set_event_callback>;
}

}  // namespace vcl::icd
