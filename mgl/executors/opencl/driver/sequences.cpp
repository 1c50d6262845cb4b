#include "mgl/executors/opencl/driver/sequences.hpp"

#include <memory>
#include <utility>

#include "mgl/core/loop.hpp"

namespace MGL::detail {
namespace {

static_assert(COMPARE_EQUAL == CL_COMPARE_EQUAL_VCL &&
              COMPARE_NOT_EQUAL == CL_COMPARE_NOT_EQUAL_VCL &&
              COMPARE_LESS == CL_COMPARE_LESS_VCL &&
              COMPARE_LESS_EQUAL == CL_COMPARE_LESS_EQUAL_VCL &&
              COMPARE_GREATER == CL_COMPARE_GREATER_VCL &&
              COMPARE_GREATER_EQUAL == CL_COMPARE_GREATER_EQUAL_VCL);

cl_number_type_vcl number_type_of(Type type) {
  const bool wide = type.size == sizeof(cl_long);
  if (type.kind == Type::Kind::floating) return wide ? CL_NUMBER_DOUBLE_VCL : CL_NUMBER_FLOAT_VCL;
  if (type.kind == Type::Kind::signed_integer) return wide ? CL_NUMBER_LONG_VCL : CL_NUMBER_INT_VCL;
  return wide ? CL_NUMBER_ULONG_VCL : CL_NUMBER_UINT_VCL;
}

void check_recording(cl_int status) { cl::check(status, "making a sequence of kernels"); }

}  // namespace

std::optional<Sequences> Sequences::of(const Platform& platform, cl_context context) {
  if (!platform.has_extension("cl_vcl_sequence")) return std::nullopt;
  Sequences made;
  made.context_ = context;
  platform.find("clCreateSequenceVCL", made.create_);
  platform.find("clReleaseSequenceVCL", made.release_);
  platform.find("clSequenceKernelVCL", made.kernel_);
  platform.find("clSequenceCopyBufferVCL", made.copy_);
  platform.find("clSequenceSendVCL", made.send_);
  platform.find("clSequenceReceiveVCL", made.receive_);
  platform.find("clEnqueueSequencesVCL", made.enqueue_group_);
  platform.find("clSequenceBeginLoopVCL", made.begin_loop_);
  platform.find("clSequenceEndLoopVCL", made.end_loop_);
  platform.find("clSequenceSwapVCL", made.swap_);
  platform.find("clSequenceExitIfVCL", made.exit_if_);
  platform.find("clEnqueueSequenceVCL", made.enqueue_);
  return made;
}

bool Sequences::can_hold(const Script& script) {
  std::size_t count = 3 + (2 * script.swaps.size());
  for (const auto& [edges, copies, interiors] : script.phases)
    count += edges.size() + (2 * copies.size()) + interiors.size();
  return count <= CL_SEQUENCE_MAX_INSTRUCTIONS_VCL;
}

/// Writes each member's sequence.
class Sequences::Recorder {
 public:
  Recorder(const Sequences& calls, const Commands& commands, Launcher& launcher, const Work& work,
           std::span<const Target> targets)
      : calls_(calls), commands_(commands), launcher_(launcher), work_(work), targets_(targets) {
    for (const Target& target : targets) {
      cl_int status = CL_SUCCESS;
      owners_.emplace_back(calls.create_(target.queue, &status), calls.release_);
      check_recording(status);
      sequences.push_back(owners_.back().get());
    }
  }

  /// `count` gets the number of iterations, unless it is null.
  void record(const Script& script, cl_mem count) {
    for (cl_sequence_vcl sequence : sequences) {
      if (work_.loop) check_recording(calls_.begin_loop_(sequence, work_.loop->iterations));
    }
    for (const auto& [edges, copies, interiors] : script.phases) {
      for (const Script::Run& run : edges) add_launch(run);
      for (const auto& [from, to] : copies) add_message(calls_.send_, from, to.member);
      for (const Script::Run& run : interiors) add_launch(run);
      for (const auto& [from, to] : copies) add_message(calls_.receive_, to, from.member);
    }
    for (const auto& [member, first, second] : script.swaps) {
      check_recording(
          calls_.swap_(sequences[member], commands_.memory(first), commands_.memory(second)));
    }
    for (const auto& [member, allocation, box] : script.exits) {
      const Loop::Exit& exit = *work_.loop->exit;
      check_recording(calls_.exit_if_(sequences[member], commands_.memory(allocation), box.offset,
                                      number_type_of(exit.value.type), exit.comparison,
                                      exit.value.bytes.data()));
    }
    for (cl_sequence_vcl sequence : sequences) {
      if (work_.loop) check_recording(calls_.end_loop_(sequence, std::exchange(count, nullptr), 0));
    }
    for (const auto& [member, first, second] : script.swaps) {
      check_recording(calls_.copy_(sequences[member], commands_.memory(first),
                                   commands_.memory(second), 0, 0, commands_.size_of(first)));
    }
  }

  std::vector<cl_sequence_vcl> sequences;

 private:
  void add_launch(const Script::Run& run) {
    const Stage& stage = work_.stages[run.launch.stage];
    const auto call =
        launcher_.prepare({stage, run.launch, 0, run.items, true}, targets_[run.member].device);
    if (!call) return;
    std::vector<cl_arg_step_vcl> increments;
    for (cl_uint index = 0; work_.loop && index < stage.operands.size(); ++index) {
      const auto* value = std::get_if<ValueArgument>(&stage.operands[index]);
      if (value == nullptr || !value->stepped) continue;
      increments.push_back(
          {index, 0, number_type_of(value->type), &value->bytes[value->type.size]});
    }
    cl::check(
        calls_.kernel_(sequences[run.member], call->kernel, call->dimensions, call->offset(),
                       call->global.data(), call->local(), static_cast<cl_uint>(increments.size()),
                       increments.empty() ? nullptr : increments.data()),
        "launching the kernel");
  }

  void add_message(clSequenceSendVCL_fn add, const Script::Bytes& bytes, std::size_t peer) {
    const Box box = bytes.box.flattened();
    const cl_box_vcl shape{box.offset, box.width,     box.rows,
                           box.slices, box.row_pitch, box.slice_pitch};
    check_recording(add(sequences[bytes.member], static_cast<cl_uint>(peer),
                        commands_.memory(bytes.allocation), &shape));
  }

  const Sequences& calls_;
  const Commands& commands_;
  Launcher& launcher_;
  const Work& work_;
  std::span<const Target> targets_;
  std::vector<std::unique_ptr<_cl_sequence_vcl, clReleaseSequenceVCL_fn>> owners_;
};

Sequences::Enqueued Sequences::enqueue(const Commands& commands, Launcher& launcher,
                                       const Script& script, Job& job,
                                       std::span<const Target> targets) const {
  const Loop* loop = job.work.loop.get();
  if (loop != nullptr) job.iterations = loop->iterations;
  cl::Memory count;
  if (!script.exits.empty()) {
    cl_int status = CL_SUCCESS;
    count.reset(
        clCreateBuffer(context_, CL_MEM_READ_WRITE, sizeof(job.iterations), nullptr, &status));
    check_recording(status);
  }
  Recorder recorder(*this, commands, launcher, job.work, targets);
  recorder.record(script, count.get());

  const char* const name = "enqueueing a sequence of kernels";
  Enqueued enqueued;
  if (loop == nullptr || !loop->is_linked) {
    enqueued.sequences.push_back(
        submit(targets.front(), name, enqueue_, recorder.sequences.front()));
  } else {
    std::vector<cl_command_queue> queues;
    std::vector<cl_uint> counts;
    std::vector<const cl_event*> lists;
    for (const Target& target : targets) {
      queues.push_back(target.queue);
      counts.push_back(static_cast<cl_uint>(target.after.size()));
      lists.push_back(target.after.empty() ? nullptr : target.after.data());
    }
    std::vector<cl_event> events(targets.size());
    cl::check(enqueue_group_(static_cast<cl_uint>(queues.size()), queues.data(),
                             recorder.sequences.data(), counts.data(), lists.data(), events.data()),
              name);
    for (cl_event event : events) enqueued.sequences.emplace_back(event);
  }
  if (count) {
    cl_event run = enqueued.sequences.front().get();
    enqueued.count = submit({targets.front().queue, targets.front().device, {&run, 1}},
                            "reading a buffer", clEnqueueReadBuffer, count.get(), CL_FALSE, 0U,
                            sizeof(job.iterations), static_cast<void*>(&job.iterations));
  }
  return enqueued;
}

}  // namespace MGL::detail
