// cl_vcl_sequence.
#include <CL/cl_vcl.h>

#include "vcl-icd/api/requests.hpp"
#include "vcl-icd/objects/recorder.hpp"

namespace vcl::icd {
namespace {

static_assert(CL_SEQUENCE_MAX_INSTRUCTIONS_VCL == Sequence::max_instructions &&
              CL_SEQUENCE_MAX_DEPTH_VCL == Sequence::max_depth);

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

SequenceRequest request_sequence(const Queue& queue, cl_sequence_vcl handle) {
  return {SequenceObject::from(handle).recording_for(queue)};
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
  calls.add<clEnqueueSequenceVCL_fn>("clEnqueueSequenceVCL",
                                     enqueue_entry<request_sequence, CL_COMMAND_SEQUENCE_VCL>);
}

}  // namespace vcl::icd
