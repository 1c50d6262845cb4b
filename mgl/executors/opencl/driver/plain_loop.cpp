#include <algorithm>
#include <utility>

#include "mgl/core/loop.hpp"
#include "mgl/executors/opencl/driver/sequences.hpp"

namespace MGL::detail {
namespace {

constexpr std::size_t commands_in_a_batch = 512;

cl::Event retained(cl_event event) {
  return cl::Event(event != nullptr && clRetainEvent(event) == CL_SUCCESS ? event : nullptr);
}

}  // namespace

PlainLoop::PlainLoop(const Commands& commands, Launcher& launcher,
                     std::shared_ptr<const Script> script, Job& job,
                     std::span<const Target> targets)
    : commands_(commands),
      launcher_(launcher),
      script_(std::move(script)),
      job_(job),
      members_(targets.size()) {
  for (std::size_t index = 0; index < targets.size(); ++index) {
    Member& member = members_[index];
    cl::check(clRetainCommandQueue(targets[index].queue), "keeping a queue");
    member.queue.reset(targets[index].queue);
    member.device = targets[index].device;
    for (cl_event event : targets[index].after) member.after.push_back(retained(event));
    if (targets.size() > 1) enqueue(index, Commands::marker);  // for the others to follow
  }
  for (const auto& [member, first, second] : script_->swaps) {
    partners_[first] = second;
    partners_[second] = first;
  }
}

void PlainLoop::enqueue(std::size_t member,
                        const std::function<cl::Event(const Target&)>& command) {
  Member& own = members_[member];
  std::vector<cl_event> after(own.after.size());
  std::ranges::transform(own.after, after.begin(), &cl::Event::get);
  std::erase(after, nullptr);
  own.last = command({own.queue.get(), own.device, after});
  own.after.clear();
}

void PlainLoop::follow(std::size_t member, std::size_t other) {
  if (member == other) return;
  members_[member].after.push_back(retained(members_[other].last.get()));
  clFlush(members_[other].queue.get());
}

AllocationId PlainLoop::in_role(AllocationId allocation) const {
  return iteration_ % 2 == 1 && partners_.contains(allocation) ? partners_.at(allocation)
                                                               : allocation;
}

// OpenCL lets no two queues use a buffer at once if one writes it, so a copy holds up both members.
std::size_t PlainLoop::run_iteration() {
  std::size_t count = 1;
  for (const auto& [edges, copies, interiors] : script_->phases) {
    for (const auto* runs : {&edges, &interiors}) {
      for (const Script::Run& run : *runs) {
        const Call call{
            job_.work.stages[run.launch.stage],        run.launch, iteration_, run.items, true,
            iteration_ % 2 == 1 ? &partners_ : nullptr};
        enqueue(run.member,
                [&](const Target& target) { return launcher_.launch(call, target).last; });
        Member& member = members_[run.member];
        if (!member.first) member.first = retained(member.last.get());
      }
    }
    for (const Script::Copy& copy : copies) {
      follow(copy.to.member, copy.from.member);
      enqueue(copy.to.member, [&](const Target& target) {
        return commands_.copy(in_role(copy.from.allocation), copy.from.box,
                              in_role(copy.to.allocation), copy.to.box, target);
      });
      follow(copy.from.member, copy.to.member);
    }
    count += edges.size() + copies.size() + interiors.size();
  }
  ++iteration_;
  return count;
}

void PlainLoop::enqueue_batch() {
  const Loop* loop = job_.work.loop.get();
  const Loop::Exit* exit = loop != nullptr && loop->exit ? &*loop->exit : nullptr;
  std::uint64_t iterations = loop != nullptr ? loop->iterations : 1;
  if (!exit_number_.empty() && exit->is_taken(exit_number_)) iterations = iteration_;

  for (std::size_t given = 0; iteration_ < iterations;) {
    if (given >= commands_in_a_batch) return;
    given += run_iteration();
    if (exit == nullptr || iteration_ == iterations) continue;
    exit_number_.resize(exit->value.type.size);
    const Script::Bytes& number = script_->exits.front();
    return enqueue(0, [&](const Target& target) {
      return submit(target, "reading a buffer", clEnqueueReadBuffer,
                    commands_.memory(in_role(number.allocation)), CL_FALSE, number.box.offset,
                    exit_number_.size(), static_cast<void*>(exit_number_.data()));
    });
  }
  for (const Script::Swap& swap : script_->swaps) {
    const Box all = Box::linear(0, commands_.size_of(swap.first));
    enqueue(swap.member, [&](const Target& target) {
      return commands_.copy(in_role(swap.first), all, in_role(swap.second), all, target);
    });
  }
  over_ = true;
  if (loop != nullptr) job_.iterations = iteration_;
}

cl::Event PlainLoop::advance(std::size_t member) {
  if (!members_[member].end) {
    enqueue_batch();
    for (std::size_t other = 1; other < members_.size(); ++other) follow(0, other);
    for (std::size_t index = 0; index < members_.size(); ++index) {
      Member& own = members_[index];
      follow(index, 0);
      if (!own.last || !own.after.empty()) enqueue(index, Commands::marker);
      own.end = retained(own.last.get());
      clFlush(own.queue.get());
    }
  }
  return std::move(members_[member].end);
}

}  // namespace MGL::detail
