// cl_vcl_sequence.
#include <CL/cl_vcl.h>

#include "vcl-icd/api/requests.hpp"
#include "vcl-icd/objects/recorder.hpp"
#include "vcl-icd/objects/sequence_group.hpp"

namespace vcl::icd {
namespace {

static_assert(CL_SEQUENCE_MAX_INSTRUCTIONS_VCL == Sequence::max_instructions &&
              CL_SEQUENCE_MAX_DEPTH_VCL == Sequence::max_depth &&
              CL_SEQUENCE_MAX_GROUP_VCL == Membership::max_members);

class SequenceObject final
    : public ApiObject<SequenceObject, cl_sequence_vcl, CL_INVALID_SEQUENCE_VCL>,
      public Recorder {
 public:
  explicit SequenceObject(Queue& queue) : Recorder(queue) {}
};

Number given_number(cl_number_type_vcl type, const void* value) {
  constexpr std::array<Number, 6> kinds{cl_int{},   cl_uint{},  cl_long{},
                                        cl_ulong{}, cl_float{}, cl_double{}};
  require(type < kinds.size() && value != nullptr, CL_INVALID_VALUE);
  return read_number(kinds[type], value);
}

cl_sequence_vcl create_sequence(cl_command_queue queue) {
  return SequenceObject::create(Queue::from(queue)).handle();
}

void sequence_kernel(cl_sequence_vcl handle, cl_kernel kernel, cl_uint dimensions,
                     const size_t* offset, const size_t* global, const size_t* local, cl_uint count,
                     const cl_arg_step_vcl* given) {
  Recorder& sequence = SequenceObject::from(handle);
  const LaunchRequest request =
      request_launch(sequence.queue(), kernel, dimensions, offset, global, local);
  std::vector<instruction::Increment> steps;
  for (const cl_arg_step_vcl& step : optional_list(count, given)) {
    steps.push_back({step.arg_index, step.loop, given_number(step.type, step.amount)});
  }
  sequence.recording().add(request, std::move(steps));
}

void sequence_copy(cl_sequence_vcl handle, cl_mem source, cl_mem target, size_t source_offset,
                   size_t target_offset, size_t size) {
  Recorder& sequence = SequenceObject::from(handle);
  sequence.recording().add(
      request_copy_buffer(sequence.queue(), source, target, source_offset, target_offset, size));
}

void sequence_fill(cl_sequence_vcl handle, cl_mem buffer, const void* pattern, size_t pattern_size,
                   size_t offset, size_t size) {
  Recorder& sequence = SequenceObject::from(handle);
  sequence.recording().add(
      request_fill_buffer(sequence.queue(), buffer, pattern, pattern_size, offset, size));
}

void sequence_begin_loop(cl_sequence_vcl handle, cl_ulong turns) {
  SequenceObject::from(handle).recording().begin_loop(turns);
}

void sequence_end_loop(cl_sequence_vcl handle, cl_mem buffer, size_t offset) {
  Recorder& sequence = SequenceObject::from(handle);
  std::optional<Portion> count;
  if (buffer != nullptr) count = buffer_range(sequence.queue(), buffer, offset, sizeof(cl_ulong));
  require(!count || offset % sizeof(cl_ulong) == 0, CL_INVALID_VALUE);
  sequence.recording().end_loop(count);
}

void sequence_swap(cl_sequence_vcl handle, cl_mem first, cl_mem second) {
  Recorder& sequence = SequenceObject::from(handle);
  const auto a = buffer_for(sequence.queue(), first);
  const auto b = buffer_for(sequence.queue(), second);
  const bool apart = &a->store() != &b->store() || a->whole().end() <= b->offset() ||
                     b->whole().end() <= a->offset();
  require(a->size() == b->size() && apart, CL_INVALID_VALUE);
  sequence.recording().swap(a, b);
}

void sequence_exit_if(cl_sequence_vcl handle, cl_mem buffer, size_t offset, cl_number_type_vcl type,
                      cl_comparison_vcl comparison, const void* value) {
  Recorder& sequence = SequenceObject::from(handle);
  const Number number = given_number(type, value);
  require(comparison <= raw(Comparison::greater_equal), CL_INVALID_VALUE);
  sequence.recording().exit_if(buffer_range(sequence.queue(), buffer, offset, size_of(number)),
                               static_cast<Comparison>(comparison), number);
}

template <auto add>
void sequence_message(cl_sequence_vcl handle, cl_uint peer, cl_mem memory,
                      const cl_box_vcl* given) {
  Recorder& sequence = SequenceObject::from(handle);
  const auto buffer = buffer_for(sequence.queue(), memory);
  require(given != nullptr && peer < Membership::max_members, CL_INVALID_VALUE);
  const Box box{given->offset, given->width,     given->rows,
                given->slices, given->row_pitch, given->slice_pitch};
  require(box.fits(buffer->size()), CL_INVALID_VALUE);
  (sequence.recording().*add)(peer, {buffer, box.flattened().moved(buffer->offset())});
}

SequenceRequest request_sequence(const Queue& queue, cl_sequence_vcl handle) {
  auto recording = SequenceObject::from(handle).recording_for(queue);
  if (!recording->peers().empty()) {
    throw ClError(CL_INVALID_OPERATION, "a sequence with messages needs clEnqueueSequencesVCL");
  }
  return {std::move(recording)};
}

void enqueue_sequences(cl_uint count, const cl_command_queue* queues,
                       const cl_sequence_vcl* sequences, const cl_uint* wait_counts,
                       const cl_event* const* wait_lists, cl_event* events) {
  require(
      count > 0 && count <= Membership::max_members && queues != nullptr && sequences != nullptr,
      CL_INVALID_VALUE);
  std::vector<SequenceGroup::Member> members;
  for (cl_uint i = 0; i < count; ++i) {
    Queue& queue = Queue::from(queues[i]);
    members.push_back({&queue, SequenceObject::from(sequences[i]).recording_for(queue)});
  }
  const auto group = std::make_shared<SequenceGroup>(members);
  std::vector<Enqueuing> entries;
  entries.reserve(count);
  for (cl_uint i = 0; i < count; ++i) {
    entries.push_back({*members[i].queue,
                       {wait_counts != nullptr ? wait_counts[i] : 0,
                        wait_lists != nullptr ? wait_lists[i] : nullptr,
                        events != nullptr ? &events[i] : nullptr},
                       SequenceRequest{members[i].recording, group, i}});
  }
  enqueue_together(CL_COMMAND_SEQUENCE_VCL, std::move(entries));
}

}  // namespace

void add_sequence_calls(Extensions& calls) {
  calls.add<clCreateSequenceVCL_fn>("clCreateSequenceVCL", entry<create_sequence>);
  calls.add<clRetainSequenceVCL_fn>("clRetainSequenceVCL", entry<retain<SequenceObject>>);
  calls.add<clReleaseSequenceVCL_fn>("clReleaseSequenceVCL", entry<release<SequenceObject>>);
  calls.add<clSequenceKernelVCL_fn>("clSequenceKernelVCL", entry<sequence_kernel>);
  calls.add<clSequenceCopyBufferVCL_fn>("clSequenceCopyBufferVCL", entry<sequence_copy>);
  calls.add<clSequenceFillBufferVCL_fn>("clSequenceFillBufferVCL", entry<sequence_fill>);
  calls.add<clSequenceBeginLoopVCL_fn>("clSequenceBeginLoopVCL", entry<sequence_begin_loop>);
  calls.add<clSequenceEndLoopVCL_fn>("clSequenceEndLoopVCL", entry<sequence_end_loop>);
  calls.add<clSequenceSwapVCL_fn>("clSequenceSwapVCL", entry<sequence_swap>);
  calls.add<clSequenceExitIfVCL_fn>("clSequenceExitIfVCL", entry<sequence_exit_if>);
  calls.add<clSequenceSendVCL_fn>("clSequenceSendVCL", entry<sequence_message<&Recording::send>>);
  calls.add<clSequenceReceiveVCL_fn>("clSequenceReceiveVCL",
                                     entry<sequence_message<&Recording::receive>>);
  calls.add<clEnqueueSequencesVCL_fn>("clEnqueueSequencesVCL", entry<enqueue_sequences>);
  calls.add<clEnqueueSequenceVCL_fn>("clEnqueueSequenceVCL",
                                     enqueue_entry<request_sequence, CL_COMMAND_SEQUENCE_VCL>);
}

}  // namespace vcl::icd
