// Launches: the memory and the data that they get, and what they wait for.
#include "dataflow/planner.hpp"

#include <algorithm>

namespace dataflow {
namespace {

bool is_empty(const Use& use) {
  return use.layout != nullptr ? use.layout->size == 0 : use.window.empty();
}

Allocation* find_memory(const Device& device, const Use& use) {
  return use.layout != nullptr ? use.buffer->find(device, *use.layout)
                               : use.buffer->find(device, Layout::of(use.window));
}

}  // namespace

void Planner::run_together(std::span<const Compute> parts) {
  begin_round();
  boost::container::small_vector<Bindings, 1> bindings;
  for (const Compute& part : parts) bindings.push_back(pin(part));
  for (std::size_t index = 0; index < parts.size(); ++index) bind(parts[index], bindings[index]);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    plan.operations.push_back(launch(parts[index], bindings[index]));
  }
}

void Planner::run_in_sequence(std::span<const Compute> stages) {
  begin_round();
  for (const Compute& stage : stages) pin(stage);
  std::vector<Operation> launches;
  launches.reserve(stages.size());
  for (const Compute& stage : stages) {
    Bindings bindings = pin(stage);
    bind(stage, bindings);
    launches.push_back(launch(stage, bindings));
  }
  std::ranges::move(launches, std::back_inserter(plan.operations));
}

void Planner::prefetch(const Compute& command) {
  begin_round();
  Bindings bindings = pin(command);
  bind(command, bindings);
}

void Planner::begin_round() {
  round_ = ++residency_.last_round_;
  residency_.trim();
}

void Planner::pin(Allocation& allocation) const {
  allocation.last_round = round_;
  allocation.age.unlink();
  allocation.device->allocations.push_back(allocation);
}

/// Returns the memory that the command has already, with null for the rest.
Planner::Bindings Planner::pin(const Compute& command) const {
  Bindings bindings;
  for (const Use& use : command.uses) {
    Allocation* memory = bindings.emplace_back(find_memory(*command.device, use));
    if (memory != nullptr) pin(*memory);
  }
  return bindings;
}

Allocation& Planner::place(Device& device, const Use& use) {
  if (Allocation* existing = find_memory(device, use)) {
    pin(*existing);
    return *existing;
  }
  Allocation& memory =
      allocate(*use.buffer, device, use.layout != nullptr ? *use.layout : Layout::of(use.window));
  if (use.is_lazy) clear_if_unwritten(memory);
  if (use.is_lazy || use.role == Use::Role::as_accessed) return memory;

  const Layout& layout = *memory.layout;
  const bool overwrites = use.role == Use::Role::overwritten;
  if (!overwrites || layout.has_halo()) clear_if_unwritten(memory);
  // One launch's target is the next one's source. Filling all of it now, but for what is about to
  // be overwritten, spares a later trip to the host for what nobody writes, such as a border.
  Directory& directory = use.buffer->directory;
  if (overwrites) {
    for (const auto& [box, view] : layout.write.pieces()) directory.add(box, {&memory, view});
  }
  layout.for_each_read([&](const Segment& segment) {
    for (const Piece& piece : segment.pieces()) fetch(memory, piece);
  });
  if (overwrites) directory.remove(layout.write.global(), memory);
  return memory;
}

void Planner::bind(const Compute& command, Bindings& bindings) {
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    const Use& use = command.uses[index];
    if (bindings[index] == nullptr && !is_empty(use))
      bindings[index] = &place(*command.device, use);
  }
  for (const Access& access : command.accesses) {
    if (access.reads) fetch(*bindings[access.use], access.bytes);
  }
}

Operation Planner::launch(const Compute& command, const Bindings& bindings) {
  Operation operation{
      Launch{.stage = command.stage, .part = command.part, .device = command.device}};
  for (Allocation* memory : bindings) {
    auto& allocations = std::get<Launch>(operation.action).allocations;
    allocations.push_back(memory != nullptr ? memory->id : AllocationId::host);
    if (memory != nullptr) ++memory->launches;
  }
  executor_.prepare(operation);

  for (std::size_t index = 0; index < bindings.size(); ++index) {
    const Use::Role role = command.uses[index].role;
    if (role == Use::Role::as_accessed || bindings[index] == nullptr) continue;
    Allocation& memory = *bindings[index];
    const Box all = Box::linear(0, memory.layout->size);
    role == Use::Role::input ? read(memory, all, operation.target)
                             : write(memory, all, operation.target);
  }
  const auto is_exact = [&](std::size_t use) {
    return command.uses[use].role == Use::Role::as_accessed;
  };
  // Reads come first, so that it needs the last writer of what it both reads and writes.
  for (const auto& [use, bytes, reads, writes] : command.accesses) {
    if (reads && is_exact(use))
      read(*bindings[use], bytes.view.locate(bytes.box), operation.target);
  }
  for (const auto& [use, bytes, reads, writes] : command.accesses) {
    if (!writes) continue;
    bindings[use]->written_at = bindings[use]->launches;
    if (is_exact(use)) write(*bindings[use], bytes.view.locate(bytes.box), operation.target);
    command.uses[use].buffer->directory.claim(*bindings[use], bytes);
  }
  return operation;
}

void Planner::read(Allocation& memory, const Box& box, Operation::Side& side) {
  if (side.completion) memory.hazards.read(box, side.completion, side.dependencies);
  note_crowding(memory);
}

void Planner::write(Allocation& memory, const Box& box, Operation::Side& side) {
  memory.hazards.write(box, side.completion, side.dependencies);
  note_crowding(memory);
}

void Planner::note_crowding(Allocation& memory) {
  if (!memory.hazards.is_crowded()) return;
  memory.crowding.unlink();
  residency_.crowded_.push_back(memory);
}

}  // namespace dataflow
