#include "vcl-daemon/driver/sequence_run.hpp"

#include "common/descriptor.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::daemon {
namespace {

constexpr std::uint64_t slice_time = 4'000'000;  // nanoseconds
constexpr std::size_t longest_slice = 1024;

/// Whether it counts towards the length of a slice.
bool takes_time(const Instruction& next) {
  return std::holds_alternative<instruction::Run>(next) ||
         std::holds_alternative<instruction::Copy>(next) ||
         std::holds_alternative<instruction::Fill>(next) ||
         std::holds_alternative<instruction::FillImage>(next);
}

}  // namespace

SequenceRun::SequenceRun(Sequence sequence, const Finder& find, std::shared_ptr<Device> device,
                         Mailboxes& mailboxes)
    : sequence_(std::move(sequence)), device_(std::move(device)) {
  for (const View& view : sequence_.objects) {
    const Storage& storage = *storages_.emplace_back(find.storage(view.storage));
    if (&storage.device() != device_.get() || view.offset > storage.size() ||
        view.size > storage.size() - view.offset) {
      throw ProtocolError("a sequence's object is not within a storage of its device");
    }
    if (storage.address() != nullptr) placed_.push_back(storages_.back());
  }
  for (const Instruction& next : sequence_.instructions) {
    const auto* run = std::get_if<instruction::Run>(&next);
    if (run != nullptr && !programs_.contains(run->launch.program)) {
      programs_[run->launch.program] = find.program(run->launch.program);
    }
  }
  if (sequence_.membership) mailbox_.emplace(mailboxes, sequence_);
}

void SequenceRun::keep(Enqueued put, std::shared_ptr<const void> held) {
  if (put.first) in_flight_.push_back({std::move(put.first)});
  in_flight_.push_back({std::move(put.last), std::move(held), std::move(put.kernel)});
}

/// Adapts the length of slices to the time that the last one took.
void SequenceRun::pace() {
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
  return std::make_shared<Binding>(std::move(arguments), placed_);
}

template <class Byte>
void SequenceRun::transfer(cl_command_queue queue, const Located& part, Byte* host,
                           const std::shared_ptr<const void>& owner) {
  // A driver takes only slices that are a whole number of rows apart.
  const Box& box = part.box;
  const bool is_regular = box.slices == 1 || box.rows == 1 || box.slice_pitch % box.row_pitch == 0;
  const std::uint64_t most = is_regular ? box.size() : box.width * box.rows;
  for (std::uint64_t position = 0; position < box.size(); position += most) {
    Events events;
    part.storage.transfer(queue, box.piece(position, most), host + position, events);
    for (Native<cl_event>& event : events) keep({std::move(event)}, owner);
  }
}

template <>
void SequenceRun::enqueue(cl_command_queue queue, const instruction::Run& run) {
  const std::shared_ptr<Binding> binding = bind(run);
  keep(programs_.at(run.launch.program)->launch(queue, run.launch, binding), binding);
}

template <>
void SequenceRun::enqueue(cl_command_queue queue, const instruction::Copy& copy) {
  const Located source = locate(copy.source);
  const Located target = locate(copy.target);
  require(source.storage.can_copy(source.box, target.storage, target.box), CL_INVALID_VALUE);
  keep(source.storage.copy(queue, source.box, target.storage, target.box));
}

template <>
void SequenceRun::enqueue(cl_command_queue queue, const instruction::Fill& fill) {
  const Located target = locate(fill.target);
  keep(target.storage.fill(queue, target.box, fill.pattern));
}

template <>
void SequenceRun::enqueue(cl_command_queue queue, const instruction::FillImage& fill) {
  const std::uint32_t object = cursor_.resolve(fill.object);
  FillImage order = fill.fill;
  order.image = sequence_.objects[object];
  keep(storages_[object]->fill_image(queue, order));
}

template <>
void SequenceRun::enqueue(cl_command_queue queue, const instruction::EndLoop& end) {
  const std::uint64_t iterations = cursor_.iterations_begun();
  enqueue(queue, instruction::Fill{*end.count, std::string(bytes_of(iterations))});
}

template <>
void SequenceRun::enqueue(cl_command_queue queue, const instruction::ExitIf& exit) {
  exit_ = &exit;
  transfer(queue, locate(exit.number), reinterpret_cast<std::byte*>(&number_), nullptr);
}

template <>
void SequenceRun::enqueue(cl_command_queue queue, const instruction::Send& send) {
  has_room_ = false;
  const bool follows_another = !outgoing_.empty() && outgoing_.back().after == enqueued();
  Outgoing& message = outgoing_.emplace_back(
      Outgoing{send.peer, Payload::allocate(send.source.box.size()), 0, follows_another});
  transfer(queue, locate(send.source), message.bytes.bytes.data(), nullptr);
  message.after = enqueued();
}

void SequenceRun::write_incoming(cl_command_queue queue) {
  for (const Incoming& message : incoming_) {
    std::uint64_t position = 0;
    for (const Payload& piece : message.pieces) {
      const std::span<const std::byte> bytes = piece.bytes;
      message.target.box.for_each_piece(position, bytes.size(), [&](const Box& box, auto at) {
        transfer(queue, {message.target.storage, box}, &bytes[at - position], piece.owner);
      });
      position += bytes.size();
    }
  }
  incoming_.clear();
}

void SequenceRun::fill_slice(cl_command_queue queue) {
  std::size_t length = 0;
  for (std::size_t taken = 0; exit_ == nullptr; ++taken) {
    const bool is_clear = !mailbox_ || clear_way();
    taken += incoming_.size();
    write_incoming(queue);
    if (!is_clear || cursor_.done() || taken >= longest_slice) return;
    if (takes_time(*cursor_.peek()) && ++length > slice_length_) return;
    const std::optional<std::size_t> place = cursor_.advance();
    if (!place) continue;
    std::visit([&](const auto& next) { enqueue(queue, next); }, sequence_.instructions[*place]);
  }
}

Enqueued SequenceRun::enqueue_slice(cl_command_queue queue) {
  before_slice_ = enqueued();
  try {
    if (failure_.failed()) throw ClError(failure_.status, failure_.cause);
    const instruction::ExitIf* exit = std::exchange(exit_, nullptr);
    if (exit != nullptr && exit->is_met_by(&number_)) cursor_.leave();
    if (mailbox_) mailbox_->check();
    pace();
    fill_slice(queue);
  } catch (const std::exception&) {
    // The run ends here, so nothing of it may still be using its buffers.
    device_->driver().finish(queue);
    throw;
  }

  Enqueued put;
  if (enqueued() > before_slice_) {
    put = {in_flight_.back().event, in_flight_[before_slice_ - retired_].event};
  }
  // The caller checks the run's first and last command by itself.
  const bool is_unchecked =
      mailbox_ ? !in_flight_.empty() : enqueued() > 2 && in_flight_.size() > 1;
  if (!cursor_.done() || exit_ != nullptr || is_unchecked) {
    put.more = [this](Pause pause) {
      pause_.emplace(std::move(pause));
      proceed();
    };
  } else if (mailbox_) {
    mailbox_->close();
  }
  return put;
}

}  // namespace vcl::daemon
