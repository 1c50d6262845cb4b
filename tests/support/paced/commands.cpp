// A discrete GPU's queues. PoCL cannot fail an event, so a command that is to fail becomes a marker
// whose status is answered here.
#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#include "tests/support/paced/gpu.hpp"

namespace vcl::paced {
namespace {

using SharedEvent = std::shared_ptr<_cl_event>;

SharedEvent share(cl_event event) {
  pocl().clRetainEvent(event);
  return {event, pocl().clReleaseEvent};
}

struct QueueState {
  cl_event gate = nullptr;  // holds back all that has not been flushed
  bool has_failed = false;
  cl_int unreported = CL_SUCCESS;
  SharedEvent last_copy;  // if the last command was one
};

struct InFlight {
  SharedEvent event;
  cl_command_queue queue;
  bool through_parent;
  bool writes;
};

struct Queues {
  std::recursive_mutex mutex;
  std::map<cl_command_queue, QueueState> states;
  std::map<cl_event, std::pair<SharedEvent, cl_int>> failures;
  std::multimap<cl_mem, InFlight> in_flight;  // by root
  cl_icd_dispatch below{};
};

Queues& queues() {
  static auto* const all = new Queues;
  return *all;
}

cl_int flush(cl_command_queue queue) {
  std::unique_lock lock(queues().mutex);
  cl_event gate = std::exchange(queues().states[queue].gate, nullptr);
  lock.unlock();
  if (gate != nullptr) {
    pocl().clSetUserEventStatus(gate, CL_COMPLETE);
    pocl().clReleaseEvent(gate);
  }
  return pocl().clFlush(queue);
}

void hold_until_flush(cl_command_queue queue, QueueState& state) {
  if (!settings().has(Quirk::needs_flush) || state.gate != nullptr) return;
  auto* context = query<cl_context>(pocl().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  state.gate = pocl().clCreateUserEvent(context, nullptr);
  pocl().clEnqueueBarrierWithWaitList(queue, 1, &state.gate, nullptr);
}

cl_int as_reported(cl_int failure) {
  return settings().has(Quirk::silent_failures) ? CL_SUCCESS : failure;
}

cl_int failure_of(cl_event event) {
  const std::lock_guard lock(queues().mutex);
  const auto found = queues().failures.find(event);
  return found != queues().failures.end() ? found->second.second : CL_SUCCESS;
}

cl_int finish(cl_command_queue queue) {
  flush(queue);
  pocl().clFinish(queue);
  const std::lock_guard lock(queues().mutex);
  return as_reported(std::exchange(queues().states[queue].unreported, CL_SUCCESS));
}

cl_int release_queue(cl_command_queue queue) {
  flush(queue);
  {
    const std::lock_guard lock(queues().mutex);
    queues().states.erase(queue);
  }
  return pocl().clReleaseCommandQueue(queue);
}

cl_int wait_for_events(cl_uint count, const cl_event* events) {
  bool failed = false;
  for (cl_event event : std::span(events, count)) {
    auto* queue = query<cl_command_queue>(pocl().clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
    if (queue != nullptr) flush(queue);
    failed = failed || failure_of(event) != CL_SUCCESS;
  }
  const cl_int status = pocl().clWaitForEvents(count, events);
  return failed ? as_reported(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) : status;
}

cl_int get_status(cl_event event, cl_event_info name, std::size_t room, void* out,
                  std::size_t* size) {
  const cl_int error = queues().below.clGetEventInfo(event, name, room, out, size);
  if (error != CL_SUCCESS || name != CL_EVENT_COMMAND_EXECUTION_STATUS || out == nullptr)
    return error;
  cl_int& status = *static_cast<cl_int*>(out);
  const cl_int failure = failure_of(event);
  if (failure != CL_SUCCESS && settings().is_told("hide-failures")) return CL_OUT_OF_HOST_MEMORY;
  if (status == CL_COMPLETE) status = failure;
  return error;
}

/// Whether one of two queues would use a sub-buffer while the other writes its parent.
bool races(const Command& command) {
  std::erase_if(queues().in_flight, [](const auto& entry) {
    return query<cl_int>(pocl().clGetEventInfo, entry.second.event.get(),
                         CL_EVENT_COMMAND_EXECUTION_STATUS) == CL_COMPLETE;
  });
  return command.waits == 0 && std::ranges::any_of(command.uses, [&](const Use& use) {
           cl_mem root = placement_of(use.object).value_or(Placement{}).root;
           const auto [first, last] = queues().in_flight.equal_range(root);
           return std::any_of(first, last, [&](const auto& entry) {
             const InFlight& other = entry.second;
             return other.queue != command.queue && other.through_parent != (root == use.object) &&
                    (other.through_parent ? other.writes : use.writes);
           });
         });
}

/// Why the command is to fail, if it is.
cl_int fate_of(const Command& command, const QueueState& state) {
  if (state.has_failed && settings().has(Quirk::sticky_errors)) return CL_OUT_OF_RESOURCES;
  for (const Use& use : command.uses) {
    if (!commit(use.object, command.queue)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  if (settings().has(Quirk::sub_buffer_races) && races(command)) {
    std::fprintf(stderr, "paced device: a sub-buffer is used while its parent is written\n");
    return CL_OUT_OF_RESOURCES;
  }
  return settings().take(std::string("fail-") + command.kind) ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

}  // namespace

cl_int submit(const Command& command, const std::function<cl_int(cl_event*)>& enqueue) {
  std::unique_lock lock(queues().mutex);
  QueueState& state = queues().states[command.queue];
  const cl_int fate = fate_of(command, state);
  if (fate == CL_MEM_OBJECT_ALLOCATION_FAILURE && as_reported(fate) == fate) return fate;

  hold_until_flush(command.queue, state);
  cl_event event = nullptr;
  const cl_int error = fate == CL_SUCCESS
                           ? enqueue(&event)
                           : pocl().clEnqueueMarkerWithWaitList(command.queue, command.waits,
                                                                command.wait_list, &event);
  if (error != CL_SUCCESS) return error;
  const SharedEvent before = std::exchange(state.last_copy, nullptr);
  if (command.copy_nanoseconds > 0) {
    event = pace_copy(command.queue, event, command.kind == std::string_view("write"),
                      command.copy_nanoseconds.value_or(0),
                      command.waits == 0 ? before.get() : nullptr);
    state.last_copy = share(event);
  }
  if (fate != CL_SUCCESS) {
    state.has_failed = true;
    state.unreported = fate;
    queues().failures[event] = {share(event), fate};
  }
  for (const Use& use : command.uses) {
    if (!settings().has(Quirk::sub_buffer_races)) break;
    cl_mem root = placement_of(use.object).value_or(Placement{}).root;
    queues().in_flight.emplace(
        root, InFlight{share(event), command.queue, root == use.object, use.writes});
  }
  lock.unlock();

  if (command.blocking) wait_for_events(1, &event);
  if (command.event != nullptr) {
    *command.event = event;
  } else {
    pocl().clReleaseEvent(event);
  }
  return command.blocking ? as_reported(fate) : CL_SUCCESS;
}

void keep_queues(cl_icd_dispatch& table) {
  queues().below = table;
  table.clFlush = flush;
  table.clFinish = finish;
  table.clReleaseCommandQueue = release_queue;
  table.clWaitForEvents = wait_for_events;
  table.clGetEventInfo = get_status;
}

}  // namespace vcl::paced
