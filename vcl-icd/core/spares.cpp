#include "vcl-icd/core/spares.hpp"

#include "vcl-icd/core/host_step.hpp"
#include "vcl-icd/core/issuer.hpp"

namespace vcl::icd {
namespace {

/// Stands in the directory as a reader of a spare. It may be ended early.
class Reservation final : public Step {
 public:
  Reservation() : Step(SiteId::client) {}

 private:
  void start(cl_int /*failure*/) override {
    if (pending()) end(CL_COMPLETE);
  }
};

class ReceiveStep final : public Step {
 public:
  ReceiveStep(SiteId at, std::shared_ptr<Spares> spares) : Step(at), spares_(std::move(spares)) {}

  void on_stall() override {
    const std::optional<SiteId> from = spares_->next();
    Link& link = runtime().link(site);
    if (from && from != SiteId::client) {
      link.introduce(runtime().link(*from));
      runtime().link(*from).introduce(link);
    }
    const auto refetch = std::make_shared<Step>(site);
    link.issue(refetch, {.doomed = !from, .action = Refetch{id, from.value_or(SiteId::client)}});
    if (from) spares_->send(site, refetch->id);
  }

 private:
  void on_end() override { spares_ = nullptr; }

  std::shared_ptr<Spares> spares_;
};

}  // namespace

std::shared_ptr<Spares> Spares::find(Store& store, const Box& box, SiteId from, SiteId to) {
  std::vector<plan::Place> places = store.directory.holders_of(box, runtime().lost());
  std::erase_if(places, [&](plan::Place place) { return place.site == from || place.site == to; });
  if (places.empty()) return nullptr;
  constexpr std::size_t most_spares = 2;
  places.resize(std::min(places.size(), most_spares));

  auto spares = std::make_shared<Spares>();
  spares->store_ = store.weak_from_this();
  spares->box_ = box;
  for (const plan::Place place : places) spares->spares_.push_back({place});
  if (places.front() == plan::host) {
    spares->on_host_ = std::make_shared<MemoryRegion>(store.host_memory(), box, store.host_owner());
  }
  return spares;
}

void Spares::reserve_for(const StepRef& transfer) {
  const std::shared_ptr<Store> store = store_.lock();
  for (Spare& spare : spares_) {
    spare.reservation = std::make_shared<Reservation>();
    store->directory.read(spare.place, box_, spare.reservation, spare.edges);
    spare.reservation->wait_for(transfer, false);
    spare.reservation->seal();
  }
}

std::optional<SiteId> Spares::next() {
  const std::shared_ptr<Store> store = store_.lock();
  for (; !spares_.empty(); spares_.pop_front()) {
    const auto& [place, edges, reservation] = spares_.front();
    if (place == plan::host) return place.site;
    if (reservation->pending() && !runtime().lost().contains(place.site) && store &&
        store->find(place) != nullptr) {
      return place.site;
    }
  }
  return std::nullopt;
}

void Spares::send(SiteId to, OpId stream) {
  Spare spare = std::move(spares_.front());
  spares_.pop_front();
  if (spare.place == plan::host) {
    const auto step = std::make_shared<HostStep>();
    step->wait_for(spare.edges);
    step->upload(std::move(on_host_), to, stream);
    return step->want();
  }

  const std::shared_ptr<Store> store = store_.lock();
  Issuer issuer({}, {});
  const StepRef step = issuer.make_step(spare.place.site);
  store->directory.read(spare.place, box_, step, spare.edges);
  const Extent source{store->find(spare.place)->id, box_};
  issuer.issue(step, std::move(spare.edges),
               {.action = Send{to, stream, source, settings().compression}});
}

StepRef make_receive_step(SiteId site, std::shared_ptr<Spares> spares) {
  return std::make_shared<ReceiveStep>(site, std::move(spares));
}

}  // namespace vcl::icd
