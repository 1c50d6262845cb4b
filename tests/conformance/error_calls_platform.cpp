#include "tests/conformance/error_calls.hpp"

namespace vcl::test {

ErrorCalls::ErrorCalls(bool isolate)
    : ledger_{event_, failed_event_, foreign_event_, buffer_, isolate} {
  ok(clSetUserEventStatus(event_, CL_COMPLETE));
  ok(clSetUserEventStatus(foreign_event_, CL_COMPLETE));
  ok(clSetUserEventStatus(failed_event_, -1));
}

void ErrorCalls::call_devices_and_contexts() {
  void* out = host_.data();
  call(ENTRY(clGetPlatformIDs), {{"room", 1}, {"list", out}, {"count", nullptr}})
      .gives(CL_INVALID_VALUE, {{"room", 0}})
      .gives(CL_INVALID_VALUE, {{"list", nullptr}});
  call(ENTRY(clGetPlatformInfo), {{"platform", platform()}, {"name", CL_PLATFORM_NAME}});
  call(ENTRY(clUnloadPlatformCompiler), {{"platform", platform()}});
  call(ENTRY(clGetDeviceIDs), {{"platform", platform()},
                               {"type", CL_DEVICE_TYPE_DEFAULT},
                               {"room", 1},
                               {"list", out},
                               {"count", nullptr}})
      .gives(CL_INVALID_DEVICE_TYPE, {{"type", 0}})
      .gives(CL_INVALID_DEVICE_TYPE, {{"type", 1 << 20}})
      .gives(CL_DEVICE_NOT_FOUND, {{"type", CL_DEVICE_TYPE_GPU}})
      .gives(CL_INVALID_VALUE, {{"room", 0}})
      .gives(CL_INVALID_VALUE, {{"list", nullptr}});
  call(ENTRY(clGetDeviceInfo), {{"device", device_}, {"name", CL_DEVICE_NAME}});
  call_retain_and_release(ENTRY(clRetainDevice), ENTRY(clReleaseDevice), {"device", device_});
  call(ENTRY(clGetHostTimer), {{"device", device_}, {"host_time", out}})
      .gives(CL_INVALID_VALUE, {{"host_time", nullptr}});
  call(ENTRY(clGetDeviceAndHostTimer),
       {{"device", device_}, {"device_time", out}, {"host_time", out}})
      .gives(CL_INVALID_VALUE, {{"device_time", nullptr}})
      .gives(CL_INVALID_VALUE, {{"host_time", nullptr}});

  using Partition = std::array<cl_device_partition_property, 4>;
  cl_uint count = 0;
  call(ENTRY(clCreateSubDevices), {{"device", device_},
                                   {"how", Partition{CL_DEVICE_PARTITION_EQUALLY, 1}.data()},
                                   {"room", 0},
                                   {"list", nullptr},
                                   {"count", &count}})
      .gives(CL_INVALID_VALUE, {{"how", nullptr}})
      .gives(CL_INVALID_VALUE, {{"how", Partition{0x7777, 1}.data()}})
      .gives(CL_INVALID_VALUE, {{"room", 1}, {"list", out}})
      .gives(CL_INVALID_DEVICE_PARTITION_COUNT,
             {{"how", Partition{CL_DEVICE_PARTITION_BY_COUNTS, 9999}.data()}});

  using List = std::array<cl_context_properties, 5>;
  const auto ours = reinterpret_cast<cl_context_properties>(platform());
  const List plain{CL_CONTEXT_PLATFORM, ours};
  const auto try_properties = [&](Call& creation) {
    creation
        .gives(CL_INVALID_PLATFORM,
               {{"properties",
                 List{CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(event_.get())}
                     .data()}})
        .gives(CL_INVALID_PROPERTY,
               {{"properties", List{CL_CONTEXT_PLATFORM, ours, 0x7777, 1}.data()}})
        .gives(CL_INVALID_PROPERTY,
               {{"properties", List{CL_CONTEXT_PLATFORM, ours, CL_CONTEXT_PLATFORM, ours}.data()}})
        .gives(CL_INVALID_VALUE, {{"user_data", out}});
  };
  try_properties(call(ENTRY(clCreateContext), {{"properties", plain.data()},
                                               {"count", 1},
                                               {"devices", &device_},
                                               {"callback", nullptr},
                                               {"user_data", nullptr}})
                     .gives(CL_INVALID_VALUE, {{"count", 0}})
                     .gives(CL_INVALID_VALUE, {{"devices", nullptr}})
                     .gives(CL_INVALID_DEVICE, {{"devices", event_.list()}}));
  try_properties(call(ENTRY(clCreateContextFromType), {{"properties", plain.data()},
                                                       {"type", CL_DEVICE_TYPE_CPU},
                                                       {"callback", nullptr},
                                                       {"user_data", nullptr}})
                     .gives(CL_INVALID_DEVICE_TYPE, {{"type", 1 << 20}})
                     .gives(CL_DEVICE_NOT_FOUND, {{"type", CL_DEVICE_TYPE_GPU}}));
  call_retain_and_release(ENTRY(clRetainContext), ENTRY(clReleaseContext), {"context", context_});
  call(ENTRY(clGetContextInfo), {{"context", context_}, {"name", CL_CONTEXT_DEVICES}});
  call(ENTRY(clSetContextDestructorCallback),
       {{"context", context_}, {"callback", +[](cl_context, void*) {}}, {"user_data", nullptr}})
      .gives(CL_INVALID_VALUE, {{"callback", nullptr}});
}

void ErrorCalls::call_queues_and_events() {
  using List = std::array<cl_queue_properties, 3>;
  constexpr cl_queue_properties on_device =
      CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  call(ENTRY(clCreateCommandQueue), {{"context", context_}, {"device", device_}, {"properties", 0}})
      .gives(CL_INVALID_DEVICE, {{"device", other_device_}})
      .gives(CL_INVALID_VALUE, {{"properties", 1 << 20}});
  call(ENTRY(clCreateCommandQueueWithProperties),
       {{"context", context_}, {"device", device_}, {"properties", nullptr}})
      .gives(CL_INVALID_DEVICE, {{"device", other_device_}})
      .gives(CL_INVALID_VALUE, {{"properties", List{0x7777, 1}.data()}})
      .gives(CL_INVALID_QUEUE_PROPERTIES,
             {{"properties", List{CL_QUEUE_PROPERTIES, on_device}.data()}});
  call_retain_and_release(ENTRY(clRetainCommandQueue), ENTRY(clReleaseCommandQueue),
                          {"queue", queue_});
  call(ENTRY(clGetCommandQueueInfo), {{"queue", queue_}, {"name", CL_QUEUE_DEVICE}});

  call(ENTRY(clSetCommandQueueProperty), {{"queue", queue_},
                                          {"properties", CL_QUEUE_PROFILING_ENABLE},
                                          {"on", CL_TRUE},
                                          {"old", nullptr}})
      .gives(CL_INVALID_VALUE, {{"properties", 1 << 20}});

  call(ENTRY(clCreateUserEvent), {{"context", context_}});
  const Event unset = make_user_event(context_);
  Event marker;
  ok(clEnqueueMarker(queue_, marker.out()));
  call(ENTRY(clSetUserEventStatus), {{"event", make_user_event(context_)}, {"status", CL_COMPLETE}})
      .gives(CL_INVALID_EVENT, {{"event", marker}})
      .gives(CL_INVALID_VALUE, {{"event", unset}, {"status", CL_RUNNING}})
      .gives(CL_INVALID_OPERATION, {{"event", event_}});
  call_retain_and_release(ENTRY(clRetainEvent), ENTRY(clReleaseEvent), {"event", event_});
  call(ENTRY(clGetEventInfo), {{"event", event_}, {"name", CL_EVENT_CONTEXT}});
  call(ENTRY(clSetEventCallback), {{"event", event_},
                                   {"status", CL_COMPLETE},
                                   {"callback", +[](cl_event, cl_int, void*) {}},
                                   {"user_data", nullptr}})
      .gives(CL_INVALID_VALUE, {{"callback", nullptr}})
      .gives(CL_INVALID_VALUE, {{"status", CL_QUEUED}});

  const std::array<cl_event, 2> mixed{event_, foreign_event_};
  call(ENTRY(clWaitForEvents), {{"count", 1}, {"events", marker.list()}})
      .gives(CL_INVALID_VALUE, {{"count", 0}})
      .gives(CL_INVALID_VALUE, {{"events", nullptr}})
      .gives(CL_INVALID_EVENT, {{"events", buffer_.list()}})
      .gives(CL_INVALID_CONTEXT, {{"count", 2}, {"events", mixed.data()}})
      .gives(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, {{"events", failed_event_.list()}});

  const Queue unprofiled = make_queue(context_, device_);
  Event untimed;
  ok(clEnqueueMarker(unprofiled, untimed.out()));
  ok(clFinish(unprofiled));
  call(ENTRY(clGetEventProfilingInfo), {{"event", marker}, {"name", CL_PROFILING_COMMAND_END}})
      .gives(CL_PROFILING_INFO_NOT_AVAILABLE, {{"event", untimed}})
      .gives(CL_PROFILING_INFO_NOT_AVAILABLE, {{"event", event_}});

  call(ENTRY(clEnqueueMarkerWithWaitList), {{"queue", queue_}});
  call(ENTRY(clEnqueueBarrierWithWaitList), {{"queue", queue_}});
  call(ENTRY(clEnqueueBarrier), {{"queue", queue_}});
  call(ENTRY(clEnqueueMarker), {{"queue", queue_}, {"event", marker.out()}})
      .gives(CL_INVALID_VALUE, {{"event", nullptr}});
  call(ENTRY(clEnqueueWaitForEvents), {{"queue", queue_}, {"count", 1}, {"events", event_.list()}})
      .gives(CL_INVALID_VALUE, {{"count", 0}})
      .gives(CL_INVALID_VALUE, {{"events", nullptr}})
      .gives(CL_INVALID_CONTEXT, {{"events", foreign_event_.list()}});
  call(ENTRY(clFlush), {{"queue", queue_}});
  call(ENTRY(clFinish), {{"queue", queue_}});
}

void ErrorCalls::call_absent_features() {
  constexpr cl_int absent = CL_INVALID_OPERATION;
  void* some = host_.data();

  call(ENTRY(clSetDefaultDeviceCommandQueue),
       {{"context", context_}, {"device", device_}, {"queue", queue_}}, absent);
  call(
      ENTRY(clCreatePipe),
      {{"context", context_}, {"flags", 0}, {"packet", 4}, {"packets", 4}, {"properties", nullptr}},
      absent);
  call(ENTRY(clGetPipeInfo), {{"pipe", buffer_}, {"name", CL_PIPE_PACKET_SIZE}},
       CL_INVALID_MEM_OBJECT);
  call(ENTRY(clCreateProgramWithIL), {{"context", context_}, {"il", some}, {"size", 20}}, absent);
  call(ENTRY(clSetProgramSpecializationConstant),
       {{"program", program_}, {"id", 1}, {"size", 4}, {"value", some}}, absent);
  call(ENTRY(clSetProgramReleaseCallback),
       {{"program", program_}, {"callback", +[](cl_program, void*) {}}, {"user_data", nullptr}},
       absent);
  call(ENTRY(clGetKernelSubGroupInfo),
       {{"kernel", kernel_},
        {"device", device_},
        {"name", CL_KERNEL_MAX_NUM_SUB_GROUPS},
        {"input_size", 0},
        {"input", nullptr}},
       absent);
  call(ENTRY(clEnqueueNativeKernel),
       {{"queue", queue_},
        {"function", +[](void*) {}},
        {"arguments", nullptr},
        {"size", 0},
        {"count", 0},
        {"buffers", nullptr},
        {"places", nullptr}},
       absent);
}

}  // namespace vcl::test
