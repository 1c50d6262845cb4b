// The dispatcher's traffic with the devices: when a planned job starts, and what its end teaches.
#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <utility>

#include "mgl/core/loop.hpp"
#include "mgl/sched/dispatcher.hpp"

namespace MGL::detail {
namespace {

// One runs, and the next is there when it ends.
constexpr std::size_t least_depth = 2;
// An estimate earns trust: each run that a device reports lets it have so many more jobs at once.
constexpr std::size_t depth_per_run = 8;
constexpr double round_trips_ahead = 4;
constexpr double most_seconds_for_delay = 0.4;

constexpr double long_job_seconds = 0.5e-3;  // which are worth a second look
constexpr std::size_t most_scattered_looked_at = 4;

// Recording every one of a stream of very short runs would cost much and teach nothing.
constexpr double dull_seconds = 20e-6;
constexpr std::size_t runs_until_dull = 128;
constexpr std::uint64_t dull_runs_per_sample = 17;

/// A few values by key. GCC 12 at -O2 drops loops over Boost's flat_map, which casts between pairs.
template <class Key, class Value>
class SmallMap {
 public:
  /// Quick for keys that come in rising order.
  Value& operator[](Key key) {
    auto found = std::ranges::lower_bound(entries_, key, {}, &Entry::key);
    if (found == entries_.end() || found->key != key) found = entries_.insert(found, Entry{key});
    return found->value;
  }
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }

 private:
  struct Entry {
    Key key;
    Value value;
  };

  boost::container::small_vector<Entry, 8> entries_;
};

bool has_exit(const Job& job) { return job.work.loop && job.work.loop->exit; }

}  // namespace

Job* Dispatcher::next() {
  if (waiting_ == 0 || !has_news_) return nullptr;
  if (stale_ && now_ >= replan_after_) replan();

  Job* job = nullptr;
  const auto take = [&](DeviceIndex device, Station& station) {
    return !station.agenda.empty() && (job = next_at(device, station)) != nullptr;
  };
  const auto steal = [&](DeviceIndex device, const Station& station) {
    const std::size_t depth = device == on_host ? stations_.host_threads() : least_depth;
    return station.agenda.empty() && station.backlog.flights().size() < depth && steal_for(device);
  };
  // Looking for a job may move another, which may then be able to start.
  while (job == nullptr && std::exchange(has_news_, false)) {
    if (!failed_.empty()) {
      job = failed_.back();
      failed_.pop_back();
      continue;
    }
    job = next_scattered();
    if (job == nullptr && !stations_.any_of(take) && may_steal_) {
      may_steal_ = stations_.any_of(steal);
      has_news_ |= may_steal_;
    }
  }
  if (job == nullptr) {
    watch();
    return nullptr;
  }
  --waiting_;
  has_news_ = true;
  if (ranking_.is_active()) ranking_.note_turn(*job);
  return job;
}

bool Dispatcher::has_room(DeviceIndex device, const Job& job, double seconds, bool near) const {
  const Backlog& backlog = stations_[device].backlog;
  const std::size_t depth = backlog.flights().size();
  if (device == on_host) return depth < stations_.host_threads() + blocked_threads_;
  if (depth == 0) return true;

  const KernelModel& model = *job.booking.model;
  const std::size_t runs = Speeds::runs(model, device);
  if (depth < least_depth) {
    // It may be a hundred times slower than the others, so it gets one to show.
    const bool on_trial =
        model.kinds[speeds_.kind_of(device)].empty() && job.work.eligible.size() > 1;
    return !on_trial || backlog.flights().front().job->booking.model != &model;
  }
  if (!near || backlog.has_unsure() || !Speeds::knows(model, job.booking.variant)) return false;
  const double delay =
      std::min(round_trips_ahead * fleet_.links().round_trip(device), most_seconds_for_delay);
  return lookahead_ > 0 && depth < least_depth + (depth_per_run * runs) &&
         backlog.seconds() + seconds <= lookahead_ + delay;
}

bool Dispatcher::is_claimed(DeviceIndex device, const Agenda::Entry& entry) const {
  return device != on_host && claims_[device] && *claims_[device] < entry.precedence;
}

Job* Dispatcher::next_at(DeviceIndex device, Station& station) {
  const Agenda::Entry entry = station.agenda.entries().front();
  Job& job = *entry.job;
  if (job.failure) return station.agenda.take(0).job;
  if (is_claimed(device, entry)) return nullptr;
  if (!has_room(device, job, entry.seconds, entry.near)) return nullptr;
  station.agenda.take(0);

  // Errors add up along an agenda. A slow device must not start what a fast one would finish first.
  if (entry.movable && entry.seconds >= long_job_seconds && entry.planned_at != now_) {
    const Offers offers = placement_.offers(job, 0, candidates_for(job, true), now_, device);
    const Offer& best = placement_.best(offers);
    const auto here = std::ranges::find(offers, device, &Offer::index);
    if (here == offers.end() || is_sooner(best.finish, here->finish)) {
      book(job, best, true);
      has_news_ = true;
      return nullptr;
    }
  }

  Booking& booking = job.booking;
  booking.unsure = !entry.near || has_exit(job) || !Speeds::knows(*booking.model, booking.variant);
  start(job, device, entry.seconds);
  if (device == on_host) {
    job.become_function();
  } else {
    job.devices = {device};
  }
  return &job;
}

void Dispatcher::start(Job& job, DeviceIndex device, double seconds) {
  Booking& booking = job.booking;
  booking.in_flight = true;
  const double mark = stations_[device].backlog.push(job, seconds, now_);
  if (device == on_host) return;
  const double expected_at = now_ + stations_[device].backlog.seconds();
  if (expected_at > booking.end.expected_at) booking.end = {device, mark, expected_at};
}

// A scattered job needs room on all its devices at once, so later jobs must leave them alone.
Job* Dispatcher::next_scattered() {
  std::ranges::fill(claims_, std::nullopt);
  const auto& entries = scattered_.entries();
  for (std::size_t place = 0; place < std::min(entries.size(), most_scattered_looked_at); ++place) {
    Job& job = *entries[place].job;
    if (job.failure || start_scattered(job)) return scattered_.take(place).job;
  }
  return nullptr;
}

bool Dispatcher::start_scattered(Job& job) {
  Booking& booking = job.booking;
  const bool balanced = job.devices.empty();
  struct Load {
    double share = 0;
    double parts = 0;
    Reading reading;
  };
  SmallMap<DeviceIndex, Load> loads;
  const DeviceList& devices =
      balanced ? balancer_.review(job, candidates_for(job, false), now_).devices : job.devices;
  for (const DeviceIndex device : devices) {
    loads[device].share += 1 / static_cast<double>(devices.size());
    loads[device].parts += 1;
  }
  if (balanced) {
    for (const Worker& worker : booking.spread->division.workers)
      loads[worker.device].share = worker.share;
  }

  bool fits = true;
  bool near = true;
  const Precedence precedence = job.precedence();
  const double overhead = balanced ? booking.spread->overhead : 0;
  const auto seconds_of = [&](const Load& load) {
    return overhead + (load.parts * std::max(load.reading.seconds, least_job_seconds));
  };
  for (auto& [device, load] : loads) {
    load.reading = speeds_.predict(*booking.model, device, booking.items * load.share / load.parts);
    const Agenda& agenda = stations_[device].agenda;
    near &= load.reading.near;
    fits = fits && !claims_[device] && has_room(device, job, seconds_of(load), load.reading.near) &&
           (agenda.empty() || precedence < agenda.entries().front().precedence);
  }
  if (!fits) {
    for (const auto& [device, load] : loads) claims_[device] = claims_[device].value_or(precedence);
    return false;
  }
  if (balanced && !Balancer::commit(job)) return start_scattered(job);

  booking.unsure = !near || !Speeds::knows(*booking.model, booking.variant);
  for (const auto& [device, load] : loads) start(job, device, seconds_of(load));
  return true;
}

// A device with a long queue is topped up when half of that is left.
void Dispatcher::watch() {
  for (DeviceIndex device = 0; device < stations_.devices(); ++device) {
    Station& station = stations_[device];
    const auto& flights = station.backlog.flights();
    if (station.watched != nullptr || flights.empty()) continue;
    // One with nothing planned may take from another's agenda, but gains little by hurrying.
    const bool awaited =
        !station.agenda.empty() || claims_[device] || flights.size() <= least_depth;
    if (!awaited) continue;
    Job& job = *flights[(flights.size() - 1) / 2].job;
    station.watched = &job;
    fleet_.watch(job);
  }
}

void Dispatcher::ended(Job& job) {
  Booking& booking = job.booking;
  booking.in_flight = false;
  now_ = fleet_.now();
  if (!job.failure && !booking.empty) learn_from(job);
  if (booking.spread && job.kind == Job::Kind::kernels) balancer_.ended(job);
  booking.spread.reset();

  double longest = 0;
  const auto leave = [&](DeviceIndex device) {
    Station& station = stations_[device];
    longest = std::max(longest, station.backlog.remove(job, now_));
    if (station.watched == &job) station.watched = nullptr;
  };
  if (job.kind == Job::Kind::function) leave(on_host);
  for (std::size_t part = 0; part < job.devices.size(); ++part) {
    if (part == 0 || job.devices[part] != job.devices[part - 1]) leave(job.devices[part]);
  }
  has_news_ = true;
  // Looking costs more than a short job does.
  if (longest >= long_job_seconds || now_ >= steal_after_) {
    may_steal_ = true;
    steal_after_ = now_ + long_job_seconds;
  }
}

void Dispatcher::learn_from(const Job& job) {
  struct Run {
    DeviceIndex device = 0;
    double seconds = 0;
  };
  SmallMap<int, Run> parts;
  for (const auto& [device, part, start, end] : job.executions) {
    Run& run = parts[part];
    run.device = static_cast<DeviceIndex>(device);
    run.seconds += end - start;
  }

  const Booking& booking = job.booking;
  for (const auto& [part, run] : parts) {
    double items = job.kind == Job::Kind::kernels && job.work.parts > 1
                       ? items_of(job.work, static_cast<std::size_t>(part))
                       : booking.items / static_cast<double>(job.work.parts);
    if (has_exit(job)) items *= static_cast<double>(job.turns);
    if (items == 0) continue;  // an empty launch says nothing
    const bool dull = run.seconds < dull_seconds && job.id % dull_runs_per_sample != 0 &&
                      Speeds::runs(*booking.model, run.device) >= runs_until_dull &&
                      Speeds::knows(*booking.model, booking.variant);
    if (!dull) {
      stale_ |=
          speeds_.record(*booking.model, booking.variant, run.device, {items, run.seconds}, now_);
    }
  }
}

void Dispatcher::set_host_blocked(bool blocked) {
  blocked_threads_ = blocked ? blocked_threads_ + 1 : blocked_threads_ - 1;
  has_news_ = true;
}

}  // namespace MGL::detail
