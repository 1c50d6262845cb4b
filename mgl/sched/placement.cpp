#include "mgl/sched/placement.hpp"

#include <algorithm>

#include "mgl/core/device_filter.hpp"
#include "mgl/sched/homes.hpp"

namespace MGL::detail {
namespace {

constexpr double least_host_seconds = 2e-6;
constexpr double far_round_trip = 1e-3;  // shorter ones differ mostly by noise
constexpr double tiny_seconds = 100e-6;
constexpr double tiny_bytes = 64 << 10;

// An unmeasured kernel is assumed to take longer than the transfer of its data. An idle device then
// wins over a busy one, at the risk of one needless transfer.
constexpr double transfers_per_unknown_run = 2;

// A kind of device that has not run a kernel is assumed to be the fastest if that risks little. It
// gets a trial once the kernel's total time is several times what the trial would take.
constexpr double little_risk_seconds = 50e-3;
constexpr double runs_before_trial = 8;

// Its estimate is only scaled from another kind's, so it also wins within this ratio of the best.
constexpr double as_good_as_equal = 1.05;

constexpr double fetches_foreseen = 8;  // of an input that is written anew for each of a job's runs

bool is_tiny(const Offer& offer) {
  return offer.measured && offer.run + offer.transfer < tiny_seconds &&
         offer.fetch.bytes < tiny_bytes;
}

}  // namespace

DeviceList preferred_devices(const Work& work, const std::vector<DeviceInfo>& devices) {
  DeviceList preferred;
  if (work.constraints && work.constraints->prefer != DeviceFilter()) {
    for (const DeviceIndex device : work.eligible) {
      if (!find_mismatch(work.constraints->prefer, device, devices[device]))
        preferred.push_back(device);
    }
  }
  return preferred;
}

Offers EarliestFinish::offers(const Job& job, std::size_t part, const DeviceList& devices,
                              double now, std::optional<DeviceIndex> holder) const {
  const Links& links = pool_.links();
  const Locality data(job.work, part);
  const double items =
      job.work.parts == 1 ? job.dispatch.items : std::max(items_of(job.work, part), 1.0);
  const double inputs = job.predecessors != 0 ? queues_.until(job.dispatch.inputs, now) : 0;
  Offers offers;
  for (const DeviceIndex device : devices) {
    Offer& offer = offers.emplace_back();
    offer.device = static_cast<int>(device);
    offer.info = device != on_host ? &pool_.devices()[device] : nullptr;
    offer.queue = device == holder ? queues_.until_free(device, now)
                                   : queues_.until_start(device, job.priority, now);
    offer.inputs = inputs;
    offer.fetch = data.cost_on(device, offer.queue == 0 && inputs == 0, links);
    offer.transfer = offer.fetch.seconds;
    offer.prediction = speeds_.predict(*job.dispatch.model, device, items);
    offer.measured =
        offer.prediction.measured && Speeds::knows(*job.dispatch.model, job.dispatch.variant);
    offer.run = std::max(offer.prediction.seconds,
                         device != on_host ? least_job_seconds : least_host_seconds);
  }
  if (!std::ranges::all_of(offers, &Offer::measured)) adjust_unmeasured(job, data, offers);
  if (offers.size() > 1) discount_noise(offers);

  for (Offer& offer : offers) {
    double delay = offer.index() != on_host ? links.round_trip(offer.index()) : 0;
    if (delay < far_round_trip) delay = is_tiny(offer) && offer.index() != last_ ? tiny_seconds : 0;
    // A trial has been marked with a finish below zero.
    if (offer.finish == 0) {
      offer.finish = std::max({offer.queue, offer.inputs, delay}) + offer.fetch.weighed + offer.run;
    }
  }
  try_equals(job, offers);
  if (offers.size() > 1 && job.work.parts == 1) add_surcharges(job, data, offers);
  return offers;
}

// A job that has a home comes again and again, and will fetch its fresh inputs every time. So the
// device that makes those may be worth a move, as may one of another kind or on trial.
void EarliestFinish::add_surcharges(const Job& job, const Locality& data, Offers& offers) const {
  const std::optional<Attachment> attachment = attachment_of(job.work);
  if (!attachment) return;
  const auto home = std::ranges::find(offers, attachment->home, &Offer::index);
  if (home == offers.end() || home->index() == on_host) return;
  for (Offer& offer : offers) {
    if (offer.index() == on_host || offer.finish < 0) continue;
    if (offer.fetch.inputs > 0)
      offer.finish +=
          fetches_foreseen * offer.fetch.seconds * offer.fetch.inputs / offer.fetch.bytes;
    const bool is_alike = speeds_.kind_of(offer.index()) == speeds_.kind_of(home->index());
    if (&offer == &*home || !is_alike) continue;
    if (home->fetch.inputs - offer.fetch.inputs > data.bytes() / 8) continue;
    offer.surcharge =
        attachment->weight * data.bytes() / pool_.links().bandwidth(home->index(), offer.index());
    offer.finish += offer.surcharge;
  }
}

bool EarliestFinish::awaits_trial(const Offer& offer) const {
  const DeviceQueue& queue = queues_[offer.index()];
  return !offer.measured && queue.ready_queue.empty() && !queue.backlog.has_unmeasured();
}

void EarliestFinish::try_equals(const Job& job, Offers& offers) const {
  if (offers.size() < 2 || !Speeds::knows(*job.dispatch.model, job.dispatch.variant)) return;
  const Offer& best = *std::ranges::min_element(offers, {}, &Offer::finish);
  if (!best.measured) return;
  for (const double limit = as_good_as_equal * best.finish; Offer & offer : offers) {
    if (awaits_trial(offer) && offer.finish <= limit) offer.finish = -1;
  }
}

void EarliestFinish::adjust_unmeasured(const Job& job, const Locality& data, Offers& offers) const {
  const KernelModel& model = *job.dispatch.model;
  if (!Speeds::knows(model, job.dispatch.variant)) {
    const Links& links = pool_.links();
    double travel = 0;
    for (const Offer& offer : offers) {
      travel = std::max(travel, offer.transfer);
      if (offer.index() == on_host) continue;
      travel = std::max(travel, links.round_trip(offer.index()) +
                                    (data.bytes() / links.bandwidth(offer.index())));
    }
    const double items = job.dispatch.items / static_cast<double>(job.work.parts);
    for (Offer& offer : offers) {
      if (!offer.prediction.measured) offer.run = speeds_.nominal(offer.index(), items);
      offer.run += transfers_per_unknown_run * travel;
    }
    return;
  }

  const double shortest = std::ranges::min(offers, {}, &Offer::run).run;
  for (Offer& offer : offers) {
    if (!awaits_trial(offer)) continue;
    const double trial = offer.queue + offer.run + (2 * offer.transfer);
    if (model.total_seconds >= std::max(runs_before_trial * trial, little_risk_seconds)) {
      offer.finish = -1;
    } else if (offer.run <= std::max(model.total_seconds, little_risk_seconds)) {
      offer.run = shortest;
    }
  }
}

// Devices of one kind count as equally fast until it is clear that they are not.
void EarliestFinish::discount_noise(Offers& offers) const {
  boost::container::small_vector<const Offer*, 4> fastest;  // of each kind
  const auto kind_of = [&](const Offer* offer) { return speeds_.kind_of(offer->index()); };
  for (const Offer& offer : offers) {
    const auto found = std::ranges::find(fastest, kind_of(&offer), kind_of);
    if (found == fastest.end()) {
      fastest.push_back(&offer);
    } else if (offer.run < (*found)->run) {
      *found = &offer;
    }
  }
  for (Offer& offer : offers) {
    const Offer& peer = **std::ranges::find(fastest, kind_of(&offer), kind_of);
    if (!is_clearly_slower(offer.prediction, peer.prediction)) offer.run = peer.run;
  }
}

const Offer& EarliestFinish::best(const Offers& offers) const {
  const auto after_last = std::ranges::upper_bound(offers, last_, {}, &Offer::index);
  const auto start = static_cast<std::size_t>(after_last - offers.begin());
  const Offer* best = nullptr;
  for (std::size_t tried = 0; tried < offers.size(); ++tried) {
    const Offer& offer = offers[(start + tried) % offers.size()];
    if (best == nullptr || is_sooner(offer.finish, best->finish)) best = &offer;
  }
  return *best;
}

}  // namespace MGL::detail
