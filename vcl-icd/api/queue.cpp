#include "vcl-icd/api/enqueue.hpp"

namespace vcl::icd {
namespace {

constexpr cl_command_queue_properties host_queue_bits =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

cl_command_queue create_queue(cl_context handle, cl_device_id device,
                              cl_command_queue_properties bits) {
  Context& context = Context::from(handle);
  Device& member = context.device(device);
  require((bits & ~host_queue_bits) == 0, CL_INVALID_VALUE);
  return Queue::create(context, member, bits, std::vector<cl_queue_properties>()).handle();
}

cl_command_queue create_queue_with_properties(cl_context handle, cl_device_id device,
                                              const cl_queue_properties* list) {
  Context& context = Context::from(handle);
  Device& member = context.device(device);
  cl_command_queue_properties bits = 0;
  bool sized = false;
  auto given = read_properties(list, CL_INVALID_VALUE, [&](auto name, auto value) {
    require(name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_SIZE, CL_INVALID_VALUE);
    if (name == CL_QUEUE_PROPERTIES) bits = value;
    sized = sized || name == CL_QUEUE_SIZE;
  });
  constexpr cl_command_queue_properties on_device =
      CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  constexpr cl_command_queue_properties known =
      host_queue_bits | on_device | CL_QUEUE_ON_DEVICE_DEFAULT;
  require((bits & ~known) != 0 || (bits & on_device) != on_device, CL_INVALID_QUEUE_PROPERTIES);
  require((bits & ~host_queue_bits) == 0 && !sized, CL_INVALID_VALUE);
  return Queue::create(context, member, bits, std::move(given)).handle();
}

void set_queue_property(cl_command_queue handle, cl_command_queue_properties bits, cl_bool enable,
                        cl_command_queue_properties* before) {
  const auto queue = Queue::from(handle).share();
  require((bits & ~host_queue_bits) == 0, CL_INVALID_VALUE);
  if (before != nullptr) *before = queue->properties();
  queue->set_properties(enable != CL_FALSE ? queue->properties() | bits
                                           : queue->properties() & ~bits);
}

Info get_queue_info(cl_command_queue handle, cl_command_queue_info name) {
  const Queue& queue = Queue::from(handle);
  switch (name) {
    case CL_QUEUE_CONTEXT:
      return queue.context().handle();
    case CL_QUEUE_DEVICE:
      return queue.device().handle();
    case CL_QUEUE_REFERENCE_COUNT:
      return queue.references();
    case CL_QUEUE_PROPERTIES:
      return queue.properties();
    case CL_QUEUE_PROPERTIES_ARRAY:
      return queue.given_properties();
    case CL_QUEUE_NODE_NAME_VCL:
      return queue.link().node().name;
    case CL_QUEUE_DEVICE_DEFAULT:
      return cl_command_queue{};
    case CL_QUEUE_SIZE:
      throw ClError(CL_INVALID_COMMAND_QUEUE);
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

/// Every link is flushed, since any may hold a prerequisite.
void flush(cl_command_queue queue) {
  Queue::from(queue);
  runtime().flush_as_asked();
}

void finish(cl_command_queue handle) {
  const auto queue = Queue::from(handle).share();
  queue->finish();
  const cl_int failure = queue->take_failure();
  require(failure == CL_SUCCESS, failure == prerequisite_failed ? CL_OUT_OF_RESOURCES : failure);
}

void enqueue_marker_with_wait_list(cl_command_queue queue, cl_uint count, const cl_event* wait_list,
                                   cl_event* event) {
  enqueue(Queue::from(queue), CL_COMMAND_MARKER, {count, wait_list, event}, {}, Blocking::no,
          {.after_all = count == 0});
}

void enqueue_barrier_with_wait_list(cl_command_queue queue, cl_uint count,
                                    const cl_event* wait_list, cl_event* event) {
  enqueue(Queue::from(queue), CL_COMMAND_BARRIER, {count, wait_list, event}, {}, Blocking::no,
          {.after_all = count == 0, .before_all = true});
}

void enqueue_marker(cl_command_queue queue, cl_event* event) {
  Queue::from(queue);
  require(event != nullptr, CL_INVALID_VALUE);
  enqueue_marker_with_wait_list(queue, 0, nullptr, event);
}

void enqueue_barrier(cl_command_queue queue) {
  enqueue_barrier_with_wait_list(queue, 0, nullptr, nullptr);
}

void enqueue_wait_for_events(cl_command_queue queue, cl_uint count, const cl_event* events) {
  Queue::from(queue);
  for (cl_event event : required_list(count, events)) Event::from(event);
  enqueue_barrier_with_wait_list(queue, count, events, nullptr);
}

}  // namespace

void add_queue_calls(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = entry<create_queue>;
  table.clCreateCommandQueueWithProperties = entry<create_queue_with_properties>;
  table.clRetainCommandQueue = entry<retain<Queue>>;
  table.clReleaseCommandQueue = entry<release<Queue>>;
  table.clSetCommandQueueProperty = entry<set_queue_property>;
  table.clGetCommandQueueInfo = entry<get_queue_info>;
  table.clFlush = entry<flush>;
  table.clFinish = entry<finish>;
  table.clEnqueueMarkerWithWaitList = entry<enqueue_marker_with_wait_list>;
  table.clEnqueueBarrierWithWaitList = entry<enqueue_barrier_with_wait_list>;
  table.clEnqueueMarker = entry<enqueue_marker>;
  table.clEnqueueBarrier = entry<enqueue_barrier>;
  table.clEnqueueWaitForEvents = entry<enqueue_wait_for_events>;
}

}  // namespace vcl::icd
