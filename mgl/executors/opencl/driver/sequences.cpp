#include "mgl/executors/opencl/driver/sequences.hpp"

#include <memory>
#include <utility>

#include "mgl/core/loop.hpp"

namespace MGL::detail {
namespace {

constexpr std::size_t launches_in_a_batch = 512;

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

AllocationId allocation_at(const std::vector<Launch>& launches, Loop::Place place) {
  return launches[place.stage].allocations[place.use];
}

/// Calls `visit(first, second)` with the allocations of each pair that swaps and has any bytes.
template <class Visit>
void for_each_swap(const Work& work, const std::vector<Launch>& launches, const Visit& visit) {
  if (!work.loop) return;
  for (const auto& [first, second] : work.loop->swaps) {
    if (allocation_at(launches, first) == AllocationId::host) continue;
    visit(allocation_at(launches, first), allocation_at(launches, second));
  }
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
  platform.find("clSequenceBeginLoopVCL", made.begin_loop_);
  platform.find("clSequenceEndLoopVCL", made.end_loop_);
  platform.find("clSequenceSwapVCL", made.swap_);
  platform.find("clSequenceExitIfVCL", made.exit_if_);
  platform.find("clEnqueueSequenceVCL", made.enqueue_);
  return made;
}

bool Sequences::can_hold(const Work& work) {
  const std::size_t for_loop = work.loop ? 3 + (2 * work.loop->swaps.size()) : 0;
  return work.stages.size() + for_loop <= CL_SEQUENCE_MAX_INSTRUCTIONS_VCL;
}

void Sequences::add_launch(cl_sequence_vcl sequence, const Commands& commands, const Launch& launch,
                           const Work& work, DeviceIndex device) const {
  const Stage& stage = work.stages[launch.stage];
  const auto call = commands.prepare(launch, stage, device, 0);
  if (!call) return;
  std::vector<cl_arg_step_vcl> increments;
  for (cl_uint index = 0; work.loop && index < stage.operands.size(); ++index) {
    const auto* value = std::get_if<ValueArgument>(&stage.operands[index]);
    if (value == nullptr || !value->stepped) continue;
    increments.push_back({index, 0, number_type_of(value->type), &value->bytes[value->type.size]});
  }
  cl::check(kernel_(sequence, call->kernel, call->dimensions, call->offset(), call->global.data(),
                    call->local(), static_cast<cl_uint>(increments.size()),
                    increments.empty() ? nullptr : increments.data()),
            "launching the kernel");
}

Sequences::Enqueued Sequences::enqueue(const Commands& commands,
                                       const std::vector<Launch>& launches, Job& job,
                                       const Target& target) const {
  const Work& work = job.work;
  cl_int status = CL_SUCCESS;
  const std::unique_ptr<_cl_sequence_vcl, clReleaseSequenceVCL_fn> owner(
      create_(target.queue, &status), release_);
  check_recording(status);
  cl_sequence_vcl sequence = owner.get();

  if (work.loop) check_recording(begin_loop_(sequence, job.iterations = work.loop->iterations));
  for (const Launch& launch : launches) add_launch(sequence, commands, launch, work, target.device);
  for_each_swap(work, launches, [&](AllocationId first, AllocationId second) {
    check_recording(swap_(sequence, commands.memory(first), commands.memory(second)));
  });
  cl::Memory count;
  if (work.loop && work.loop->exit) {
    const auto& [place, offset, comparison, value] = *work.loop->exit;
    check_recording(exit_if_(sequence, commands.memory(allocation_at(launches, place)), offset,
                             number_type_of(value.type), comparison, value.bytes.data()));
    count.reset(
        clCreateBuffer(context_, CL_MEM_READ_WRITE, sizeof(job.iterations), nullptr, &status));
    check_recording(status);
  }
  if (work.loop) check_recording(end_loop_(sequence, count.get(), 0));
  for_each_swap(work, launches, [&](AllocationId first, AllocationId second) {
    check_recording(copy_(sequence, commands.memory(first), commands.memory(second), 0, 0,
                          commands.size_of(first)));
  });

  Enqueued enqueued{submit(target, "enqueueing a sequence of kernels", enqueue_, sequence)};
  if (count) {
    cl_event run = enqueued.sequence.get();
    enqueued.count = submit({target.queue, target.device, {&run, 1}}, "reading a buffer",
                            clEnqueueReadBuffer, count.get(), CL_FALSE, 0U, sizeof(job.iterations),
                            static_cast<void*>(&job.iterations));
  }
  return enqueued;
}

PlainLoop::PlainLoop(const Commands& commands, std::vector<Launch> launches, Job& job, bool check)
    : commands_(commands), launches_(std::move(launches)), job_(job), check_(check) {}

cl::Event PlainLoop::run_iteration(Target& target) {
  cl::Event last;
  for (const Launch& launch : launches_) {
    const Stage& stage = job_.work.stages[launch.stage];
    last = check_ ? commands_.launch_checked(launch, stage, target, iteration_)
                  : commands_.launch(launch, stage, target, iteration_);
    target.after = {};
    if (!first_ && last && clRetainEvent(last.get()) == CL_SUCCESS) first_.reset(last.get());
  }
  for_each_swap(job_.work, launches_, [&](AllocationId first, AllocationId second) {
    for (Launch& launch : launches_) {
      for (AllocationId& id : launch.allocations) {
        if (id == first || id == second) id = id == first ? second : first;
      }
    }
  });
  ++iteration_;
  return last;
}

cl::Event PlainLoop::advance(const Target& target) {
  const Loop* loop = job_.work.loop.get();
  const Loop::Exit* exit = loop != nullptr && loop->exit ? &*loop->exit : nullptr;
  std::uint64_t iterations = loop != nullptr ? loop->iterations : 1;
  if (!exit_number_.empty() && exit->is_taken(exit_number_)) iterations = iteration_;

  Target next = target;
  cl::Event last;
  for (std::size_t given = 0; iteration_ < iterations; given += launches_.size()) {
    if (given >= launches_in_a_batch) return last;
    last = run_iteration(next);
    if (exit == nullptr || iteration_ == iterations) continue;
    exit_number_.resize(exit->value.type.size);
    return submit(next, "reading a buffer", clEnqueueReadBuffer,
                  commands_.memory(allocation_at(launches_, exit->place)), CL_FALSE, exit->offset,
                  exit_number_.size(), static_cast<void*>(exit_number_.data()));
  }
  for_each_swap(job_.work, launches_, [&](AllocationId first, AllocationId second) {
    last = submit(next, "copying a buffer", clEnqueueCopyBuffer, commands_.memory(first),
                  commands_.memory(second), 0U, 0U, commands_.size_of(first));
  });
  over_ = true;
  if (loop != nullptr) job_.iterations = iteration_;
  return last ? std::move(last) : Commands::marker(next);
}

}  // namespace MGL::detail
