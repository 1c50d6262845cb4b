// cl_khr_command_buffer, revision 0.9.8. Commands run in the order of recording, which satisfies
// any synchronization points and barriers, since those name only earlier commands.
#include "vcl-icd/api/pointers.hpp"
#include "vcl-icd/objects/khr_command_buffer.hpp"
#include "vcl-icd/objects/recorder.hpp"

namespace vcl::icd {
namespace {

class CommandBuffer final
    : public ApiObject<CommandBuffer, cl_command_buffer_khr, CL_INVALID_COMMAND_BUFFER_KHR>,
      public Recorder {
 public:
  CommandBuffer(Queue& queue, std::vector<cl_properties> given)
      : Recorder(queue), properties(std::move(given)) {}

  /// The commands run on a node, so the program's own memory is given a buffer that shares it.
  Portion portion_at(const void* pointer, std::size_t size) {
    Context& context = queue().context();
    const Box all = Box::linear(0, size);
    if (Portion found = pointee_of(context, pointer, all).portion; found.memory) {
      require_addressable(queue(), *found.memory);
      return found;
    }
    const auto start = reinterpret_cast<std::uintptr_t>(pointer);
    const Range wanted{start, start + size};
    for (const auto& [addresses, memory] : host_buffers_) {
      if (addresses.contains(wanted)) return {memory, all.moved(start - addresses.begin)};
      if (!addresses.overlaps(wanted)) continue;
      throw ClError(CL_OUT_OF_RESOURCES, "a command buffer's runs of host memory partly overlap");
    }
    auto memory = std::make_shared<Memory>(context, std::bit_cast<std::byte*>(start), size);
    return {host_buffers_.emplace_back(wanted, std::move(memory)).second, all};
  }

  const std::vector<cl_properties> properties;
  bool finalized = false;
  cl_sync_point_khr last_point = 0;

 private:
  std::vector<std::pair<Range, std::shared_ptr<Memory>>> host_buffers_;
};

cl_command_buffer_khr create_command_buffer(cl_uint count, const cl_command_queue* queues,
                                            const cl_properties* list) {
  require(count == 1 && queues != nullptr, CL_INVALID_VALUE);
  Queue& queue = Queue::from(queues[0]);
  cl_properties flags = 0;
  auto given = read_properties(list, CL_INVALID_VALUE, [&](auto name, auto value) {
    constexpr cl_properties flags_of_other_extensions = 0b111;
    require(name == CL_COMMAND_BUFFER_FLAGS_KHR && (value & ~flags_of_other_extensions) == 0,
            CL_INVALID_VALUE);
    flags = value;
  });
  // Any of them may be enqueued while it is pending. SYCL's graphs ask for that by name.
  require((flags & ~cl_properties{CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR}) == 0,
          CL_INVALID_PROPERTY);
  return CommandBuffer::create(queue, std::move(given)).handle();
}

void finalize_command_buffer(cl_command_buffer_khr handle) {
  require(!std::exchange(CommandBuffer::from(handle).finalized, true), CL_INVALID_OPERATION);
}

void enqueue_command_buffer(cl_uint queue_count, cl_command_queue* queues,
                            cl_command_buffer_khr handle, cl_uint count, const cl_event* wait_list,
                            cl_event* event) {
  const CommandBuffer& buffer = CommandBuffer::from(handle);
  require(buffer.finalized, CL_INVALID_OPERATION);
  require(optional_list(queue_count, queues).size() <= 1, CL_INVALID_VALUE);
  Queue& queue = queue_count == 1 ? Queue::from(queues[0]) : buffer.queue();
  enqueue(queue, CL_COMMAND_COMMAND_BUFFER_KHR, {count, wait_list, event},
          SequenceRequest{buffer.recording_for(queue)});
}

Info get_command_buffer_info(cl_command_buffer_khr handle, cl_command_buffer_info_khr name) {
  const CommandBuffer& buffer = CommandBuffer::from(handle);
  switch (name) {
    case CL_COMMAND_BUFFER_NUM_QUEUES_KHR:
      return cl_uint{1};
    case CL_COMMAND_BUFFER_QUEUES_KHR:
      return buffer.queue().handle();
    case CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR:
      return buffer.references();
    case CL_COMMAND_BUFFER_STATE_KHR:
      return buffer.finalized ? cl_uint{CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR}
                              : cl_uint{CL_COMMAND_BUFFER_STATE_RECORDING_KHR};
    case CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR:
      return buffer.properties;
    case CL_COMMAND_BUFFER_CONTEXT_KHR:
      return buffer.queue().context().handle();
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

struct Barrier {};

Barrier request_barrier(const Queue& /*queue*/) { return {}; }

struct Memcpy {
  void* to;
  const void* from;
  std::size_t size;
};

Memcpy request_memcpy(const Queue& queue, void* to, const void* from, std::size_t size) {
  require_pointers(queue);
  check_memcpy(to, from, size);
  return {to, from, size};
}

void record(CommandBuffer& buffer, const auto& request) { buffer.recording().add(request); }
void record(CommandBuffer& /*buffer*/, Barrier /*barrier*/) {}

void record(CommandBuffer& buffer, Memcpy copy) {
  if (copy.size == 0) return;
  const Portion from = buffer.portion_at(copy.from, copy.size);
  record(buffer, CopyRequest{from, buffer.portion_at(copy.to, copy.size)});
}

template <auto Check, class Signature = decltype(Check)>
struct Recorded;

template <auto Check, class Checked, class... Arguments>
struct Recorded<Check, Checked (*)(const Queue&, Arguments...)> {
  static void call(cl_command_buffer_khr handle, cl_command_queue queue,
                   const cl_properties* properties, Arguments... arguments, cl_uint count,
                   const cl_sync_point_khr* wait_list, cl_sync_point_khr* point,
                   cl_mutable_command_khr* mutable_handle) {
    CommandBuffer& buffer = CommandBuffer::from(handle);
    require(queue == nullptr, CL_INVALID_COMMAND_QUEUE);
    require(!buffer.finalized, CL_INVALID_OPERATION);
    require((properties == nullptr || properties[0] == 0) && mutable_handle == nullptr,
            CL_INVALID_VALUE);
    for (const cl_sync_point_khr earlier :
         optional_list(count, wait_list, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)) {
      require(earlier > 0 && earlier <= buffer.last_point, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
    }
    require(buffer.last_point < CL_UINT_MAX, CL_OUT_OF_RESOURCES);

    record(buffer, Check(buffer.queue(), arguments...));
    ++buffer.last_point;
    if (point != nullptr) *point = buffer.last_point;
  }
};

/// The clCommand entry point for a function that checks its own arguments.
template <auto Check>
constexpr auto record_entry = entry<&Recorded<Check>::call>;

}  // namespace

void add_command_buffer_calls(Extensions& calls) {
  calls.add("clCreateCommandBufferKHR", entry<create_command_buffer>);
  calls.add("clRetainCommandBufferKHR", entry<retain<CommandBuffer>>);
  calls.add("clReleaseCommandBufferKHR", entry<release<CommandBuffer>>);
  calls.add("clFinalizeCommandBufferKHR", entry<finalize_command_buffer>);
  calls.add("clEnqueueCommandBufferKHR", entry<enqueue_command_buffer>);
  calls.add("clGetCommandBufferInfoKHR", entry<get_command_buffer_info>);
  calls.add("clCommandBarrierWithWaitListKHR", record_entry<request_barrier>);
  calls.add("clCommandNDRangeKernelKHR", record_entry<request_launch>);
  calls.add("clCommandCopyBufferKHR", record_entry<request_copy_buffer>);
  calls.add("clCommandCopyBufferRectKHR", record_entry<request_copy_buffer_rect>);
  calls.add("clCommandCopyBufferToImageKHR", record_entry<request_copy_buffer_to_image>);
  calls.add("clCommandCopyImageKHR", record_entry<request_copy_image>);
  calls.add("clCommandCopyImageToBufferKHR", record_entry<request_copy_image_to_buffer>);
  calls.add("clCommandFillBufferKHR", record_entry<request_fill_buffer>);
  calls.add("clCommandFillImageKHR", record_entry<request_fill_image>);
  calls.add("clCommandSVMMemcpyKHR", record_entry<request_memcpy>);
  calls.add("clCommandSVMMemFillKHR", record_entry<request_pointer_fill>);
}

}  // namespace vcl::icd
