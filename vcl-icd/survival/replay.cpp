#include "vcl-icd/survival/replay.hpp"

#include "vcl-icd/executor/shared_memory.hpp"

namespace vcl::survival {
namespace {

using namespace icd;
using dataflow::ByteSet;
using dataflow::Redo;
using dataflow::Value;

void discard(Store& placeholder) {
  const Box all = Box::linear(0, placeholder.size());
  placeholder.release_from_devices();
  placeholder.suspects = {};
  placeholder.directory.clear(all);
  placeholder.host.hazards.clear_poison(all);
  placeholder.give_up_host_memory();
}

/// The parts of `box` that the host has, or would have but for a failure.
std::vector<Box> on_host(const Store& store, const Box& box) {
  std::vector<Box> parts;
  store.directory.for_each(box, [&](const Box& cell, const dataflow::Replicas& replicas) {
    if (replicas.on(nullptr) != nullptr) parts.push_back(cell);
  });
  return parts;
}

void for_each_run(const Box& box, const auto& visit) {
  const Box rows = box.simplified();
  rows.for_each_row([&](std::uint64_t offset) { visit(Range{offset, offset + rows.width}); });
}

/// For each placeholder in the recipe, the last item that names it.
std::unordered_map<const dataflow::Buffer*, std::size_t> last_uses(const dataflow::Recipe& recipe) {
  std::unordered_map<const dataflow::Buffer*, std::size_t> last;
  for (std::size_t index = 0; index < recipe.size(); ++index) {
    if (const auto* redo = std::get_if<Redo>(&recipe[index])) {
      CommandRecord::of(*redo->record).for_each_access([&](Store& store, const Box&, bool, bool) {
        last[&store] = index;
      });
    }
  }
  return last;
}

}  // namespace

void for_each_link(const Queue& queue, const std::function<void(Link&)>& visit) {
  for (const Member& member : queue.binding().members) visit(member.link());
}

bool Replay::run() {
  await_quiet();
  if (is_overtaken()) return false;
  unfinished_ = ledger_.backlog.all();
  dataflow::Journal::UnfinishedParts parts;
  for (const Unfinished* each : unfinished_) parts[each->position] = {0};

  // What the interrupted kernels have printed, they will print again.
  for (const Unfinished* each : unfinished_) {
    if (each->prints) for_each_link(each->command->queue(), &Link::take_output);
  }
  const auto no_survivors = [](const dataflow::Extent&) { return std::vector<Range>(); };
  const Outcome outcome =
      attempt([&] { follow(ledger_.journal->entries.trace(find_heirs(), parts, no_survivors)); });
  finish_queues();
  if (!outcome.failed() && !is_overtaken()) bequeath();
  for (const auto& placeholder : scratch_) discard(*placeholder);
  if (outcome.failed()) throw ClError(outcome.status, outcome.cause);
  if (is_overtaken()) return false;

  refresh_host_memory();
  if (is_overtaken()) return false;
  if (depends_on_timing_) {
    const StepRef landing = checkpoints_.save_all();
    landing->await();
    if (landing->failed()) return false;
  }
  settle_commands();
  return true;
}

/// Waits until nothing that was planned earlier can touch any memory. What ends may start more.
void Replay::await_quiet() const {
  while (true) {
    std::vector<StepRef> steps;
    for (const Unfinished* each : ledger_.backlog.all()) each->command->list_work(steps);
    for (const auto& store : ledger_.journal->originals()) store->list_users(steps);
    if (checkpoints_.latest()) steps.push_back(checkpoints_.latest());
    const StepRef all = all_of(steps);
    if (!all->pending()) return;
    all->await();
  }
}

/// Takes the stores off the devices, and returns the bytes that the journal must make for them.
/// Memory that the program uses in place keeps what it has, unless a command is yet to change that.
ByteSet Replay::find_heirs() {
  CommandJournal& journal = *ledger_.journal;
  ByteSet unsettled;
  for (const Unfinished* each : unfinished_) {
    const auto note = [&](Store& store, const Box& box, bool, bool writes) {
      if (writes) for_each_run(box, [&](Range run) { unsettled.add(store, run); });
    };
    if (auto* record = journal.entries.find(each->position))
      CommandRecord::of(*record).for_each_access(note);
    if (const HostSide* host = each->host.get()) {
      note(host->bytes.memory->store(), host->bytes.box, false, host->kind != HostSide::Kind::read);
    }
  }

  ByteSet needed;
  for (const auto& store : journal.originals()) {
    Store& placeholder = *store->journalled->placeholder;
    const Range all{0, store->size()};
    ByteSet replaced;
    replaced.add(placeholder, all);
    if (store->keeps_host_memory()) {
      for (const Box& cell : on_host(*store, Box::of(all))) {
        for_each_run(cell, [&](Range run) { replaced.remove(placeholder, run); });
      }
      for (const Box& cell : store->host.hazards.poisoned(Box::of(all))) {
        for_each_run(cell, [&](Range run) { replaced.add(placeholder, run); });
      }
      for (const Range run : unsettled.within(placeholder, all)) replaced.add(placeholder, run);
    }
    Heir& heir = heirs_.emplace_back(store);
    for (const Range run : replaced.within(placeholder, all)) heir.boxes.push_back(Box::of(run));
    for (const Range written : journal.entries.written(placeholder)) {
      for (const Range run : replaced.within(placeholder, written)) needed.add(placeholder, run);
    }
    if (SharedMemory* shared = store->shared()) shared->forget_writes();
    store->release_from_devices();
    placeholder.is_sliced = store->is_sliced;
  }
  return needed;
}

void Replay::follow(const dataflow::Recipe& recipe) {
  const auto last = last_uses(recipe);
  for (std::size_t index = 0; index < recipe.size() && !is_overtaken(); ++index) {
    if (const auto* value = std::get_if<Value>(&recipe[index])) {
      Store& placeholder = **scratch_.insert(Store::of(*value->where.buffer).share()).first;
      const Box box = Box::of(value->where.bytes);
      if (value->kind == Value::Kind::missing) placeholder.poison(box);
      if (value->kind == Value::Kind::snapshot)
        placeholder.directory.reset(box, {.backup = value->source});
      continue;
    }
    CommandRecord& record = CommandRecord::of(*std::get<Redo>(recipe[index]).record);
    record.for_each_access(
        [&](Store& store, const Box&, bool, bool) { scratch_.insert(store.share()); });
    redo(record, fate_at(std::get<Redo>(recipe[index]).position));
    record.for_each_access([&](Store& store, const Box&, bool, bool) {
      const bool is_spent =
          last.at(&store) == index && ledger_.journal->original_of(store) == nullptr;
      if (is_spent && !is_overtaken()) discard(store);
    });
  }
}

/// Null if the command there has ended. Positions must not descend from call to call.
Replay::Fate* Replay::fate_at(Position position) {
  Fate* found = nullptr;
  for (; reached_ < unfinished_.size() && unfinished_[reached_]->position <= position; ++reached_) {
    const Unfinished& each = *unfinished_[reached_];
    Fate& fate = fates_[each.command.get()];
    for (const CommandRef& before : each.command->wait_list()) {
      fate.is_doomed |= before->failed();
      const auto earlier = fates_.find(before.get());
      if (earlier == fates_.end()) continue;
      const auto& [is_doomed, redo, needs, output] = earlier->second;
      fate.is_doomed |= is_doomed;
      for (const CommandRef& need : redo ? std::vector{redo} : needs) {
        if (need->status != CL_COMPLETE && std::ranges::count(fate.needs, need) == 0)
          fate.needs.push_back(need);
      }
    }
    if (each.position == position) found = &fate;
  }
  return found;
}

void Replay::redo(CommandRecord& record, Fate* fate) {
  if (record.has_failed || (fate != nullptr && fate->is_doomed)) {
    if (fate != nullptr) fate->is_doomed = true;
    return record.for_each_access([](Store& store, const Box& box, bool, bool writes) {
      if (writes) store.poison(box);
    });
  }
  // A map gets its bytes from the program's own store.
  const auto* read = std::get_if<ReadRequest>(&record.pattern());
  if (read != nullptr && read->memory == nullptr) return;

  const Executable::Traits traits = traits_of(record.pattern());
  const bool is_launch = std::holds_alternative<LaunchRequest>(record.pattern()) ||
                         std::holds_alternative<SequenceRequest>(record.pattern());
  const bool runs_alone = traits.prints || (is_careful_ && is_launch);
  depends_on_timing_ |= traits.depends_on_timing;
  Queue& queue = queue_for(record.device);
  if (runs_alone) {
    // The node must be seen alive just before, or an earlier death would be laid at its door.
    for (const auto& [device, other] : queues_) other->finish();
    for_each_link(queue, [](Link& link) { link.ping()->await(); });
    if (is_overtaken()) return;
    for_each_link(queue, &Link::hold_output);
  }

  launches += is_launch ? 1 : 0;
  const Command::Interest interest{.timed = fate != nullptr};
  const CommandRef command =
      queue.enqueue(record.request(), fate != nullptr ? fate->needs : std::span<const CommandRef>(),
                    interest, {});
  if (fate != nullptr) fate->redo = command;
  // The next may be for another queue, and must still be planned after it.
  runtime().wait_until([&] { return !command->held() || is_overtaken(); });
  if (!runs_alone) return queue.throttle();

  if (!command->held()) command->await();
  for_each_link(queue, [&](Link& link) {
    const std::string text = link.take_output();
    if (fate != nullptr) fate->output += text;
    if (is_careful_ && link.lost() && command->failed()) culprit = &record;
  });
}

Queue& Replay::queue_for(Device* device) {
  if (device == nullptr) device = context_.devices().front().get();
  std::shared_ptr<Queue>& queue = queues_[device];
  if (!queue) {
    queue = std::make_shared<Queue>(context_, *device, CL_QUEUE_PROFILING_ENABLE,
                                    std::vector<cl_queue_properties>());
    queue->is_for_replay = true;
  }
  return *queue;
}

void Replay::finish_queues() {
  std::vector<StepRef> ends;
  ends.reserve(queues_.size());
  for (const auto& [device, queue] : queues_) ends.push_back(queue->enqueue({}, {}, {}, {}));
  const StepRef all = all_of(ends);
  all->want();
  // One that is held may be waiting for a build, and that for the next recovery.
  runtime().wait_until([&] { return !all->pending() || is_overtaken(); });
  for (const auto& [device, queue] : queues_) queue->is_abandoned = true;
  std::vector<StepRef> users;
  for (const auto& placeholder : scratch_) placeholder->list_users(users);
  for (const auto& [command, fate] : fates_) {
    if (fate.redo && fate.redo->pending()) fate.redo->list_work(users);
  }
  all_of(users)->await();
}

void Replay::bequeath() {
  for (const Heir& heir : heirs_) {
    Store& store = *heir.store;
    Store& placeholder = *store.journalled->placeholder;
    std::vector<Box> poisoned;
    for (const Box& box : heir.boxes) {
      for (const Box& cell : placeholder.host.hazards.poisoned(box)) {
        std::ranges::copy(on_host(placeholder, cell), std::back_inserter(poisoned));
      }
    }
    if (store.has_sub_buffers()) placeholder.note_sub_buffer();
    store.is_sliced = placeholder.is_sliced;
    Executor().run([&](dataflow::Planner& planner) {
      planner.bequeath(placeholder, store, heir.boxes, placeholder.give_up_host_memory());
    });
    store.free_host_memory_if_stale();
    for (const Box& box : poisoned) store.poison(box);
  }
}

/// Shared memory and unfinished maps get what they lack.
void Replay::refresh_host_memory() {
  Executor executor;
  for (const Unfinished* each : unfinished_) {
    if (each->host && each->host->mapped)
      executor.fetch_to_host(*each->host->mapped, each->host->bytes.box);
  }
  std::vector<StepRef> users;
  for (const Heir& heir : heirs_) {
    if (heir.store->shared() != nullptr) executor.fetch_to_host(*heir.store, heir.store->whole());
    heir.store->list_users(users);
  }
  all_of(users)->await();
}

void Replay::settle_commands() {
  fate_at(std::numeric_limits<Position>::max());
  for (Unfinished* each : unfinished_) {
    Fate& fate = fates_.at(each->command.get());
    const HostSide* host = each->host.get();
    const bool lacks_bytes = host != nullptr && host->mapped &&
                             !host->mapped->host.hazards.poisoned(host->bytes.box).empty();
    cl_int outcome = fate.redo ? fate.redo->status : CL_COMPLETE;
    if (fate.is_doomed || lacks_bytes) outcome = site_lost;
    each->command->replace_work(outcome, std::move(fate.redo));
    each->output = std::make_unique<std::string>(std::move(fate.output));
  }
}

}  // namespace vcl::survival
