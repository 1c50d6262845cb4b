#include "vcl-icd/executor/executor.hpp"

#include <cstring>

#include "vcl-icd/executor/fallbacks.hpp"
#include "vcl-icd/executor/shared_memory.hpp"
#include "vcl-icd/executor/spans.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::icd {
namespace {

CreateStorage creation_of(const dataflow::Endpoint& memory) {
  const Store& store = Store::of(*memory.buffer);
  const PhysicalDevice& device = PhysicalDevice::of(*memory.device);
  CreateStorage creation{StorageId{raw(memory.allocation)}, device.id(), memory.box.size(),
                         store.image()};
  if (!store.can_be_on(device)) {
    throw ClError(CL_INVALID_OPERATION, device.describe() + " cannot reach a pointer's memory");
  }
  if (const auto& block = store.block())
    creation.placement = {block->arena->id(), block->addresses.begin};
  return creation;
}

/// Takes a stream into `target`, and if its sender fails, another from a fallback.
void receive(OpId stream, const std::shared_ptr<Region>& target,
             const std::shared_ptr<Fallbacks>& fallbacks, Ended ended) {
  if (!fallbacks) return runtime().inbox().open(stream, target, std::move(ended));
  runtime().inbox().open(stream, target, [target, fallbacks, ended](Outcome outcome) {
    std::optional<OpId> again;
    if (outcome.failed() && outcome.cause.empty()) {
      const Runtime::Lock lock;
      if (const std::optional<SiteId> from = fallbacks->next()) {
        again = take_next(runtime().last_download);
        runtime().inbox().expect(*again, *from, target->size());
        fallbacks->send(SiteId::client, *again);
        runtime().flush_soon();
      }
    }
    again ? receive(*again, target, fallbacks, ended) : ended(std::move(outcome));
  });
}

}  // namespace

const Origin& Executor::no_command() {
  static const auto* const none = new Origin;  // never destroyed, like the runtime
  return *none;
}

// ---- While planning ----

// A node's limits and the host's memory are asked now, so that a refusal loses no data.
void Executor::prepare(dataflow::Operation& operation) {
  std::visit(
      Overloaded{
          [](const dataflow::Allocate& allocate) {
            PhysicalDevice::of(*allocate.memory.device).link().admit(creation_of(allocate.memory));
          },
          [](const dataflow::Free& free) {
            PhysicalDevice::of(*free.device).link().admit(Release{StorageId{raw(free.allocation)}});
          },
          [&](const dataflow::Clear&) { operation.target.completion = make_step(SiteId::client); },
          [&](const dataflow::Transfer& transfer) { prepare(transfer, operation); },
          [&](const dataflow::Launch& launch) {
            operation.target.completion = make_queued_step(PhysicalDevice::of(*launch.device));
          }},
      operation.action);
}

void Executor::prepare(const dataflow::Transfer& transfer, dataflow::Operation& operation) const {
  if (transfer.to.on_host() && transfer.to.buffer) transfer.to.buffer->host_memory();
  const SiteId receiver = site_of(transfer.to.device);
  StepRef source = make_step(site_of(transfer.from.device));
  StepRef target = source;
  if (receiver != SiteId::client && !transfer.fallbacks.empty()) {
    target = std::make_shared<ReceiveStep>(receiver);
    target->observer = origin_.observer;
  } else if (receiver != source->site) {
    target = make_step(receiver);
  }
  operation.source.completion = std::move(source);
  operation.target.completion = std::move(target);
}

StepRef Executor::make_step(SiteId site) const {
  return site == SiteId::client ? std::make_shared<HostStep>() : issuer_.make_step(site);
}

StepRef Executor::make_queued_step(const PhysicalDevice& device) const {
  StepRef step = issuer_.make_step(device.site());
  step->lane = origin_.lane;
  return step;
}

// ---- Running a plan ----

void Executor::start(dataflow::Plan& plan, CallerMemory memory) {
  for (dataflow::Operation& operation : plan.operations) {
    const auto end = [](const auto& place, dataflow::Operation::Side& side, const void* caller) {
      // NOLINTNEXTLINE(*-const-cast): a source is only read
      auto* bytes = static_cast<std::byte*>(const_cast<void*>(caller));
      return End{place, Step::of(side.completion), std::move(side.dependencies), bytes};
    };
    std::visit(Overloaded{[&](const dataflow::Allocate& each) { allocate(each.memory); },
                          [&](const dataflow::Free& each) {
                            PhysicalDevice& device = PhysicalDevice::of(*each.device);
                            device.link().post_admitted(Release{StorageId{raw(each.allocation)}});
                            Dependencies& users = operation.target.dependencies;
                            if (auto buffer = each.buffer.lock())
                              Store::of(*buffer).note_eviction(each.allocation, users);
                            device.freed(each.allocation, each.size, std::move(users));
                          },
                          [&](const dataflow::Clear& each) {
                            clear(end(each.target, operation.target, memory.to));
                          },
                          [&](const dataflow::Transfer& each) {
                            transfer(each, end(each.from, operation.source, memory.from),
                                     end(each.to, operation.target, memory.to));
                          },
                          [](const dataflow::Launch&) {}},
               operation.action);
  }
}

void Executor::issue(const StepRef& step, Dependencies dependencies, Action action,
                     std::size_t weight) {
  dependencies.add(origin_.on_nodes);
  const bool timed = origin_.timed && !std::holds_alternative<Marker>(action);
  issuer_.issue(step, std::move(dependencies),
                {.queue = origin_.queue, .timed = timed, .action = std::move(action)}, weight);
}

void Executor::allocate(const dataflow::Endpoint& memory) {
  PhysicalDevice& device = PhysicalDevice::of(*memory.device);
  device.link().post_admitted(creation_of(memory));
  const Store& store = Store::of(*memory.buffer);
  device.allocated(memory.allocation, memory.box.size(),
                   store.block() ? store.block()->users_on(device.site()) : Dependencies(),
                   issuer_);
  if (store.has_sub_buffers()) device.subdivide(memory.allocation, {}, issuer_);
}

/// What was never written reads as zeros.
void Executor::clear(const End& target) const {
  HostStep& step = target.host_step();
  step.wait_for(origin_.on_host);
  step.use(HostStep::Use::write, target.caller_memory, target.place.box);
  step.run([memory = target.caller_memory, rows = target.place.box.simplified()](
               bool doomed, const Ended& ended) {
    if (!doomed) rows.for_each_row([&](auto at) { std::memset(memory + at, 0, rows.width); });
    ended({});
  });
  step.want();
}

void Executor::fetch_to_host(Store& store, const Box& box, const PhysicalDevice* near) {
  run([&](dataflow::Planner& planner) { planner.fetch(store.host, {box}, near); });
}

std::vector<dataflow::Gap> Executor::missing_on_host(Store& store, const Box& box) {
  return dataflow::Planner(runtime().residency, *this).missing(store.host, {box});
}

// ---- Transfers ----

Extent Executor::End::extent() {
  return {PhysicalDevice::of(*place.device).storage(place.allocation, dependencies), place.box};
}

std::shared_ptr<Region> Executor::End::claim(HostStep::Use use) const {
  std::byte* base = place.buffer ? place.buffer->host_memory() : caller_memory;
  host_step().use(use, base, place.box);
  return std::make_shared<MemoryRegion>(
      base, place.box, place.buffer ? Store::of(*place.buffer).host_owner() : nullptr);
}

std::shared_ptr<Region> Executor::End::claim_for_arrival() const {
  SharedMemory* shared = place.buffer ? Store::of(*place.buffer).shared() : nullptr;
  return shared != nullptr ? shared->claim(place.box, host_step()) : claim(HostStep::Use::write);
}

void Executor::transfer(const dataflow::Transfer& transfer, End from, End to) {
  const bool is_own_work = !transfer.replicates;
  const bool timed = is_own_work ? origin_.timed : origin_.times_replicas;
  if (crossings != nullptr && from.step != to.step) {
    crossings->push_back({from.step, to.step, to.place.box.size()});
  }
  if (from.place.on_host() && to.place.on_host()) return copy_on_host(from, to, is_own_work);
  if (is_own_work) (to.place.on_host() ? from : to).dependencies.add(origin_.on_nodes);
  std::shared_ptr<Fallbacks> fallbacks;
  if (!transfer.fallbacks.empty()) fallbacks = std::make_shared<Fallbacks>(transfer, to.step);

  if (from.place.on_host()) {
    upload(from, to, timed);
  } else if (to.place.on_host()) {
    download(from, to, to.claim_for_arrival(), std::move(fallbacks));
  } else if (from.step == to.step) {
    copy_on_node(from, to, is_own_work);
  } else {
    if (fallbacks) static_cast<ReceiveStep&>(*to.step).fallbacks = fallbacks;
    const Extent here = from.extent();
    const Extent there = to.extent();
    issuer_.connect(from.step, std::move(from.dependencies), here, to.step,
                    std::move(to.dependencies), there, timed, fallbacks != nullptr);
  }
  if (trace::enabled()) trace_transfer(from.step, to.step, to.place.box.size(), origin_.task);
}

void Executor::copy_on_host(End& from, End& to, bool is_own_work) const {
  HostStep& step = to.host_step();
  step.wait_for(from.dependencies);
  step.wait_for(to.dependencies);
  step.wait_for(origin_.on_host);
  step.run([source = from.claim(HostStep::Use::read),
            target = is_own_work ? to.claim(HostStep::Use::write) : to.claim_for_arrival()](
               bool doomed, const Ended& ended) {
    doomed ? ended({}) : copy_region(source, target, ended);
  });
  step.want();  // an upload may come to wait for it, and no node would know
}

void Executor::copy_on_node(End& from, End& to, bool is_own_work) {
  const Copy copy{from.extent(), to.extent()};
  to.dependencies.add(from.dependencies);
  const bool in_queue = is_own_work && from.place.device == to.place.device;
  issuer_.issue(to.step, std::move(to.dependencies),
                {.queue = in_queue ? origin_.queue : QueueId::none,
                 .timed = is_own_work && origin_.timed,
                 .action = copy});
}

void Executor::upload(End& from, End& to, bool timed) {
  // A short stream is copied for the socket, so its bytes count towards the link's window.
  const std::uint64_t size = to.place.box.size();
  const std::size_t weight = 1 + (size <= Outbox::copy_limit ? size / 4096 : 0);
  const Extent target = to.extent();
  if (from.place.buffer) ++Store::of(*from.place.buffer).uploads;
  issuer_.issue(to.step, std::move(to.dependencies),
                {.timed = timed, .action = Receive{SiteId::client, target}}, weight);

  from.step->wait_for(from.dependencies);
  from.host_step().upload(from.claim(HostStep::Use::read), to.step->site, to.step->id);
  if (size >= Link::full_batch) runtime().flush_soon();
}

void Executor::download(End& from, End& to, std::shared_ptr<Region> target,
                        std::shared_ptr<Fallbacks> fallbacks, bool digests) {
  const OpId stream = take_next(runtime().last_download);
  runtime().inbox().expect(stream, from.step->site, target->size());
  runtime().link(from.step->site).note_receiver(to.step);
  const Extent source = from.extent();
  issuer_.issue(from.step, std::move(from.dependencies),
                {.action = Send{SiteId::client, stream, source, settings().compression, digests}});

  to.step->wait_for(to.dependencies);
  // A reservation of the host's copy ends only when a node has reported.
  for (const CompletionRef& earlier : to.dependencies.after) Step::of(earlier)->want();
  to.host_step().run([target = std::move(target), fallbacks = std::move(fallbacks), stream](
                         bool doomed, Ended ended) {
    receive(stream, doomed ? nullptr : target, doomed ? nullptr : fallbacks, std::move(ended));
  });
}

Digesting Executor::digest(dataflow::Allocation& memory, const Box& box,
                           Dependencies dependencies) {
  const auto digests = make_digests(box.size());
  const auto place = dataflow::Endpoint::of(&memory, memory.plain_view().locate(box));
  End source{place, make_step(site_of(place.device)), std::move(dependencies)};
  memory.hazards.read(place.box, source.step, source.dependencies);
  if (!memory.on_host()) {
    End target{place, make_step(SiteId::client)};
    download(source, target, region_of(digests), nullptr, true);
    return {target.step, digests};
  }
  source.step->wait_for(source.dependencies);
  source.host_step().run(
      [region = source.claim(HostStep::Use::read), digests](bool doomed, const Ended& ended) {
        doomed ? ended({}) : digest_region(region, digests, ended);
      });
  return {source.step, digests};
}

}  // namespace vcl::icd
