#include "vcl-icd/core/mover.hpp"

#include <algorithm>

#include "vcl-icd/core/shared_memory.hpp"
#include "vcl-icd/plan/moves.hpp"

namespace vcl::icd {
namespace {

std::uint64_t next_command_serial() {
  static std::uint64_t last = 0;
  return ++last;
}

/// Puts a host end in the step's name, and returns its bytes.
std::shared_ptr<Region> claim(const End& end, HostStep& step, HostStep::Use use) {
  std::byte* base = end.store != nullptr ? end.store->host_memory() : end.memory;
  step.use(use, base, end.box);
  return std::make_shared<MemoryRegion>(base, end.box,
                                        end.store != nullptr ? end.store->host_owner() : nullptr);
}

/// Takes a stream into `target`, and if its sender fails, another from a spare.
void receive(OpId stream, const std::shared_ptr<Region>& target,
             const std::shared_ptr<Spares>& spares, Ended ended) {
  if (!spares) return runtime().inbox().open(stream, target, std::move(ended));
  runtime().inbox().open(stream, target, [target, spares, ended](Outcome outcome) {
    std::optional<OpId> again;
    if (outcome.failed() && outcome.cause.empty()) {
      const Runtime::Lock lock;
      if (const std::optional<SiteId> from = spares->next()) {
        again = take_next(runtime().last_download);
        runtime().inbox().expect(*again, *from, target->size());
        spares->send(SiteId::client, *again);
        runtime().flush_soon();
      }
    }
    again ? receive(*again, target, spares, ended) : ended(std::move(outcome));
  });
}

HostStep& as_host_step(const StepRef& step) { return static_cast<HostStep&>(*step); }

}  // namespace

Mover::Mover(Issuer& issuer) : issuer_(issuer), serial_(next_command_serial()) {}

// ---- Room ----

void Mover::allocate(Store& store, const std::shared_ptr<DeviceMemory>& memory) {
  pin(store);
  if (store.find(memory->place()) == nullptr) make_room(*memory, store.size());
  Store::Allocation& allocation = store.allocate(memory);
  if (store.has_sub_buffers && memory->is_discrete && !std::exchange(allocation.subdivided, true)) {
    subdivide(store, memory->place());
  }
}

/// What is under way may use the whole buffer, so all that follows waits for it.
void Mover::subdivide(Store& store, plan::Place place) {
  Store::Allocation& allocation = *store.find(place);
  runtime().link(place.site).post(Subdivide{allocation.id});
  plan::Edges earlier = store.directory.users(place);
  if (earlier.empty()) return;
  earlier.follow(allocation.fence);
  allocation.fence = issuer_.make_step(place.site);
  issuer_.issue(allocation.fence, std::move(earlier), {});
}

/// If the command's own objects do not fit together, the driver has the last word.
void Mover::make_room(DeviceMemory& memory, std::uint64_t size) {
  const plan::Place place = memory.place();
  plan::Edges leaving;
  for (const bool may_spill : {false, true}) {
    for (auto next = memory.residents().begin();
         !memory.has_room(size, leaving) && next != memory.residents().end();) {
      Store& store = **next++;
      if (store.pinned_by == serial_) continue;
      if (may_spill) spill(store, place);
      if (may_spill || (store.directory.only_at(place, runtime().lost()).empty() &&
                        !store.suspects.strong_at(place))) {
        store.evict(place);
      }
    }
  }
  if (leaving.empty()) return;
  leaving.follow(memory.fence);
  memory.fence = issuer_.make_step(place.site);
  issuer_.issue(memory.fence, std::move(leaving), {});
}

void Mover::spill(Store& store, plan::Place place) {
  if (const auto suspected = store.suspects.strong_at(place)) {
    // There is no time to compare now, so the kernels are taken to have written.
    plan::Edges edges;
    const StepRef writer = issuer_.make_step(place.site);
    for (const auto& [range, twin] :
         store.directory.twins_of(place, *suspected, runtime().lost())) {
      const Box box = Box::linear(range.begin, range.size());
      store.directory.read(place, box, writer, edges);
      store.directory.write(place, box, writer, edges);
    }
    issuer_.issue(writer, std::move(edges), {});
  }
  std::erase_if(store.spills.after, [](const plan::OpRef& op) { return !op->pending(); });
  for (const plan::Range& range : store.directory.only_at(place, runtime().lost())) {
    const Box box = Box::linear(range.begin, range.size());
    store.spills.follow(move({&store, place, box}, {&store, plan::host, box}, nullptr).target);
  }
}

// ---- Transfers ----

std::vector<StepRef> Mover::fetch(Store& store, const Box& box, plan::Place place,
                                  plan::Place near) {
  std::vector<plan::Part> parts = store.directory.locate(box, {place, near, runtime().lost()});
  std::erase_if(parts, [&](const plan::Part& part) { return part.place.value_or(place) == place; });
  std::vector<StepRef> arrivals;
  if (parts.empty()) return arrivals;
  for (const plan::Move& whole : plan::plan_moves(parts, box, box)) {
    const bool pass_on = whole.source.size() >= plan::Directory::chain_size &&
                         *whole.from != plan::host && place != plan::host &&
                         store.directory.only_at(*whole.from, runtime().lost()).empty();
    for (const auto& [from, source, target] : plan::pipeline(whole, pass_on)) {
      arrivals.push_back(move({&store, *from, source}, {&store, place, target}, nullptr).target);
    }
  }
  return arrivals;
}

Extent Mover::extent(const End& end, plan::Edges& edges) {
  const Store::Allocation& allocation = *end.store->find(end.place);
  edges.follow(allocation.fence);
  return {allocation.id, end.box};
}

StepRef Mover::make_step(SiteId site) const {
  return site == SiteId::client ? std::make_shared<HostStep>() : issuer_.make_step(site);
}

/// For a transfer between two sites. Returns the copies that can stand in for its source, if any.
std::shared_ptr<Spares> Mover::make_target_step(const Half& from, Half& to) const {
  const SiteId site = to.end.place.site;
  std::shared_ptr<Spares> spares;
  if (from.end.place != plan::host) {
    spares = Spares::find(*from.end.store, from.end.box, from.end.place.site, site);
  }
  if (spares && site != SiteId::client) {
    to.step = make_receive_step(site, spares);
    to.step->observer = from.step->observer;
  } else {
    to.step = make_step(site);
  }
  if (spares) spares->reserve_for(to.step);
  return spares;
}

Moved Mover::move(const End& from, const End& to, const Duty* duty) {
  // This may fail, and must do so before the directory has heard of the transfer.
  if (to.store != nullptr && to.place == plan::host) to.store->host_memory();

  Half source{from, make_step(from.place.site)};
  Half target{to, source.step};
  std::shared_ptr<Spares> spares;
  if (from.place.site != to.place.site) spares = make_target_step(source, target);
  if (from.store != nullptr) {
    from.store->directory.read(from.place, from.box, source.step, source.edges);
  }
  if (to.store != nullptr) {
    const auto record = duty != nullptr ? &plan::Directory::write : &plan::Directory::replicate;
    (to.store->directory.*record)(to.place, to.box, target.step, target.edges);
  }
  const bool timed = duty != nullptr && duty->timed;
  if (duty != nullptr && (to.place != plan::host || from.place != plan::host)) {
    (to.place != plan::host ? target : source).edges.add(duty->on_nodes);
  }

  if (from.place == plan::host) {
    to.place == plan::host ? copy_on_host(source, target, duty) : upload(source, target, timed);
  } else if (to.place == plan::host) {
    HostStep& step = as_host_step(target.step);
    SharedMemory* shared = to.store != nullptr ? to.store->shared() : nullptr;
    download(
        source, target,
        shared != nullptr ? shared->claim(to.box, step) : claim(to, step, HostStep::Use::write),
        std::move(spares));
  } else if (source.step == target.step) {
    copy_on_node(source, target, duty);
  } else {
    const Extent here = extent(from, source.edges);
    const Extent there = extent(to, target.edges);
    issuer_.connect(source.step, std::move(source.edges), here, target.step,
                    std::move(target.edges), there, timed, spares != nullptr);
  }
  if (trace::enabled() && (from.place != plan::host || to.place != plan::host)) {
    issuer_.trace_transfer(source.step, target.step, to.box.size());
  }
  return {source.step, target.step};
}

void Mover::copy_on_host(Half& from, Half& to, const Duty* duty) {
  HostStep& step = as_host_step(to.step);
  step.wait_for(from.edges);
  step.wait_for(to.edges);
  if (duty != nullptr) step.wait_for(duty->on_host);
  step.run([source = claim(from.end, step, HostStep::Use::read),
            target = claim(to.end, step, HostStep::Use::write)](bool doomed, const Ended& ended) {
    doomed ? ended({}) : copy_region(source, target, ended);
  });
  step.want();  // an upload may come to wait for it, and no node would know
}

void Mover::copy_on_node(Half& from, Half& to, const Duty* duty) {
  const Copy copy{extent(from.end, from.edges), extent(to.end, to.edges)};
  to.edges.add(from.edges);
  const bool in_lane = duty != nullptr && from.end.place == to.end.place;
  issuer_.issue(to.step, std::move(to.edges),
                {.queue = in_lane ? duty->queue : QueueId::none,
                 .timed = duty != nullptr && duty->timed,
                 .action = copy});
}

void Mover::upload(Half& from, Half& to, bool timed) {
  // A short stream is copied for the socket, so its bytes count towards the link's window.
  const std::uint64_t size = to.end.box.size();
  const std::size_t weight = 1 + (size <= Outbox::copy_limit ? size / 4096 : 0);
  const Extent target = extent(to.end, to.edges);
  issuer_.issue(to.step, std::move(to.edges),
                {.timed = timed, .action = Receive{SiteId::client, target}}, weight);

  HostStep& step = as_host_step(from.step);
  step.wait_for(from.edges);
  step.upload(claim(from.end, step, HostStep::Use::read), to.step->site, to.step->id);
  if (size >= Link::full_batch) runtime().flush_soon();
}

void Mover::download(Half& from, Half& to, std::shared_ptr<Region> target,
                     std::shared_ptr<Spares> spares, bool digests) {
  const OpId stream = take_next(runtime().last_download);
  runtime().inbox().expect(stream, from.step->site, target->size());
  const Extent source = extent(from.end, from.edges);
  issuer_.issue(from.step, std::move(from.edges),
                {.action = Send{SiteId::client, stream, source, settings().compression, digests}});

  HostStep& step = as_host_step(to.step);
  step.wait_for(to.edges);
  // A reservation of the host's copy ends only when a node has reported.
  for (const plan::OpRef& earlier : to.edges.after) Step::of(earlier)->want();
  step.run(
      [target = std::move(target), spares = std::move(spares), stream](bool doomed, Ended ended) {
        receive(stream, doomed ? nullptr : target, doomed ? nullptr : spares, std::move(ended));
      });
}

Digesting Mover::digest(const End& of, plan::Edges edges) {
  const auto digests = make_digests(of.box.size());
  Half source{of, make_step(of.place.site), std::move(edges)};
  of.store->directory.read(of.place, of.box, source.step, source.edges);
  if (of.place != plan::host) {
    Half target{of, make_step(SiteId::client)};
    download(source, target, region_of(digests), nullptr, true);
    return {target.step, digests};
  }
  HostStep& step = as_host_step(source.step);
  step.wait_for(source.edges);
  step.run(
      [region = claim(of, step, HostStep::Use::read), digests](bool doomed, const Ended& ended) {
        doomed ? ended({}) : digest_region(region, digests, ended);
      });
  return {source.step, digests};
}

}  // namespace vcl::icd
