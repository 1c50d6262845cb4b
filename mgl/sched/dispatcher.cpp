// The dispatcher's plan: which device each waiting job is meant for.
#include "mgl/sched/dispatcher.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

namespace MGL::detail {
namespace {

// Replanning takes this long for each job and device, and may use a tenth of the time.
constexpr double seconds_per_offer = 0.2e-6;
constexpr double rests_per_plan = 10;
constexpr std::size_t most_jobs_looked_at = 8;

}  // namespace

Dispatcher::Dispatcher(DevicePool& pool, Ranking& ranking, const Options& options,
                       std::size_t host_threads)
    : pool_(pool),
      ranking_(ranking),
      rule_(options.placement),
      lookahead_(options.lookahead),
      file_(options.speeds_file),
      queues_(pool.links(), host_threads),
      placement_(pool, speeds_, queues_),
      balancer_(pool, speeds_) {
  SavedSpeeds saved = file_.load();
  pool_.links() = Links(std::move(saved.links));
  speeds_ = Speeds({.kernels = std::move(saved.kernels)});
  add_devices();
}

void Dispatcher::add_devices() {
  while (queues_.devices() < pool_.devices().size()) {
    const DeviceInfo& device = pool_.devices()[queues_.devices()];
    speeds_.add_device(device);
    pool_.links().add_device(device);
    queues_.add_device();
    claims_.emplace_back();
  }
}

void Dispatcher::identify(Job& job) {
  add_devices();
  now_ = pool_.now();
  DispatchState& dispatch = job.dispatch;
  dispatch.model = &speeds_.model_of(job.work);
  dispatch.variant = variant_of(job.work);
  dispatch.items = 0;
  for (std::size_t part = 0; part < job.work.parts; ++part)
    dispatch.items += items_of(job.work, part);
  dispatch.empty = dispatch.items == 0;
  if (dispatch.empty) dispatch.items = 1;
}

void Dispatcher::add(Job& job) {
  identify(job);
  stale_ &= waiting_++ != 0;
  has_changes_ = true;
  plan(job, std::nullopt, false);
}

DeviceList Dispatcher::candidates_for(const Job& job, bool with_host) const {
  const bool stranded = pool_.devices()[job.work.eligible.front()].state == DEVICE_LOST;
  if (stranded && with_host && job.function) return {on_host};
  if (job.work.constraints) {
    DeviceList preferred = preferred_devices(job.work, pool_.devices());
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
  pool_.filter_eligible(job.work);
  if (is_scattered(job)) return plan_scattered(job, again);

  DeviceList devices = candidates_for(job, true);
  if (chosen && std::ranges::count(devices, *chosen) == 0) chosen.reset();
  if (job.work.set) devices = deal(1, devices, *job.work.set);
  const Offers offers = placement_.offers(job, 0, devices, now_);
  if (ranking_.is_active()) {
    const auto seconds_of = [](const Offer& offer) { return offer.prediction.seconds; };
    ranking_.rank(job, seconds_of(std::ranges::min(offers, {}, seconds_of)), again);
  }
  if (!chosen && (!again || job.dispatch.chosen)) chosen = ask_policy(job, 0, offers);
  if (!chosen && rule_ == PLACE_ROUND_ROBIN) chosen = devices[next_device_++ % devices.size()];
  if (job.failure) return failed_.push_back(&job);

  job.dispatch.chosen = chosen.has_value();
  job.dispatch.would_leave =
      std::ranges::any_of(offers, [&, best = placement_.best(offers).finish](const Offer& offer) {
        return offer.surcharge > 0 && is_sooner(offer.finish - offer.surcharge, best);
      });
  assign(job, chosen ? *std::ranges::find(offers, *chosen, &Offer::index) : placement_.best(offers),
         !chosen && offers.size() > 1);
}

std::optional<DeviceIndex> Dispatcher::ask_policy(Job& job, std::size_t part,
                                                  const Offers& offers) {
  if (!ranking_.has_policy()) return std::nullopt;
  std::vector<Candidate> candidates(offers.begin(), offers.end());
  for (Candidate& candidate : candidates) candidate.finish = std::max(candidate.finish, 0.0);
  return ranking_.choose(job, part, candidates);
}

// A transfer overlaps the previous kernel, so a job occupies its device for the longer of the two.
void Dispatcher::assign(Job& job, const Offer& offer, bool movable) {
  placement_.note_choice(offer.index());
  const double run = offer.measured ? std::max(offer.run, offer.prediction.seconds) : offer.run;
  queues_[offer.index()].ready_queue.add({.precedence = job.precedence(),
                                          .job = &job,
                                          .seconds = std::max(run, offer.transfer),
                                          .planned_at = now_,
                                          .movable = movable,
                                          .near = offer.prediction.near});
}

bool Dispatcher::host_is_faster(Job& job, const DeviceList& candidates) {
  if (!job.function || candidates_for(job, true).back() != on_host) return false;
  if (pool_.devices()[candidates.front()].state == DEVICE_LOST) return true;
  const auto threads = static_cast<double>(std::min(queues_.host_threads(), job.work.parts));
  const auto parts = static_cast<double>(job.work.parts);
  const double run =
      speeds_.predict(*job.dispatch.model, on_host, job.dispatch.items / parts).seconds;
  double fetch = 0;
  for (std::size_t part = 0; part < job.work.parts; ++part) {
    fetch += Locality(job.work, part).cost_on(on_host, true, pool_.links()).weighed;
  }
  const Estimate devices = balancer_.estimate(job, candidates, now_);
  return queues_.until_start(on_host, job.priority, now_) + fetch + (run * parts / threads) <
         devices.parallel_seconds + devices.overhead_seconds;
}

void Dispatcher::plan_scattered(Job& job, bool again) {
  const DeviceList candidates = candidates_for(job, false);
  double speed = 0;
  for (const DeviceIndex device : candidates) {
    speed += 1 / speeds_.predict(*job.dispatch.model, device, job.dispatch.items).seconds;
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
      (!again || (job.dispatch.chosen && job.devices.empty()))) {
    DeviceList devices = deal(job.work.parts, candidates);
    for (std::size_t part = 0; part < job.work.parts && !job.failure; ++part) {
      const auto chosen = ask_policy(job, part, placement_.offers(job, part, candidates, now_));
      job.dispatch.chosen |= chosen.has_value();
      devices[part] = chosen.value_or(devices[part]);
    }
    if (job.dispatch.chosen) job.devices = devices;
  }
  if (job.failure) return failed_.push_back(&job);

  ReadyQueue::Entry entry{job.precedence(), &job, static_cast<double>(candidates.size()) / speed,
                          now_};
  const bool to_host =
      job.devices.empty() && !job.dispatch.balance && host_is_faster(job, candidates);
  (to_host ? queues_[on_host].ready_queue : scattered_).add(entry);
}

void Dispatcher::reconsider() {
  if (waiting_ == 0) return;
  now_ = pool_.now();
  has_changes_ = may_steal_ = true;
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
  const auto collect = [&](ReadyQueue& ready_queue, std::optional<DeviceIndex> device) {
    for (const ReadyQueue::Entry& entry : ready_queue.entries()) {
      all.push_back({entry.job, entry.job->dispatch.chosen ? device : std::nullopt});
    }
    ready_queue = {};
  };
  collect(scattered_, std::nullopt);
  queues_.any_of([&](DeviceIndex device, DeviceQueue& queue) {
    collect(queue.ready_queue, device);
    return false;
  });
  std::ranges::sort(all, {}, [](const Planned& planned) { return planned.job->precedence(); });
  for (const auto& [job, chosen] : all) plan(*job, chosen, true);

  stale_ = false;
  const auto offers = static_cast<double>(all.size() * (queues_.devices() + 2));
  replan_after_ = now_ + (rests_per_plan * offers * seconds_per_offer);
}

// Work stealing for a device with an empty ready queue. It examines the back of each other queue,
// where jobs would wait longest, and the front, in case that device is stuck.
bool Dispatcher::steal_for(DeviceIndex thief) {
  struct Steal {
    DeviceIndex victim = 0;
    std::size_t place = 0;
    Offer offer;
    double gain = 0;
  } best;
  const double ready = queues_.until_free(thief, now_);
  queues_.any_of([&](DeviceIndex victim, const DeviceQueue& queue) {
    const auto& entries = queue.ready_queue.entries();
    if (entries.empty()) return false;
    const double drained = queues_.until_start(victim, std::numeric_limits<int>::min(), now_);
    if (drained - ready <= best.gain) return false;
    for (std::size_t tried = 0; tried < std::min(entries.size(), most_jobs_looked_at); ++tried) {
      const std::size_t place = tried == 1 ? 0 : entries.size() - std::max<std::size_t>(tried, 1);
      const ReadyQueue::Entry& entry = entries[place];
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
  assign(*queues_[best.victim].ready_queue.take(best.place).job, best.offer, true);
  return true;
}

double Dispatcher::backlog_seconds() {
  double seconds = scattered_.seconds(std::numeric_limits<int>::min());
  for (DeviceIndex device = 0; device < queues_.devices(); ++device) {
    seconds += queues_[device].ready_queue.seconds(std::numeric_limits<int>::min());
  }
  return seconds;
}

void Dispatcher::save() {
  using namespace std::chrono;
  const std::int64_t time = duration_cast<seconds>(system_clock::now().time_since_epoch()).count();
  SavedSpeeds update;
  speeds_.write_to(update, time);
  pool_.links().write_to(update, time);
  file_.save(update);
}

}  // namespace MGL::detail
