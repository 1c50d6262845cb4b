#include "vcl-daemon/worker/actions.hpp"

#include "vcl-daemon/driver/sequence_run.hpp"
#include "vcl-wire/flow/digests.hpp"

namespace vcl::daemon {
namespace {

constexpr std::uint32_t max_arguments = 1 << 16;

/// A box that only the driver can reach.
class DeviceRegion final : public Region {
 public:
  DeviceRegion(std::shared_ptr<Storage> storage, const Box& box)
      : storage_(std::move(storage)), box_(box) {}

  [[nodiscard]] std::uint64_t size() const override { return box_.size(); }
  [[nodiscard]] Payload stage(std::size_t size) const override {
    return storage_->device().staging().take(size);
  }

  void read(std::uint64_t position, std::span<std::byte> into, Ended ended) override {
    post(storage_->device().downloads(), position, into, std::move(ended));
  }

  void write(std::uint64_t position, std::span<const std::byte> from, Ended ended) override {
    post(storage_->device().uploads(), position, from, std::move(ended));
  }

 private:
  template <class Byte>
  void post(TransferQueue& transfers, std::uint64_t position, std::span<Byte> host, Ended ended) {
    const auto enqueue = [this, position, host](cl_command_queue queue, Events& events) {
      box_.for_each_piece(position, host.size(), [&](const Box& piece, std::uint64_t at) {
        storage_->transfer(queue, piece, &host[at - position], events);
      });
    };
    transfers.post(enqueue, std::move(ended));
  }

  std::shared_ptr<Storage> storage_;
  Box box_;
};

}  // namespace

std::shared_ptr<Region> Actions::Part::open() const {
  if (!storage->direct()) return std::make_shared<DeviceRegion>(storage, box);
  const std::shared_ptr<std::byte> memory = storage->memory();
  return std::make_shared<MemoryRegion>(memory.get(), box, memory);
}

Actions::Part Actions::find(const Extent& extent) const {
  std::shared_ptr<Storage> storage = objects_.storages.at(extent.storage);
  if (!extent.box.fits(storage->size())) throw ProtocolError("a box leaves its storage");
  return {std::move(storage), extent.box};
}

template <>
Work Actions::work_for(const Operation& operation, Marker& /*marker*/) {
  // In a native queue it does not keep the next command from the driver.
  if (operation.queue != QueueId::none) return DriverCommand([](auto) { return Enqueued{}; });
  return Activity([](bool, const Ended& ended) { ended({}); });
}

template <>
Work Actions::work_for(const Operation& /*operation*/, Unknown& /*action*/) {
  return Activity([](bool, const Ended& ended) { ended({CL_INVALID_OPERATION, unknown_to_node}); });
}

template <>
Work Actions::work_for(const Operation& /*operation*/, Report& report) {
  reporter_.note(report);
  return Activity([this](bool, const Ended& ended) {
    ended({});
    reporter_.report_soon();
  });
}

template <>
Work Actions::work_for(const Operation& /*operation*/, Subdivide& order) {
  return Activity([storage = objects_.storages.at(order.storage)](bool, const Ended& ended) {
    storage->subdivide();
    ended({});
  });
}

std::shared_ptr<Binding> Actions::bind(Launch& launch) {
  auto& [values, indirect, last] = arguments_[launch.program][launch.kernel];
  const bool is_unchanged = launch.changed.empty() && launch.indirect == indirect;
  indirect = std::exchange(launch.indirect, {});
  if (auto same = is_unchanged ? last.lock() : nullptr) return same;
  for (ChangedArgument& changed : std::exchange(launch.changed, {})) {
    if (changed.index >= max_arguments) throw ProtocolError("a launch has too many arguments");
    if (changed.index >= values.size()) values.resize(changed.index + 1);
    values[changed.index] = std::move(changed.value);
  }

  std::vector<BoundArgument> arguments;
  arguments.reserve(values.size());
  for (const ArgumentValue& value : values) {
    const View* view = std::get_if<View>(&value);
    arguments.push_back({value, view != nullptr ? objects_.storages.at(view->storage) : nullptr});
  }
  Binding::Storages reached;
  reached.reserve(indirect.size());
  for (const StorageId id : indirect) {
    if (reached.emplace_back(objects_.storages.at(id))->address() != nullptr) continue;
    throw ProtocolError("a launch reaches a storage that has no address");
  }
  auto binding = std::make_shared<Binding>(std::move(arguments), std::move(reached));
  last = binding;
  return binding;
}

template <>
Work Actions::work_for(const Operation& /*operation*/, Launch& launch) {
  std::shared_ptr<Executable> executable = objects_.programs.at(launch.program);
  std::shared_ptr<Binding> binding = bind(launch);
  return DriverCommand([executable = std::move(executable), binding = std::move(binding),
                        launch = std::move(launch)](cl_command_queue queue) {
    return executable->launch(queue, launch, binding);
  });
}

template <>
Work Actions::work_for(const Operation& operation, Sequence& sequence) {
  const SequenceRun::Finder finder{[this](StorageId id) { return objects_.storages.at(id); },
                                   [this](ProgramId id) { return objects_.programs.at(id); }};
  auto run = std::make_shared<SequenceRun>(std::move(sequence), finder,
                                           objects_.queues.at(operation.queue)->device, mailboxes_);
  return DriverCommand(
      [run = std::move(run)](cl_command_queue queue) { return run->enqueue_slice(queue); });
}

template <>
Work Actions::work_for(const Operation& /*operation*/, Fill& fill) {
  return DriverCommand(
      [target = find(fill.target), pattern = std::move(fill.pattern)](cl_command_queue queue) {
        return target.storage->fill(queue, target.box, pattern);
      });
}

template <>
Work Actions::work_for(const Operation& /*operation*/, FillImage& fill) {
  return DriverCommand([storage = objects_.storages.at(fill.image.storage),
                        fill](cl_command_queue queue) { return storage->fill_image(queue, fill); });
}

template <>
Work Actions::work_for(const Operation& /*operation*/, CopyVariable& copy) {
  return DriverCommand([executable = objects_.programs.at(copy.program), part = find(copy.bytes),
                        copy, host = std::vector<std::byte>()](cl_command_queue queue) mutable {
    host.resize(part.box.size());
    return executable->copy_variable(queue, copy, *part.storage, host.data());
  });
}

template <>
Work Actions::work_for(const Operation& operation, Copy& copy) {
  const Part source = find(copy.source);
  const Part target = find(copy.target);
  if (source.box.packed() != target.box.packed()) throw ProtocolError("a copy changes its shape");
  if (operation.queue != QueueId::none &&
      source.storage->can_copy(source.box, *target.storage, target.box)) {
    return DriverCommand([source, target](cl_command_queue queue) {
      return source.storage->copy(queue, source.box, *target.storage, target.box);
    });
  }
  return Activity([this, source, target](bool doomed, Ended ended) {
    if (doomed) return ended({});
    copies_.post([source, target, ended = std::move(ended)] {
      const Outcome started = attempt([&] { copy_region(source.open(), target.open(), ended); });
      if (started.failed()) ended(started);
    });
  });
}

template <>
Work Actions::work_for(const Operation& /*operation*/, Send& send) {
  std::optional<Part> source;
  if (send.source) source = find(*send.source);
  return Activity([this, source, send](bool doomed, const Ended& ended) {
    const auto fail = [this, send, ended](Outcome outcome) {
      outbox_.abort(send.to, send.stream);
      ended(std::move(outcome));
    };
    std::shared_ptr<Region> region;
    Outcome opened = attempt([&] { region = source && !doomed ? source->open() : nullptr; });
    if (doomed || opened.failed()) return fail(std::move(opened));
    if (!send.digests || !region) {
      return outbox_.send(send.to, send.stream, std::move(region), ended, send.compression);
    }
    copies_.post([=, this] {
      const auto digests = make_digests(region->size());
      digest_region(region, digests, [=, this](Outcome outcome) {
        if (outcome.failed()) return fail(std::move(outcome));
        outbox_.send(send.to, send.stream, region_of(digests), ended);
      });
    });
  });
}

/// With no target, the stream's bytes are thrown away.
void Actions::receive(OpId stream, const std::optional<Part>& target, Ended ended) {
  std::shared_ptr<Region> region;
  const Outcome opened = attempt([&] { region = target ? target->open() : nullptr; });
  if (opened.failed()) ended = [opened, then = std::move(ended)](const Outcome&) { then(opened); };
  inbox_.open(stream, std::move(region), std::move(ended));
}

/// A failure with a cause happened on this node, so another source would not help.
Ended Actions::stall_on_failure(OpId op, Part target, Ended ended) {
  return [this, op, target = std::move(target), ended = std::move(ended)](Outcome outcome) {
    if (!outcome.failed() || !outcome.cause.empty()) return ended(std::move(outcome));
    stalled_.lock()->insert_or_assign(op, StalledReceive{target, ended});
    client_.post(Stalled{op});
  };
}

template <>
Work Actions::work_for(const Operation& operation, Receive& receive) {
  std::optional<Part> target;
  if (receive.target) target = find(*receive.target);
  inbox_.expect(operation.id, receive.from, target ? target->box.size() : 0);
  return Activity(
      [this, target, op = operation.id, has_spare = receive.has_spare](bool doomed, Ended ended) {
        if (has_spare && target && !doomed) ended = stall_on_failure(op, *target, std::move(ended));
        this->receive(op, doomed ? std::nullopt : target, std::move(ended));
      });
}

template <>
Work Actions::work_for(const Operation& operation, Refetch& refetch) {
  auto found = stalled_.lock()->extract(refetch.stalled);
  if (!found) throw ProtocolError("a refetch names no stalled operation");
  const StalledReceive stalled = std::move(found.mapped());
  if (!operation.doomed) inbox_.expect(operation.id, refetch.from, stalled.target.box.size());

  return Activity([this, stalled, op = refetch.stalled, stream = operation.id](bool doomed,
                                                                               const Ended& ended) {
    if (doomed) {
      stalled.ended({site_lost});
    } else {
      receive(stream, stalled.target, stall_on_failure(op, stalled.target, stalled.ended));
    }
    ended({});
  });
}

Work Actions::prepare(Operation& operation) {
  return std::visit([&](auto& action) { return work_for(operation, action); }, operation.action);
}

}  // namespace vcl::daemon
