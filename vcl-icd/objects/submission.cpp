#include "vcl-icd/objects/submission.hpp"

#include <algorithm>

#include "vcl-icd/executor/shared_memory.hpp"
#include "vcl-icd/executor/spans.hpp"
#include "vcl-icd/objects/distributor.hpp"
#include "vcl-icd/objects/queue.hpp"
#include "vcl-icd/objects/recording.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::icd {

Submission::Submission(Queue& queue, const Origin& origin, Position position, std::size_t member)
    : queue_(queue), device_(queue.physical(member)), position_(position), executor_(origin) {}

void Submission::run(const Request& request) {
  const auto& distributor = queue_.context().distributor;
  if (!distributor || !distributor->distribute(request, *this)) plan_here(request);
}

void Submission::plan_here(const Request& request) {
  std::visit(
      [this](const auto& each) {
        if constexpr (requires { each.empty(); }) {
          if (each.empty()) return;
        }
        plan(each);
      },
      request);
}

Submission::Result Submission::finish() && {
  if (result_.tail) return std::move(result_);
  if (node_work_.needs.size() == 1 && ordered_->site == device_.site()) {
    result_.tail = ordered_;
    result_.tail->lane = executor_.origin().lane;
  } else if (!node_work_.empty() || !executor_.origin().on_nodes.empty()) {
    result_.tail = executor_.make_queued_step(device_);
    executor_.issue(result_.tail, std::move(node_work_), Marker{});
  }
  return std::move(result_);
}

// The planner orders all that touches the same bytes, and the command ends only after those before
// it. So the members need no barrier between two commands, and a stencil's parts wait only for
// their neighbours.
Submission::Delegated Submission::delegate(std::size_t member, const Request& request,
                                           bool is_timed) {
  Origin origin = executor_.origin();
  origin.queue = queue_.id(member);
  origin.lane = queue_.lane(member);
  origin.timed |= is_timed;
  origin.times_replicas = is_timed;
  StepRef& tail = member == 0 ? result_.tail : queue_.tail(member);
  if (member != 0) {
    origin.on_nodes.after.clear();
    std::erase_if(origin.on_nodes.needs, std::not_fn(&Completion::failed));
  }
  if (member == 0 || origin.lane != Lane::none) origin.on_nodes.follow(tail);

  Submission part(queue_, origin, position_, member);
  Delegated done;
  part.is_delegate_ = true;
  part.executor_.crossings = &done.crossings;
  part.plan_here(request);
  const Result result = std::move(part).finish();
  std::ranges::copy(result.work, std::back_inserter(result_.work));
  std::ranges::copy(result.uploads, std::back_inserter(result_.uploads));
  if (result.tail) tail = done.last = result.tail;
  return done;
}

// ---- Finding the newest bytes ----

bool Submission::settle(const Footprint& footprint) {
  for (const Footprint::Access& access : footprint.accesses) {
    settle({footprint.store_of(access), access.box, access.reads, access.writes, Range{}});
  }
  return !obstacle_;
}

bool Submission::postpone(const StepRef& obstacle) {
  // Waiting for just one of many would have the command settle all its objects as often.
  if (obstacle && obstacle != obstacle_)
    obstacle_ = obstacle_ ? all_of({obstacle_, obstacle}) : obstacle;
  return obstacle != nullptr;
}

SharedMemory* Submission::shared_here(const Store& store) const {
  const bool shares = store.is_shared_everywhere || queue_.device().limits().shares_host_memory;
  return shares ? store.shared() : nullptr;
}

bool Submission::settle(const Touch& touch) {
  const auto& [store, box, reads, writes, window] = touch;
  const bool on_host = !window;
  if (is_delegate_) return true;
  if ((writes || on_host) && postpone(store.comparisons_of(box.hull()))) return false;

  if (reads && !store.suspects.empty()) {
    Suspects::Concern concern{box.hull(), &device_, position_.horizon};
    if (on_host) {
      concern.least = Suspicion::faint;
    } else if (const auto* memory = store.find(device_, dataflow::Layout::of(*window))) {
      concern.used_in = memory->id;
    }
    if (!check_suspects(store, concern)) return false;
  }

  // Work on the host finds the program's edits where they are.
  SharedMemory* shared = shared_here(store);
  if (shared == nullptr || (on_host && writes)) return true;
  return !postpone(
      shared->take_edits(box, std::max(position_.enqueued, runtime().host_changed_at)));
}

/// An input that is found unchanged is dropped, where it would otherwise have to be sent back.
bool Submission::settle_evictions(std::span<const dataflow::Use> uses) {
  if (obstacle_) return false;
  std::uint64_t wanted = device_.used;
  for (const dataflow::Use& use : uses) wanted += use.window.size();
  if (wanted <= device_.capacity) return true;
  for (const dataflow::Use& use : uses) {
    if (use.buffer->find(device_, dataflow::Layout::of(use.window))) wanted -= use.window.size();
  }
  if (wanted == device_.used) return true;
  for (dataflow::Allocation& oldest : device_.allocations) {
    if (wanted <= device_.capacity) break;
    if (std::ranges::count(uses, &oldest.buffer, &dataflow::Use::buffer) > 0) continue;
    wanted -= oldest.layout->size;
    if (oldest.unverified.empty()) continue;
    check_suspects(Store::of(oldest.buffer), {oldest.unverified, &device_});
  }
  return !obstacle_;
}

bool Submission::check_suspects(Store& store, const Suspects::Concern& concern) {
  if (!store.suspects.touch(concern)) return true;
  const StepRef earlier = store.comparisons_of(concern.range);
  const StepRef check = earlier ? earlier : Suspects::check(store, concern);
  return !check->pending() || !postpone(check);
}

void Submission::note_write(Store& store, const Box& box) {
  store.read_ahead.note_write();
  if (SharedMemory* shared = shared_here(store)) {
    shared->note_write(queue_.name(), device_, box);
    queue_.unwritten.insert(store.share());
  }
}

void Submission::write_back() {
  for (const auto& store : std::exchange(queue_.unwritten, {})) {
    // SYCL asks for an event with every launch. A recovery must find no work that has yet to begin.
    SharedMemory& shared = *store->shared();
    const bool can_wait = store->is_shared_everywhere && !queue_.context().guardian;
    result_.work.push_back(can_wait ? shared.write_back_soon(queue_.name())
                                    : shared.write_back(queue_.name()));
    // Out of order, a later command that follows the same launches does not follow this one.
    if (queue_.lane() == Lane::none && result_.work.back()->pending())
      queue_.unwritten.insert(store);
  }
}

// ---- Transfers ----

dataflow::Copy::Side Submission::side_of(const Portion& portion) const {
  Store& store = portion.memory->store();
  return {&store, portion.box, store.window_for(device_, portion.box.hull())};
}

void Submission::copy(const dataflow::Copy& command, CallerMemory memory) {
  const auto request = [&](dataflow::Planner& planner) { planner.copy(command); };
  for (const dataflow::Operation& operation : executor_.run(request, memory)) {
    const auto* transfer = std::get_if<dataflow::Transfer>(&operation.action);
    const StepRef target = Step::of(operation.target.completion);
    if (!target || (transfer != nullptr && transfer->replicates)) continue;
    result_.work.push_back(target);
    if (transfer == nullptr) continue;
    const StepRef source = Step::of(operation.source.completion);
    if (source->site == SiteId::client && source != target) result_.uploads.push_back(source);
    const StepRef& on_node = target->site != SiteId::client ? target : source;
    if (on_node->site == SiteId::client) continue;
    node_work_.need(on_node);
    ordered_ = on_node;
  }
  if (command.to.buffer != nullptr) Store::of(*command.to.buffer).free_host_memory_if_stale();
}

void Submission::plan(const WriteRequest& request) {
  const auto& [to, memory, host_box, host_owner, stays_on_host] = request;
  if (!is_delegate_ && postpone(SharedMemory::write_back_around(memory, host_box))) return;
  Store& store = to.memory->store();
  if (SharedMemory* shared = shared_here(store)) {
    if (!settle({store, to.box, false, true})) return;
    copy({nullptr, {.box = host_box}, {.box = to.box}}, {memory, store.mapped_memory()});
    result_.uploads.push_back(result_.work.emplace_back(shared->take(to.box)));
  } else if (stays_on_host || !store.can_be_on(device_)) {
    copy({nullptr, {.box = host_box}, {&store, to.box}}, {.from = memory});
    result_.uploads.push_back(result_.work.back());
  } else if (const auto target = side_of(to); settle({store, to.box, false, true, target.window})) {
    copy({&device_, {.box = host_box}, target}, {.from = memory});
    store.read_ahead.note_write();
    store.consolidate();
  }
}

void Submission::plan(const ReadRequest& request) {
  const auto& [from, memory, host_box, host_owner] = request;
  if (postpone(SharedMemory::write_back_around(memory, host_box))) return;
  Store& store = from.memory->store();
  if (!settle({store, from.box, true, false})) return;
  runtime().host_changed_at = ++runtime().moment;
  if (shared_here(store) != nullptr) {
    executor_.fetch_to_host(store, from.box, &device_);  // the bytes have to come there anyway
  } else if (!queue_.is_for_replay) {
    store.read_ahead.fetch(executor_, store, from.box, from.memory->span(), device_,
                           queue_.read_misses);
  }
  copy({&device_, {&store, from.box}, {.box = host_box}}, {.to = memory});
}

void Submission::plan(const CopyRequest& request) {
  Store& source = request.from.memory->store();
  Store& target = request.to.memory->store();
  const auto from = side_of(request.from);
  const auto to = side_of(request.to);
  settle({source, from.box, true, false, from.window});
  settle({target, to.box, false, true, to.window});
  const std::array<dataflow::Use, 2> uses{{{&source, from.window}, {&target, to.window}}};
  if (!settle_evictions(uses)) return;
  note_write(target, to.box);
  // The pieces of one object need not be whole pixels of an image.
  copy({&device_, from, to, !target.image()});
}

// ---- Work on the device ----

dataflow::Compute Submission::compute_of(const Footprint& footprint) const {
  // Objects that overlap must share their memory, as they would in the whole buffer.
  std::map<const Store*, std::vector<Range>> runs;
  for (const auto& [memory, bytes, is_window] : footprint.objects) {
    if (is_window || !memory->store().is_windowed_on(device_)) continue;
    runs[&memory->store()].push_back(bytes);
  }
  for (auto& [store, joined] : runs) {
    std::ranges::sort(joined, {}, &Range::begin);
    for (const Range run : std::exchange(joined, {})) {
      if (joined.empty() || !joined.back().overlaps(run)) joined.push_back(run);
      joined.back() = joined.back().hull(run);
    }
  }

  dataflow::Compute command{&device_};
  for (const auto& [memory, bytes, is_window] : footprint.objects) {
    Store& store = memory->store();
    Range needed = bytes;
    if (const auto found = runs.find(&store); found != runs.end() && !is_window) {
      needed = *std::ranges::upper_bound(found->second, bytes.begin, {}, &Range::end);
    }
    command.uses.push_back({&store, is_window ? bytes : store.window_for(device_, needed)});
  }
  for (const Footprint::Access& access : footprint.accesses) {
    const dataflow::View view{.shift = 0 - command.uses[access.object].window.begin};
    const auto add = [&](const Box& box) {
      command.accesses.push_back({access.object, {box, view}, access.reads, access.writes});
    };
    // A pointer stands for its whole allocation, of which the program may be writing another part.
    // Only one that passes what it has mapped whole can mean the kernel to use those bytes.
    Store& store = footprint.store_of(access);
    if (store.block() && access.box.contiguous() && store.has_loans()) {
      for (const Range run : store.unlent(access.box.hull(), position_.enqueued)) add(Box::of(run));
    } else {
      add(access.box);
    }
  }
  return command;
}

/// Returns false if the command is postponed.
bool Submission::settle(const Footprint& footprint, const dataflow::Compute& command) {
  for (const Footprint::Access& access : footprint.accesses) {
    settle({footprint.store_of(access), access.box, access.reads, access.writes,
            command.uses[access.object].window});
  }
  return settle_evictions({command.uses.data(), command.uses.size()});
}

void Submission::bind(const Footprint& footprint, Bound& bound) {
  const dataflow::Compute& command = bound.command;
  bound.plan = executor_.run([&](auto& planner) { planner.run_together({&command, 1}); });
  for (const Footprint::Access& access : footprint.accesses) {
    Store& store = footprint.store_of(access);
    if (access.suspicion != Suspicion::none) {
      store.suspects.add(*runtime().residency.find(bound.memory(access.object)), access.box.hull(),
                         access.suspicion, bound.step(), position_.planned);
    }
    if (access.writes || access.suspicion == Suspicion::strong) note_write(store, access.box);
    if (access.writes) store.free_host_memory_if_stale();
  }
}

View Submission::view_of(const Footprint& footprint, std::size_t object, Bound& bound) const {
  const Memory& memory = *footprint.objects[object].memory;
  const Range window = bound.command.uses[object].window;
  const Range seen = footprint.objects[object].is_window ? window : memory.span();
  View view{device_.storage(bound.memory(object), bound.dependencies()), seen.begin - window.begin,
            seen.size()};
  if (memory.image() && memory.parent() != nullptr) {
    const auto& [type, access, format, pixel_size, pixels] = *memory.image();
    view.image = {access, format, static_cast<std::uint32_t>(pixels.width / pixel_size),
                  static_cast<std::uint32_t>(type == CL_MEM_OBJECT_IMAGE2D ? pixels.rows : 0),
                  pixels.row_pitch};
  }
  return view;
}

void Submission::issue(Bound& bound, Action action, std::string_view name, std::size_t weight) {
  const StepRef& step = result_.tail = bound.step();
  // A part touches less than the object that it is given, which a driver cannot know.
  for (std::size_t use = 0; is_delegate_ && use < bound.command.uses.size(); ++use) {
    if (!Store::of(*bound.command.uses[use].buffer).has_sub_buffers()) continue;
    device_.isolate(*runtime().residency.find(bound.memory(use)), step, bound.dependencies());
  }
  executor_.issue(step, std::move(bound.dependencies()), std::move(action), weight);
  if (trace::enabled()) trace_work(step, device_, name, executor_.origin().task);
  result_.work.push_back(step);
}

void Submission::plan(const LaunchRequest& request) {
  Bound bound{compute_of(request.footprint)};
  if (!settle(request.footprint, bound.command)) return;
  bind(request.footprint, bound);
  Launch launch = request.launch;
  NodeProgram& program = *request.executable->on(device_);
  std::vector<ArgumentValue>& sent = program.kernels[launch.kernel].sent_arguments;
  std::size_t object = 0;
  for (std::uint32_t index = 0; index < sent.size(); ++index) {
    const auto send_if_changed = [&](const ArgumentValue& value) {
      if (sent[index] != value) launch.changed.push_back({index, sent[index] = value});
    };
    std::holds_alternative<View>(request.arguments[index])
        ? send_if_changed(view_of(request.footprint, object++, bound))
        : send_if_changed(request.arguments[index]);
  }
  for (; object < request.footprint.objects.size(); ++object) {
    launch.indirect.push_back(device_.storage(bound.memory(object), bound.dependencies()));
  }
  const std::string& name = request.executable->built.kernels[launch.kernel].name;
  program.address(launch);
  request.executable->has_run = true;
  issue(bound, std::move(launch), request.name.empty() ? name : request.name);
}

void Submission::plan(const DriverRequest& request) {
  Bound bound{compute_of(request.footprint)};
  if (!settle(request.footprint, bound.command)) return;
  bind(request.footprint, bound);
  std::size_t object = 0;
  const Overloaded bind_field{
      [&](View& view) { view = view_of(request.footprint, object++, bound); },
      [&](Extent& extent) {
        extent.box.offset -= bound.command.uses[object].window.begin;
        extent.storage = device_.storage(bound.memory(object++), bound.dependencies());
      },
      [&](ProgramId& program) { program = request.executable->on(device_)->id; },
      [](auto& /*other*/) {}};
  const auto bind_fields = [&](auto&... fields) { (bind_field(fields), ...); };
  Action action = request.action;
  std::visit(
      [&](auto& each) {
        if constexpr (requires { each.serialize(bind_fields); }) each.serialize(bind_fields);
      },
      action);
  issue(bound, std::move(action), request.name);
}

void Submission::plan(const SequenceRequest& request) {
  if (request.recording->instructions().empty()) return;
  settle(*request.recording);
  if (!obstacle_) plan_settled(*request.recording, std::nullopt);
}

void Submission::settle(const Recording& recording) {
  settle(recording.footprint(), compute_of(recording.footprint()));
}

StepRef Submission::plan_settled(const Recording& recording, std::optional<Membership> membership) {
  Bound bound{compute_of(recording.footprint())};
  bind(recording.footprint(), bound);
  Sequence sequence{.instructions = recording.instructions_for(device_),
                    .membership = std::move(membership)};
  for (std::size_t object = 0; object < recording.footprint().objects.size(); ++object) {
    sequence.objects.push_back(view_of(recording.footprint(), object, bound));
  }
  issue(bound, std::move(sequence), "sequence", recording.instructions().size());
  return result_.tail;
}

// ---- Only saying where bytes are to be ----

void Submission::plan(const MapRequest& request) {
  Store& store = request.mapped.memory->store();
  const Box& box = request.mapped.box;
  const bool discards = request.flags == CL_MAP_WRITE_INVALIDATE_REGION;
  if (!settle({store, box, !discards, true})) return;
  const auto step = std::make_shared<Step>(SiteId::client);
  Dependencies dependencies;
  if (discards) {
    // The host's bytes are the only ones from now on, so that no eviction lands on them.
    store.directory.claim(store.host, {box});
    store.host.hazards.write(box, step, dependencies);
  } else {
    executor_.fetch_to_host(store, box, &device_);
    if (request.flags != CL_MAP_READ) dependencies = store.host.hazards.users(box);
    if (request.edits && store.shared() == nullptr)
      dependencies.need(request.edits->begin(store, box));
    store.host.hazards.read(box, step, dependencies);
  }
  step->wait_for(dependencies);
  step->seal();
  result_.work.push_back(step);
}

/// The bytes leave when a device next needs them.
void Submission::plan(const UnmapRequest& request) {
  Store& store = request.written.memory->store();
  const Box& box = request.written.box;
  if (!settle({store, box, false, true})) return;
  SharedMemory* shared = store.shared();
  if (shared == nullptr) return void(postpone(request.edits->claim(store, box)));
  if (postpone(shared->take_edits(box, std::max(position_.enqueued, runtime().host_changed_at))))
    return;
  // The program's memory is read until the twin has the edits.
  for (const CompletionRef& writer : store.host.hazards.writers(box).needs) {
    result_.uploads.push_back(Step::of(writer));
  }
}

void Submission::plan(const MigrateRequest& request) {
  const bool to_host = (request.flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
  const bool keeps_content = (request.flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0;
  Footprint footprint;
  for (const auto& [memory, box] : request.portions) {
    if (!to_host && !memory->store().can_be_on(device_)) continue;
    footprint.accesses.push_back({footprint.objects.size(), box, keeps_content, false});
    footprint.objects.push_back({memory, memory->span()});
  }
  const dataflow::Compute command = compute_of(footprint);
  for (const Footprint::Access& access : footprint.accesses) {
    settle({footprint.store_of(access), access.box, true, false,
            to_host ? std::nullopt : std::optional(command.uses[access.object].window)});
  }
  if (obstacle_) return;
  const auto migrate = [&](dataflow::Planner& planner) {
    if (!to_host) return planner.prefetch(command);
    for (const Footprint::Access& access : footprint.accesses) {
      if (keeps_content) planner.fetch(footprint.store_of(access).host, {access.box}, &device_);
    }
  };
  for (const dataflow::Operation& operation : executor_.run(migrate)) {
    const auto* transfer = std::get_if<dataflow::Transfer>(&operation.action);
    if (transfer == nullptr || transfer->to.on_host() != to_host) continue;
    result_.work.push_back(Step::of(operation.target.completion));
  }
}

}  // namespace vcl::icd
