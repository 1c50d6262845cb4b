#include "vcl-icd/executor/fallbacks.hpp"

#include "vcl-icd/executor/host_step.hpp"
#include "vcl-icd/executor/store.hpp"

namespace vcl::icd {

Fallbacks::Fallbacks(const dataflow::Transfer& transfer, const StepRef& arrival) {
  for (const dataflow::Endpoint& copy : transfer.fallbacks) {
    Store& store = Store::of(*copy.buffer);
    if (copy.on_host()) {
      on_host_ = std::make_shared<MemoryRegion>(store.host_memory(), copy.box, store.host_owner());
    }
    Fallback& fallback = left_.emplace_back(
        Fallback{copy.allocation, copy.box, {}, std::make_shared<Step>(SiteId::client)});
    dataflow::Allocation& memory =
        copy.on_host() ? store.host : *runtime().residency.find(copy.allocation);
    memory.hazards.read(copy.box, fallback.reservation, fallback.writers);
    fallback.reservation->wait_for(arrival, false);
    fallback.reservation->seal();
  }
}

std::optional<SiteId> Fallbacks::next() {
  for (; !left_.empty(); left_.pop_front()) {
    const Fallback& fallback = left_.front();
    if (fallback.allocation == dataflow::AllocationId::host) return SiteId::client;
    const dataflow::Allocation* memory = runtime().residency.find(fallback.allocation);
    if (fallback.reservation->pending() && memory != nullptr && !memory->device->is_lost()) {
      return site_of(memory->device.get());
    }
  }
  return std::nullopt;
}

void Fallbacks::send(SiteId to, OpId stream) {
  auto [allocation, box, writers, reservation] = std::move(left_.front());
  left_.pop_front();
  if (allocation == dataflow::AllocationId::host) {
    const auto step = std::make_shared<HostStep>();
    step->wait_for(writers);
    step->upload(std::move(on_host_), to, stream);
    return step->want();
  }

  dataflow::Allocation& memory = *runtime().residency.find(allocation);
  const PhysicalDevice& device = PhysicalDevice::of(*memory.device);
  Issuer issuer;
  const StepRef step = issuer.make_step(device.site());
  memory.hazards.read(box, step, writers);
  const Extent source{device.storage(allocation, writers), box};
  issuer.issue(step, std::move(writers),
               {.action = Send{to, stream, source, settings().compression}});
}

void ReceiveStep::on_stall() {
  const std::optional<SiteId> from = fallbacks->next();
  Link& link = runtime().link(site);
  if (from && from != SiteId::client) {
    link.introduce(runtime().link(*from));
    runtime().link(*from).introduce(link);
  }
  const auto refetch = std::make_shared<Step>(site);
  link.issue(refetch, {.doomed = !from, .action = Refetch{id, from.value_or(SiteId::client)}});
  if (from) fallbacks->send(site, refetch->id);
}

}  // namespace vcl::icd
