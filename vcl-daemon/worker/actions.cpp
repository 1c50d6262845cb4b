#include "vcl-daemon/worker/actions.hpp"

#include "vcl-daemon/driver/sequence_run.hpp"

namespace vcl::daemon {
namespace {

constexpr std::uint32_t max_arguments = 1 << 16;

/// A box that only the driver can reach.
class DeviceRegion final : public Region {
 public:
  DeviceRegion(std::shared_ptr<Storage> storage, const Box& box, Strand* strand)
      : storage_(std::move(storage)), box_(box), strand_(strand) {}

  [[nodiscard]] std::uint64_t size() const override { return box_.size(); }
  [[nodiscard]] Strand* strand() const override { return strand_; }
  [[nodiscard]] Payload stage(std::size_t size) const override {
    return storage_->device().staging().take(size);
  }

  void read(std::uint64_t position, std::span<std::byte> into) override {
    storage_->device().staging().grow_if_short();
    box_.for_each_piece(position, into.size(), [&](const Box& piece, std::uint64_t at) {
      storage_->read(piece, into.subspan(at - position, piece.size()));
    });
  }

  void write(std::uint64_t position, std::span<const std::byte> from) override {
    storage_->device().staging().grow_if_short();
    box_.for_each_piece(position, from.size(), [&](const Box& piece, std::uint64_t at) {
      storage_->write(piece, from.subspan(at - position, piece.size()));
    });
  }

 private:
  std::shared_ptr<Storage> storage_;
  Box box_;
  Strand* strand_;
};

}  // namespace

std::shared_ptr<Region> Actions::Part::open() const {
  if (!storage->direct()) return std::make_shared<DeviceRegion>(storage, box, strand);
  return std::make_shared<MemoryRegion>(storage->memory().get(), box, storage->memory());
}

Actions::Part Actions::find(const Extent& extent, Device::Direction direction) {
  std::shared_ptr<Storage> storage = objects_.storages.at(extent.storage);
  if (!extent.box.fits(storage->size())) throw ProtocolError("a box leaves its storage");
  Strand* strand = &strands_[{&storage->device(), direction}];
  return {std::move(storage), extent.box, strand};
}

Work Actions::prepare(Operation& operation) {
  return std::visit([&](auto& action) { return work_for(operation, action); }, operation.action);
}

Work Actions::work_for(const Operation& operation, Marker& /*marker*/) {
  // In a lane it does not keep the next command from the driver.
  if (operation.queue != QueueId::none) return DriverCommand([](auto) { return Enqueued{}; });
  return Activity([](bool, const Ended& ended) { ended({}); });
}

Work Actions::work_for(const Operation& /*operation*/, Report& report) {
  reporter_.note(report);
  return Activity([this](bool, const Ended& ended) {
    ended({});
    reporter_.report_soon();
  });
}

std::shared_ptr<Binding> Actions::bind(Launch& launch) {
  auto& [values, last] = arguments_[launch.program][launch.kernel];
  if (auto same = launch.changed.empty() ? last.lock() : nullptr) return same;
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
  auto binding = std::make_shared<Binding>(std::move(arguments));
  last = binding;
  return binding;
}

Work Actions::work_for(const Operation& /*operation*/, Launch& launch) {
  std::shared_ptr<Executable> executable = objects_.programs.at(launch.program);
  std::shared_ptr<Binding> binding = bind(launch);
  return DriverCommand([executable = std::move(executable), binding = std::move(binding),
                        launch = std::move(launch)](cl_command_queue queue) {
    return Enqueued{executable->launch(queue, launch, binding)};
  });
}

Work Actions::work_for(const Operation& operation, Sequence& sequence) const {
  const SequenceRun::Finder finder{[this](StorageId id) { return objects_.storages.at(id); },
                                   [this](ProgramId id) { return objects_.programs.at(id); }};
  auto run = std::make_shared<SequenceRun>(std::move(sequence), finder,
                                           objects_.queues.at(operation.queue)->device);
  return DriverCommand(
      [run = std::move(run)](cl_command_queue queue) { return run->enqueue_slice(queue); });
}

Work Actions::work_for(const Operation& /*operation*/, Fill& fill) {
  return DriverCommand([target = find(fill.target, Device::Direction::in),
                        pattern = std::move(fill.pattern)](cl_command_queue queue) {
    return Enqueued{target.storage->fill(queue, target.box, pattern)};
  });
}

Work Actions::work_for(const Operation& /*operation*/, FillImage& fill) const {
  return DriverCommand([storage = objects_.storages.at(fill.image.storage), fill,
                        image = Native<cl_mem>()](cl_command_queue queue) mutable {
    return Enqueued{storage->fill_image(queue, fill, image)};
  });
}

Work Actions::work_for(const Operation& operation, Copy& copy) {
  const Part source = find(copy.source, Device::Direction::out);
  const Part target = find(copy.target, Device::Direction::in);
  if (source.box.packed() != target.box.packed()) throw ProtocolError("a copy changes its shape");

  if (operation.queue != QueueId::none &&
      source.storage->can_copy(source.box, *target.storage, target.box)) {
    return DriverCommand([source, target](cl_command_queue queue) {
      return Enqueued{source.storage->copy(queue, source.box, *target.storage, target.box)};
    });
  }
  return Activity([source, target](bool doomed, Ended ended) {
    if (doomed) return ended({});
    target.strand->post([source, target, ended = std::move(ended)] {
      ended(attempt([&] { copy_region(*source.open(), *target.open()); }));
    });
  });
}

Work Actions::work_for(const Operation& /*operation*/, Send& send) {
  std::optional<Part> source;
  if (send.source) source = find(*send.source, Device::Direction::out);
  return Activity([this, source, to = send.to, stream = send.stream,
                   compression = send.compression](bool doomed, Ended ended) {
    std::shared_ptr<Region> region;
    Outcome opened = attempt([&] { region = source && !doomed ? source->open() : nullptr; });
    if (!doomed && !opened.failed()) {
      return outbox_.send(to, stream, std::move(region), std::move(ended), compression);
    }
    outbox_.abort(to, stream);
    ended(std::move(opened));
  });
}

Work Actions::work_for(const Operation& operation, Receive& receive) {
  std::optional<Part> target;
  if (receive.target) target = find(*receive.target, Device::Direction::in);
  inbox_.expect(operation.id, receive.from, target ? target->box.size() : 0);
  return Activity([this, target, stream = operation.id](bool doomed, Ended ended) {
    std::shared_ptr<Region> region;
    Outcome opened = attempt([&] { region = target && !doomed ? target->open() : nullptr; });
    if (opened.failed()) {
      ended = [opened, then = std::move(ended)](const Outcome&) { then(opened); };
    }
    inbox_.open(stream, std::move(region), std::move(ended));
  });
}

}  // namespace vcl::daemon
