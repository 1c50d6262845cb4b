// The dispatcher's plan: which device each waiting job is meant for.
#include "mgl/sched/dispatcher.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

namespace MGL::detail {
namespace {

// Planning anew takes this long for each job and device, and may use a tenth of the time.
constexpr double seconds_per_offer = 0.2e-6;
constexpr double rests_per_plan = 10;
constexpr std::size_t most_jobs_looked_at = 8;

}  // namespace

Dispatcher::Dispatcher(Fleet& fleet, Ranking& ranking, const Options& options,
                       std::size_t host_threads)
    : fleet_(fleet),
      ranking_(ranking),
      rule_(options.placement),
      lookahead_(options.lookahead),
      file_(options.speeds_file),
      stations_(fleet.links(), host_threads),
      placement_(fleet, speeds_, stations_),
      balancer_(fleet, speeds_) {
  Remembered remembered = file_.load();
  fleet_.links() = Links(std::move(remembered.links));
  speeds_ = Speeds({.kernels = std::move(remembered.kernels)});
  add_devices();
}

void Dispatcher::add_devices() {
  while (stations_.devices() < fleet_.devices().size()) {
    const DeviceInfo& device = fleet_.devices()[stations_.devices()];
    speeds_.add_device(device);
    fleet_.links().add_device(device);
    stations_.add_device();
    claims_.emplace_back();
  }
}

void Dispatcher::identify(Job& job) {
  add_devices();
  now_ = fleet_.now();
  Booking& booking = job.booking;
  booking.model = &speeds_.model_of(job.work);
  booking.variant = variant_of(job.work);
  booking.items = 0;
  for (std::size_t part = 0; part < job.work.parts; ++part)
    booking.items += items_of(job.work, part);
  booking.empty = booking.items == 0;
  if (booking.empty) booking.items = 1;
}

void Dispatcher::add(Job& job) {
  identify(job);
  stale_ &= waiting_++ != 0;
  has_news_ = true;
  plan(job, std::nullopt, false);
}

DeviceList Dispatcher::candidates_for(const Job& job, bool with_host) const {
  const bool stranded = fleet_.devices()[job.work.eligible.front()].state == DEVICE_LOST;
  if (stranded && with_host && job.function) return {on_host};
  if (job.work.wishes) {
    DeviceList preferred = preferred_devices(job.work, fleet_.devices());
    if (!preferred.empty()) return preferred;
  }
  DeviceList all = job.work.eligible;
  if (with_host && job.function && !job.work.set) all.push_back(on_host);
  return all;
}

bool Dispatcher::is_scattered(const Job& job) const {
  if (job.work.parts > 1) return true;
  // It was cut for one device, and more have come since.
  return job.work.eligible.size() > 1 && rule_ == PLACE_EARLIEST_FINISH &&
         divisible_shape(job.work);
}

void Dispatcher::plan(Job& job, std::optional<DeviceIndex> chosen, bool again) {
  fleet_.narrow(job.work);
  if (is_scattered(job)) return plan_scattered(job, again);

  DeviceList devices = candidates_for(job, true);
  if (chosen && std::ranges::count(devices, *chosen) == 0) chosen.reset();
  if (job.work.set) devices = deal(1, devices, *job.work.set);
  const Offers offers = placement_.offers(job, 0, devices, now_);
  if (ranking_.is_active()) {
    const auto seconds_of = [](const Offer& offer) { return offer.reading.seconds; };
    ranking_.rank(job, seconds_of(std::ranges::min(offers, {}, seconds_of)), again);
  }
  if (!chosen && (!again || job.booking.chosen)) chosen = ask_policy(job, 0, offers);
  if (!chosen && rule_ == PLACE_ROUND_ROBIN) chosen = devices[turn_++ % devices.size()];
  if (job.failure) return failed_.push_back(&job);

  job.booking.chosen = chosen.has_value();
  book(job, chosen ? *std::ranges::find(offers, *chosen, &Offer::index) : placement_.best(offers),
       !chosen && offers.size() > 1);
}

std::optional<DeviceIndex> Dispatcher::ask_policy(Job& job, std::size_t part,
                                                  const Offers& offers) {
  if (!ranking_.has_policy()) return std::nullopt;
  std::vector<Candidate> candidates(offers.begin(), offers.end());
  for (Candidate& candidate : candidates) candidate.finish = std::max(candidate.finish, 0.0);
  return ranking_.choose(job, part, candidates);
}

// A transfer overlaps the kernel before it, so a job takes of its device the longer of the two.
void Dispatcher::book(Job& job, const Offer& offer, bool movable) {
  placement_.note_choice(offer.index());
  const double run = offer.measured ? std::max(offer.run, offer.reading.seconds) : offer.run;
  stations_[offer.index()].agenda.add({.precedence = job.precedence(),
                                       .job = &job,
                                       .seconds = std::max(run, offer.transfer),
                                       .planned_at = now_,
                                       .movable = movable,
                                       .near = offer.reading.near});
}

bool Dispatcher::host_is_faster(Job& job, const DeviceList& candidates) {
  if (!job.function || candidates_for(job, true).back() != on_host) return false;
  if (fleet_.devices()[candidates.front()].state == DEVICE_LOST) return true;
  const auto threads = static_cast<double>(std::min(stations_.host_threads(), job.work.parts));
  const auto parts = static_cast<double>(job.work.parts);
  const double run =
      speeds_.predict(*job.booking.model, on_host, job.booking.items / parts).seconds;
  double fetch = 0;
  for (std::size_t part = 0; part < job.work.parts; ++part) {
    fetch += Locality(job.work, part).cost_on(on_host, true, fleet_.links()).weighed;
  }
  const Estimate devices = balancer_.estimate(job, candidates, now_);
  return stations_.until_turn(on_host, job.priority, now_) + fetch + (run * parts / threads) <
         devices.parallel_seconds + devices.overhead_seconds;
}

void Dispatcher::plan_scattered(Job& job, bool again) {
  const DeviceList candidates = candidates_for(job, false);
  double speed = 0;
  for (const DeviceIndex device : candidates) {
    speed += 1 / speeds_.predict(*job.booking.model, device, job.booking.items).seconds;
  }
  if (ranking_.is_active()) ranking_.rank(job, 1 / speed, again);

  const auto is_candidate = [&](DeviceIndex device) {
    return std::ranges::binary_search(candidates, device);
  };
  if (!std::ranges::all_of(job.devices, is_candidate)) job.devices.clear();
  if (job.devices.empty() && (job.work.set || rule_ == PLACE_ROUND_ROBIN)) {
    job.devices = deal(job.work.parts, candidates, job.work.set.value_or(0));
  }
  if (ranking_.has_policy() && !job.work.set &&
      (!again || (job.booking.chosen && job.devices.empty()))) {
    DeviceList devices = deal(job.work.parts, candidates);
    for (std::size_t part = 0; part < job.work.parts && !job.failure; ++part) {
      const auto chosen = ask_policy(job, part, placement_.offers(job, part, candidates, now_));
      job.booking.chosen |= chosen.has_value();
      devices[part] = chosen.value_or(devices[part]);
    }
    if (job.booking.chosen) job.devices = devices;
  }
  if (job.failure) return failed_.push_back(&job);

  Agenda::Entry entry{job.precedence(), &job, static_cast<double>(candidates.size()) / speed, now_};
  const bool to_host =
      job.devices.empty() && !job.booking.spread && host_is_faster(job, candidates);
  (to_host ? stations_[on_host].agenda : scattered_).add(entry);
}

void Dispatcher::reconsider() {
  if (waiting_ == 0) return;
  now_ = fleet_.now();
  has_news_ = may_steal_ = true;
}

void Dispatcher::plan_again() {
  add_devices();
  reconsider();
  stale_ = waiting_ != 0;
  replan_after_ = 0;
}

void Dispatcher::replan() {
  struct Planned {
    Job* job;
    std::optional<DeviceIndex> chosen;
  };
  std::vector<Planned> all;
  all.reserve(waiting_);
  const auto collect = [&](Agenda& agenda, std::optional<DeviceIndex> device) {
    for (const Agenda::Entry& entry : agenda.entries()) {
      all.push_back({entry.job, entry.job->booking.chosen ? device : std::nullopt});
    }
    agenda = {};
  };
  collect(scattered_, std::nullopt);
  stations_.any_of([&](DeviceIndex device, Station& station) {
    collect(station.agenda, device);
    return false;
  });
  std::ranges::sort(all, {}, [](const Planned& planned) { return planned.job->precedence(); });
  for (const auto& [job, chosen] : all) plan(*job, chosen, true);

  stale_ = false;
  const auto offers = static_cast<double>(all.size() * (stations_.devices() + 2));
  replan_after_ = now_ + (rests_per_plan * offers * seconds_per_offer);
}

// The thief has nothing planned. It looks at the end of each agenda, where jobs would wait longest,
// and at the front, in case that device is stuck.
bool Dispatcher::steal_for(DeviceIndex thief) {
  struct Loot {
    DeviceIndex victim = 0;
    std::size_t place = 0;
    Offer offer;
    double gain = 0;
  } best;
  const double ready = stations_.until_free(thief, now_);
  stations_.any_of([&](DeviceIndex victim, const Station& station) {
    const auto& entries = station.agenda.entries();
    if (entries.empty()) return false;
    const double drained = stations_.until_turn(victim, std::numeric_limits<int>::min(), now_);
    if (drained - ready <= best.gain) return false;
    for (std::size_t tried = 0; tried < std::min(entries.size(), most_jobs_looked_at); ++tried) {
      const std::size_t place = tried == 1 ? 0 : entries.size() - std::max<std::size_t>(tried, 1);
      const Agenda::Entry& entry = entries[place];
      // One that has just been planned stays, or two devices might pass it back and forth.
      if (!entry.movable || entry.planned_at == now_) continue;
      if (is_claimed(thief, entry) || !has_room(thief, *entry.job, 0, false)) continue;
      if (std::ranges::count(candidates_for(*entry.job, true), thief) == 0) continue;
      const Offers offers = placement_.offers(*entry.job, 0, {victim, thief}, now_);
      const double there = std::max(drained - entry.seconds, offers[0].inputs) +
                           offers[0].fetch.weighed + offers[0].run;
      const double gain = there - offers[1].finish;
      if (is_sooner(best.gain, gain)) best = {victim, place, offers[1], gain};
    }
    return false;
  });
  if (best.gain <= least_job_seconds) return false;
  book(*stations_[best.victim].agenda.take(best.place).job, best.offer, true);
  return true;
}

double Dispatcher::backlog_seconds() {
  double seconds = scattered_.seconds(std::numeric_limits<int>::min());
  for (DeviceIndex device = 0; device < stations_.devices(); ++device) {
    seconds += stations_[device].agenda.seconds(std::numeric_limits<int>::min());
  }
  return seconds;
}

void Dispatcher::save() {
  using namespace std::chrono;
  const std::int64_t time = duration_cast<seconds>(system_clock::now().time_since_epoch()).count();
  Remembered news;
  speeds_.write_to(news, time);
  fleet_.links().write_to(news, time);
  file_.save(news);
}

}  // namespace MGL::detail
