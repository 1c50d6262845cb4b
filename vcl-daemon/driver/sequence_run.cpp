#include "vcl-daemon/driver/sequence_run.hpp"

#include "common/descriptor.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::daemon {
namespace {

constexpr std::uint64_t slice_time = 4'000'000;  // nanoseconds
constexpr std::size_t longest_slice = 1024;

}  // namespace

SequenceRun::SequenceRun(Sequence sequence, const Finder& find, std::shared_ptr<Device> device)
    : sequence_(std::move(sequence)), device_(std::move(device)) {
  for (const View& view : sequence_.objects) {
    const Storage& storage = *storages_.emplace_back(find.storage(view.storage));
    if (&storage.device() != device_.get() || view.offset > storage.size() ||
        view.size > storage.size() - view.offset) {
      throw ProtocolError("a sequence's object is not within a storage of its device");
    }
  }
  for (const Instruction& next : sequence_.instructions) {
    const auto* run = std::get_if<instruction::Run>(&next);
    if (run != nullptr && !programs_.contains(run->launch.program)) {
      programs_[run->launch.program] = find.program(run->launch.program);
    }
  }
}

void SequenceRun::keep(Enqueued put) {
  if (put.first) events_.push_back(std::move(put.first));
  events_.push_back(std::move(put.last));
  kernels_.push_back(std::move(put.kernel));
}

/// Checks the last slice for failures and for its exit condition, and adapts the length of slices.
void SequenceRun::review_slice() {
  check(device_->driver().await(std::exchange(events_, {})), "a command of a sequence");
  kernels_.clear();
  held_.clear();
  const instruction::ExitIf* exit = std::exchange(exit_, nullptr);
  if (exit != nullptr && exit->is_met_by(&number_)) cursor_.leave();

  const std::uint64_t now = clock_now();
  const std::uint64_t start = std::exchange(slice_start_, now);
  if (start == 0) return;
  if (now - start > slice_time) slice_length_ = (slice_length_ + 1) / 2;
  if (now - start < slice_time / 2) slice_length_ = std::min(2 * slice_length_, longest_slice);
}

SequenceRun::Located SequenceRun::locate(const instruction::Part& part) const {
  const std::uint32_t object = cursor_.resolve(part.object);
  return {*storages_[object], part.box.moved(sequence_.objects[object].offset)};
}

std::shared_ptr<Binding> SequenceRun::bind(const instruction::Run& run) const {
  std::vector<BoundArgument> arguments;
  arguments.reserve(run.values.size());
  for (const ArgumentValue& value : run.values) arguments.push_back({value, nullptr});
  for (const instruction::Increment& increment : run.increments) {
    arguments[increment.index].value = cursor_.incremented(run, increment.index);
  }
  for (const auto& [index, name] : run.objects) {
    const std::uint32_t object = cursor_.resolve(name);
    arguments[index] = {sequence_.objects[object], storages_[object]};
  }
  return std::make_shared<Binding>(std::move(arguments));
}

template <>
Enqueued SequenceRun::enqueue(cl_command_queue queue, const instruction::Run& run) {
  const std::shared_ptr<Binding> binding = bind(run);
  held_.push_back(binding);
  return programs_.at(run.launch.program)->launch(queue, run.launch, binding);
}

template <>
Enqueued SequenceRun::enqueue(cl_command_queue queue, const instruction::Copy& copy) {
  const Located source = locate(copy.source);
  const Located target = locate(copy.target);
  require(source.storage.can_copy(source.box, target.storage, target.box), CL_INVALID_VALUE);
  return source.storage.copy(queue, source.box, target.storage, target.box);
}

template <>
Enqueued SequenceRun::enqueue(cl_command_queue queue, const instruction::Fill& fill) {
  const Located target = locate(fill.target);
  return target.storage.fill(queue, target.box, fill.pattern);
}

template <>
Enqueued SequenceRun::enqueue(cl_command_queue queue, const instruction::FillImage& fill) {
  const std::uint32_t object = cursor_.resolve(fill.object);
  FillImage order = fill.fill;
  order.image = sequence_.objects[object];
  return storages_[object]->fill_image(queue, order);
}

template <>
Enqueued SequenceRun::enqueue(cl_command_queue queue, const instruction::EndLoop& end) {
  const std::uint64_t iterations = cursor_.iterations_begun();
  return enqueue(queue, instruction::Fill{*end.count, std::string(bytes_of(iterations))});
}

template <>
Enqueued SequenceRun::enqueue(cl_command_queue queue, const instruction::ExitIf& exit) {
  const Located number = locate(exit.number);
  exit_ = &exit;
  Events events;
  number.storage.transfer(queue, number.box, reinterpret_cast<std::byte*>(&number_), events);
  return {events.at(0)};
}

Enqueued SequenceRun::enqueue_slice(cl_command_queue queue) {
  review_slice();
  try {
    for (std::size_t taken = 0; taken < slice_length_ && !cursor_.done() && exit_ == nullptr;
         ++taken) {
      const std::optional<std::size_t> place = cursor_.advance();
      if (!place) continue;
      keep(std::visit([&](const auto& next) { return enqueue(queue, next); },
                      sequence_.instructions[*place]));
    }
  } catch (const std::exception&) {
    // The run ends here, so nothing of it may still be using its buffers.
    device_->driver().finish(queue);
    throw;
  }
  // A slice of several commands is reviewed too, since the caller sees only its first and last.
  const bool more = !cursor_.done() || exit_ != nullptr || events_.size() > 2;
  return events_.empty() ? Enqueued{.more = more} : Enqueued{events_.back(), events_.front(), more};
}

}  // namespace vcl::daemon
