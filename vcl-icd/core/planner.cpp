#include "vcl-icd/core/planner.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "vcl-icd/core/queue.hpp"
#include "vcl-icd/core/shared_memory.hpp"
#include "vcl-icd/plan/moves.hpp"

namespace vcl::icd {
Planner::Planner(Queue& queue, plan::Edges on_nodes, plan::Edges on_host, Position position,
                 bool timed, trace::TaskId task)
    : queue_(queue),
      place_(queue.memory()->place()),
      on_nodes_(std::move(on_nodes)),
      on_host_(std::move(on_host)),
      position_(position),
      timed_(timed),
      issuer_(queue.context().share(), task) {}

// ---- Finding the newest bytes ----

bool Planner::postpone(const StepRef& obstacle) {
  if (obstacle && !obstacle_) obstacle_ = obstacle;
  return obstacle != nullptr;
}

SharedMemory* Planner::shared_here(const Store& store) const {
  return queue_.device().limits().shares_host_memory ? store.shared() : nullptr;
}

bool Planner::settle(const Access& access, bool on_host) {
  Store& store = *access.store;
  const plan::Range range{access.box.offset, access.box.end()};
  if ((access.writes || on_host) && postpone(store.comparisons_of(range))) return false;

  const Suspects::Concern concern{range, place_, position_.horizon, on_host,
                                  on_host ? Suspicion::faint : Suspicion::strong};
  if (access.reads && !check_suspects(store, concern)) return false;

  // Work on the host finds the program's edits where they are.
  SharedMemory* shared = shared_here(store);
  if (shared == nullptr || (on_host && access.writes)) return true;
  const std::uint64_t moment = std::max(position_.enqueued, runtime().host_changed_at);
  return !postpone(shared->take_edits(mover_, access.box, moment));
}

bool Planner::settle(std::span<const Access> accesses) {
  for (const Access& access : accesses) settle(access);
  if (!obstacle_) check_before_eviction(accesses);
  return !obstacle_;
}

/// An input that is found unchanged is dropped, where it would otherwise have to be sent back.
void Planner::check_before_eviction(std::span<const Access> accesses) {
  std::uint64_t needed = 0;
  for (const Access& access : accesses) {
    if (access.store->find(place_) == nullptr) needed += access.store->size();
  }
  std::uint64_t excess = needed > 0 ? queue_.memory()->excess(needed) : 0;
  for (Store* store : queue_.memory()->residents()) {
    if (excess == 0) return;
    if (std::ranges::count(accesses, store, &Access::store) > 0) continue;
    excess -= std::min(excess, store->size());
    if (const auto range = store->suspects.strong_at(place_)) {
      check_suspects(*store, {*range, place_, 0, true});
    }
  }
}

bool Planner::check_suspects(Store& store, const Suspects::Concern& concern) {
  if (!store.suspects.touch(concern)) return true;
  const StepRef earlier = store.comparisons_of(concern.range);
  const StepRef check = earlier ? earlier : Suspects::check(store.shared_from_this(), concern);
  return !check->pending() || !postpone(check);
}

void Planner::note_write(Store& store, const Box& box) {
  if (SharedMemory* shared = shared_here(store)) {
    shared->note_write(queue_.id(), place_, box);
    queue_.unwritten.insert(store.shared_from_this());
  }
}

void Planner::write_back() {
  for (const auto& store : std::exchange(queue_.unwritten, {})) {
    result_.work.push_back(store->shared()->write_back(queue_.id()));
    // Out of order, a later command that follows the same launches does not follow this one.
    if (queue_.lane() == QueueId::none && result_.work.back()->pending())
      queue_.unwritten.insert(store);
  }
}

// ---- Transfers ----

void Planner::transfer(const End& from, const End& to) {
  const Duty duty{on_nodes_, on_host_, queue_.id(), timed_};
  const auto [source, target] = mover_.move(from, to, &duty);
  result_.work.push_back(target);
  if (source->site == SiteId::client && source != target) result_.uploads.push_back(source);
  const StepRef& on_node = target->site != SiteId::client ? target : source;
  if (on_node->site == SiteId::client) return;
  node_work_.need(on_node);
  ordered_ = on_node;
}

void Planner::write(Store& store, const Box& box, const void* memory, const Box& host_box) {
  if (postpone(SharedMemory::write_back_around(memory, host_box))) return;
  // An upload only reads it.
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(memory));  // NOLINT(*-const-cast)
  SharedMemory* shared = shared_here(store);
  if (!settle({&store, box, false, true}, shared != nullptr)) return;
  if (shared != nullptr) {
    transfer({.box = host_box, .memory = bytes}, {.box = box, .memory = store.mapped_memory()});
    result_.uploads.push_back(result_.work.emplace_back(shared->take(mover_, box)));
    return;
  }

  mover_.allocate(store, queue_.memory());
  for (const plan::Move& piece : plan::pipeline({plan::host, host_box, box})) {
    transfer({.box = piece.source, .memory = bytes}, {&store, place_, piece.target});
  }
  store.free_host_memory_if_stale();
}

void Planner::read(Store& store, const Box& box, void* memory, const Box& host_box) {
  if (postpone(SharedMemory::write_back_around(memory, host_box))) return;
  if (!settle({&store, box, true, false}, true)) return;
  runtime().host_changed_at = ++runtime().moment;
  // By way of the host's copy, since the bytes have to come there anyway.
  if (shared_here(store) != nullptr) mover_.fetch(store, box, plan::host, place_);
  pull(store, box, plan::host, {.box = host_box, .memory = static_cast<std::byte*>(memory)});
}

/// Moves each part of `source` to `to`, straight from where it is nearest to `place`.
void Planner::pull(Store& store, const Box& source, plan::Place place, const End& to) {
  const auto parts = store.directory.locate(source, {place, place_, runtime().lost()});
  for (const plan::Move& move : plan::plan_moves(parts, source, to.box)) {
    const End target{to.store, to.place, move.target, to.memory};
    if (move.from) {
      transfer({&store, *move.from, move.source}, target);
      continue;
    }
    // What was never written reads as zeros.
    const auto step = std::make_shared<HostStep>();
    step->wait_for(on_host_);
    step->use(HostStep::Use::write, target.memory, target.box);
    step->run([target](bool doomed, const Ended& ended) {
      const Box rows = target.box.simplified();
      const auto clear = [&](std::uint64_t at) { std::memset(target.memory + at, 0, rows.width); };
      if (!doomed) rows.for_each_row(clear);
      ended({});
    });
    step->want();
    result_.work.push_back(step);
  }
}

void Planner::run(const CopyRequest& request) {
  Store& from = request.from.memory->store();
  Store& to = request.to.memory->store();
  const Box& source = request.from.box;
  const Box& target = request.to.box;
  if (!settle(std::array{Access{&from, source, true, false}, Access{&to, target, false, true}}))
    return;
  note_write(to, target);
  mover_.pin(from);
  mover_.allocate(to, queue_.memory());

  // A source with no storage here gets none: a halo must not cost the memory of its whole matrix.
  // The pieces of an image are not whole pixels of another, so only buffers are pulled in pieces.
  const auto parts = from.directory.locate(source, {place_, place_, runtime().lost()});
  const bool defined = std::ranges::all_of(parts, [](const auto& part) { return !!part.place; });
  if (from.find(place_) == nullptr && defined && (parts.size() == 1 || !to.is_image())) {
    pull(from, source, place_, {&to, place_, target});
  } else {
    mover_.allocate(from, queue_.memory());
    mover_.fetch(from, source, place_, place_);
    transfer({&from, place_, source}, {&to, place_, target});
  }
  to.free_host_memory_if_stale();
}

// ---- Driver commands ----

StepRef Planner::make_main_step() const {
  StepRef step = issuer_.make_step(place_.site);
  step->lane = queue_.lane();
  return step;
}

void Planner::issue_main(const StepRef& step, plan::Edges edges, Action action,
                         std::string_view name, std::size_t weight) {
  edges.add(on_nodes_);
  issuer_.issue(step, std::move(edges),
                {.queue = queue_.id(), .timed = timed_, .action = std::move(action)}, weight);
  if (trace::enabled()) issuer_.trace_work(step, queue_.device(), name);
  result_.work.push_back(step);
  result_.tail = step;
}

View Planner::view_of(Memory& memory, plan::Edges& edges) const {
  Store& store = memory.store();
  View view{Mover::extent({&store, place_, {}}, edges).storage, memory.offset(), memory.size()};
  if (memory.image() && !store.is_image()) {
    view.size = memory.parent()->size();
    view.format = memory.image()->format;
    view.pixels = memory.image()->pixels.width / memory.image()->pixel_size;
  }
  return view;
}

/// Records a driver command's accesses, once their stores have storage, and returns its step.
StepRef Planner::plan_accesses(const std::vector<Access>& accesses, plan::Edges& edges) {
  for (const Access& access : accesses) {
    if (access.reads) mover_.fetch(*access.store, access.box, place_, place_);
  }
  StepRef step = make_main_step();
  for (const Access& access : accesses) {
    if (access.reads) access.store->directory.read(place_, access.box, step, edges);
  }
  for (const Access& access : accesses) {
    if (access.suspicion != Suspicion::none) {
      access.store->suspects.add(place_, {access.box.offset, access.box.end()}, access.suspicion,
                                 step, position_.planned);
    }
    if (access.writes || access.suspicion == Suspicion::strong)
      note_write(*access.store, access.box);
    if (!access.writes) continue;
    access.store->directory.write(place_, access.box, step, edges);
    access.store->free_host_memory_if_stale();
  }
  return step;
}

void Planner::run(const FillRequest& request) {
  const auto& [memory, box] = request.to;
  if (!settle({&memory->store(), box, false, true})) return;
  mover_.allocate(memory->store(), queue_.memory());
  plan::Edges edges;
  const StepRef step = plan_accesses({{&memory->store(), box, false, true}}, edges);
  const Extent target = Mover::extent({&memory->store(), place_, box}, edges);
  issue_main(step, std::move(edges), Fill{target, request.pattern}, "fill");
}

void Planner::run(const FillImageRequest& request) {
  const auto& [image, box] = request.to;
  if (!settle({&image->store(), box, false, true})) return;
  mover_.allocate(image->store(), queue_.memory());
  plan::Edges edges;
  const StepRef step = plan_accesses({{&image->store(), box, false, true}}, edges);
  FillImage fill = request.fill;
  fill.image = view_of(*image, edges);
  issue_main(step, std::move(edges), fill, "fill");
}

void Planner::run(const Recording& recording) {
  if (recording.instructions().empty() || !settle(recording.accesses())) return;
  for (const auto& object : recording.objects()) mover_.pin(object->store());
  for (const auto& object : recording.objects()) mover_.allocate(object->store(), queue_.memory());
  plan::Edges edges;
  const StepRef step = plan_accesses(recording.accesses(), edges);
  Sequence sequence{.instructions = recording.instructions()};
  for (const auto& object : recording.objects()) {
    sequence.objects.push_back(view_of(*object, edges));
  }
  issue_main(step, std::move(edges), std::move(sequence), "sequence",
             recording.instructions().size());
}

void Planner::run(const LaunchRequest& request) {
  if (!settle(request.accesses)) return;
  for (const LaunchArgument& argument : request.arguments) {
    if (argument.memory) mover_.pin(argument.memory->store());
  }
  for (const LaunchArgument& argument : request.arguments) {
    if (argument.memory) mover_.allocate(argument.memory->store(), queue_.memory());
  }
  plan::Edges edges;
  const StepRef step = plan_accesses(request.accesses, edges);

  Launch launch = request.launch;
  std::vector<ArgumentValue>& sent = request.executable->sent_arguments(launch.kernel);
  for (std::uint32_t index = 0; index < sent.size(); ++index) {
    const LaunchArgument& argument = request.arguments[index];
    const auto send_if_changed = [&](const ArgumentValue& value) {
      if (sent[index] != value) launch.changed.push_back({index, sent[index] = value});
    };
    argument.memory ? send_if_changed(view_of(*argument.memory, edges))
                    : send_if_changed(argument.value);
  }
  const std::string& name = request.executable->built.kernels[launch.kernel].name;
  issue_main(step, std::move(edges), std::move(launch), name);
}

// ---- The host's copy ----

void Planner::map(Store& store, const Box& box, cl_map_flags flags) {
  if (!settle({&store, box, flags != CL_MAP_WRITE_INVALIDATE_REGION, true}, true)) return;
  const auto step = std::make_shared<Step>(SiteId::client);
  plan::Edges edges;
  if (flags == CL_MAP_WRITE_INVALIDATE_REGION) {
    // The host's bytes are the only ones from now on, so that no eviction lands on them.
    store.directory.write(plan::host, box, step, edges);
  } else {
    mover_.fetch(store, box, plan::host, place_);
    if (flags != CL_MAP_READ) store.directory.reserve(plan::host, box, edges);
    store.directory.read(plan::host, box, step, edges);
  }
  step->wait_for(edges);
  step->seal();
  result_.work.push_back(step);
}

/// The bytes leave when a device next needs them.
void Planner::unmap_written(Store& store, const Box& box) {
  if (!settle({&store, box, false, true}, true)) return;
  if (SharedMemory* shared = store.shared())
    return result_.work.push_back(shared->take(mover_, box));
  plan::Edges unused;
  store.directory.write(plan::host, box, nullptr, unused);
}

void Planner::migrate(const std::vector<std::shared_ptr<Memory>>& objects,
                      cl_mem_migration_flags flags) {
  const bool to_host = (flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
  for (const auto& object : objects)
    settle({&object->store(), object->whole(), true, false}, to_host);
  if (obstacle_) return;
  for (const auto& object : objects) {
    if (!to_host) mover_.allocate(object->store(), queue_.memory());
    if ((flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0) continue;
    for (const StepRef& arrival :
         mover_.fetch(object->store(), object->whole(), to_host ? plan::host : place_, place_)) {
      result_.work.push_back(arrival);
    }
  }
}

Planner::Result Planner::finish() && {
  if (result_.tail) return std::move(result_);
  if (node_work_.needs.size() == 1 && ordered_->site == place_.site) {
    result_.tail = ordered_;
    result_.tail->lane = queue_.lane();
  } else if (!node_work_.empty() || !on_nodes_.empty()) {
    result_.tail = make_main_step();
    node_work_.add(on_nodes_);
    issuer_.issue(result_.tail, std::move(node_work_), {.queue = queue_.id()});
  }
  return std::move(result_);
}

}  // namespace vcl::icd
