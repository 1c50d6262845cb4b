#include "mgl/sched/balancer.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <numeric>

#include "mgl/sched/room.hpp"

namespace MGL::detail {
namespace {

constexpr double seconds_between_reviews = 0.5e-3;  // for each candidate
constexpr std::size_t steps_to_settle = 4;          // after a change of division

constexpr double alike_nominal_ratio = 4;  // nominal speeds that are closer say nothing
constexpr double seconds_trusted_to_differ = 30;
constexpr double least_seconds_for_trial = 1e-3;

// Beside the bytes: new allocations, and a pipeline that drains. Between devices of one kind a move
// must pay more, since the difference is likelier to pass.
constexpr double seconds_to_move = 2e-3;
constexpr double seconds_to_move_among_equals = 20e-3;

// Runs and stripes are cut along the launch's last dimension.
std::size_t group_of(const Work& work) {
  std::size_t group = 1;
  for (const Step& step : work.steps) {
    if (step.grid.local_dimensions == 0) continue;
    const auto last = static_cast<std::size_t>(step.grid.local_dimensions - 1);
    group = std::lcm(group, static_cast<std::size_t>(step.grid.local.at(last)));
  }
  return group;
}

double least_room(const Spread& spread, std::size_t candidates) {
  const auto parts = static_cast<double>(spread.first_parts);
  return (spread.divisible ? 1 : std::ceil(parts / static_cast<double>(candidates))) / parts;
}

std::size_t most_workers(const Spread& spread, std::size_t candidates) {
  if (!spread.divisible) return candidates;
  const std::size_t asked = spread.shape.most_parts != 0 ? spread.shape.most_parts : candidates;
  return std::min({asked, candidates, spread.shape.units / spread.group});
}

Division divide(const Spread& spread, std::vector<Worker> workers) {
  if (!share_out(workers)) {
    for (Worker& worker : workers) worker.share = 1 / static_cast<double>(workers.size());
  }
  return spread.divisible ? size_parts(spread.shape.units, spread.group, std::move(workers))
                          : assign_parts(spread.first_parts, std::move(workers));
}

/// The workers of `division` with their shares, as fast and as roomy as they are now. Empty if one
/// has gone.
std::vector<Worker> as_now(const Division& division, const std::vector<Worker>& rated) {
  std::vector<Worker> workers = division.workers;
  for (Worker& worker : workers) {
    const auto found = std::ranges::find(rated, worker.device, &Worker::device);
    if (found == rated.end()) return {};
    worker = {worker.device, found->alone, found->room, worker.share};
  }
  return workers;
}

// About as many more steps are sure to come. Each has a task and may have an exchange.
double steps_in_sight(const Work& work) {
  std::size_t uses = 0;
  work.for_each_divided([&](const Use& use) { uses = std::max(uses, use.storage->uses); });
  return std::max(static_cast<double>(uses) / 2, 1.0);
}

}  // namespace

Balancer::Balancer(Fleet& fleet, const Speeds& speeds) : fleet_(fleet), speeds_(speeds) {
  static std::atomic<std::uint64_t> made = 0;
  id_ = ++made;
}

std::shared_ptr<Spread> Balancer::spread_for(const Job& job, const DeviceList& candidates) const {
  const Work& work = job.work;
  Spread wanted{.owner = id_, .shape = {.units = work.parts}, .first_parts = work.parts};
  if (const auto shape = divisible_shape(work)) {
    const Room room(work, 0);
    double total = 0;
    for (const DeviceIndex device : candidates) {
      total += std::max(room.on(fleet_.devices()[device]), 1 / static_cast<double>(work.parts));
    }
    const std::size_t group = group_of(work);
    // Otherwise there are more parts than devices, for the sake of memory or by the program's wish.
    if (total > 0.999 && shape->units / group >= work.parts &&
        shape->most_parts <= candidates.size()) {
      wanted.shape = *shape;
      wanted.divisible = true;
      wanted.group = group;
    }
  }

  std::shared_ptr<Spread> found;
  work.for_each_divided([&](const Use& use) {
    const auto& spread = use.storage->spread;
    if (!found && spread && spread->owner == id_ && spread->shape == wanted.shape &&
        spread->divisible == wanted.divisible && spread->group % wanted.group == 0) {
      found = spread;
    }
  });
  return found ? found : std::make_shared<Spread>(std::move(wanted));
}

const Division& Balancer::review(Job& job, const DeviceList& candidates, double now) {
  std::shared_ptr<Spread>& spread = job.booking.spread;
  if (!spread) {
    spread = spread_for(job, candidates);
    Spread::join(spread, job.work);
    spread->add_member(job.booking);
  }
  const double pause = seconds_between_reviews * static_cast<double>(candidates.size());
  const bool due = spread->steps_as_divided < steps_to_settle || now - spread->reviewed_at >= pause;
  if (spread->must_review || spread->candidates != candidates || (spread->has_news && due)) {
    decide(*spread, job, candidates, look(*spread, job, candidates, now));
    spread->reviewed_at = now;
    spread->must_review = spread->has_news = false;
  }
  return spread->division;
}

Balancer::Outlook Balancer::look(Spread& spread, const Job& job, const DeviceList& candidates,
                                 double now) const {
  std::erase_if(spread.data, [&](const Spread::Data& data) {
    const auto storage = data.storage.lock();
    return !storage || storage->closed || !storage->spread ||
           storage->spread->shape != spread.shape;
  });
  double bytes = 0;
  boost::container::small_vector<const Storage*, 4> written;
  for (const Spread::Data& data : spread.data) {
    bytes += data.bytes;
    if (data.written) written.push_back(data.storage.lock().get());
  }
  const Room room(job.work, bytes);

  // Among equals, those that have the data come first.
  Outlook outlook{.serial = spread.pauses.median()};
  DeviceList in_use;
  for (const bool wanted : {true, false}) {
    for (const DeviceIndex device : candidates) {
      const bool used = std::ranges::binary_search(spread.division.devices, device);
      if (used != wanted) continue;
      if (used) in_use.push_back(device);
      const double share =
          std::max(room.on(fleet_.devices()[device]), least_room(spread, candidates.size()));
      outlook.workers.push_back({.device = device, .room = std::min(share, 1.0)});
    }
  }
  rate_workers(spread, job, now, outlook);
  outlook.freight = freight_of(job.work, in_use.empty() ? candidates : in_use, spread.steps != 0,
                               {written.data(), written.size()});

  const Scaling scaling(fleet_.links(), outlook.serial, outlook.freight);
  scaling.rank(outlook.workers);
  std::vector<Worker> chosen = outlook.workers;
  chosen.resize(most_workers(spread, candidates.size()));
  outlook.by_count = scaling.seconds_by_count(chosen);
  if (spread.shape.may_leave_out && std::isfinite(outlook.by_count.back())) {
    // A kind of device that is left out before it has been measured never would be.
    const double best = std::ranges::min(outlook.by_count);
    const bool trial = !outlook.measured && !outlook.one_kind && best >= least_seconds_for_trial &&
                       outlook.by_count.back() <= best + scaling.tolerance(best);
    if (!trial) chosen.resize(scaling.worthwhile(outlook.by_count));
  }
  outlook.best = divide(spread, std::move(chosen));
  return outlook;
}

void Balancer::rate_workers(Spread& spread, const Job& job, double now, Outlook& outlook) const {
  std::vector<Worker>& workers = outlook.workers;
  outlook.known = Speeds::knows(*job.booking.model, job.booking.variant);
  const std::vector<Spread::Member> members =
      outlook.known ? spread.members
                    : std::vector{Spread::Member{job.booking.model, job.booking.items, 1}};
  double frequencies = 0;
  for (const Spread::Member& member : members) frequencies += member.frequency;

  // Each is read at the size that it has, and scaled to the whole.
  std::vector<Reading> readings;
  std::map<std::size_t, std::multimap<double, std::size_t>> kinds;
  for (const Worker& worker : workers) {
    const auto current = std::ranges::find(spread.division.workers, worker.device, &Worker::device);
    const double share = current != spread.division.workers.end() && spread.divisible
                             ? current->share
                             : 1 / static_cast<double>(spread.first_parts);
    Reading sum;
    for (const auto& [model, items, frequency] : members) {
      Reading reading = speeds_.predict(*model, worker.device, items * share);
      if (!outlook.known) {
        const double seconds = speeds_.nominal(worker.device, items * share);
        reading = {seconds, seconds, seconds};
      }
      const double scale = frequency / frequencies / share;
      sum.seconds += scale * reading.seconds;
      sum.low += scale * reading.low;
      sum.high += scale * reading.high;
      if (model == job.booking.model) sum.samples = reading.samples;
      outlook.measured &= reading.measured;
    }
    kinds[speeds_.kind_of(worker.device)].emplace(sum.seconds, readings.size());
    readings.push_back(sum);
  }

  // Devices of one kind all count as the middle one, unless they clearly differ from it.
  spread.differed_at.resize(fleet_.devices().size(), -seconds_trusted_to_differ);
  for (const auto& [kind, by_time] : kinds) {
    const Reading& usual =
        readings[std::next(by_time.begin(), static_cast<std::ptrdiff_t>((by_time.size() - 1) / 2))
                     ->second];
    outlook.noise =
        std::max(outlook.noise, std::min((usual.high - usual.low) / usual.seconds, 1.0));
    for (const auto& [seconds, index] : by_time) {
      double& differed_at = spread.differed_at[workers[index].device];
      if (is_clearly_slower(readings[index], usual) || is_clearly_slower(usual, readings[index])) {
        differed_at = now;
      }
      workers[index].alone =
          now - differed_at < seconds_trusted_to_differ ? seconds : usual.seconds;
    }
  }
  outlook.one_kind = kinds.size() == 1;

  const auto [fastest, slowest] = std::ranges::minmax(workers, {}, &Worker::alone);
  if (!outlook.known && slowest.alone < alike_nominal_ratio * fastest.alone) {
    for (Worker& worker : workers) worker.alone = fastest.alone;
  }
}

double Balancer::cost_of_moving(const Outlook& outlook) const {
  if (outlook.freight.resident == 0) return 0;
  double rate = fleet_.links().bandwidth(outlook.workers.front().device);
  for (const Worker& worker : outlook.best.workers) {
    rate = std::min(rate, fleet_.links().bandwidth(worker.device));
  }
  return (outlook.freight.resident / rate) +
         (outlook.one_kind ? seconds_to_move_among_equals : seconds_to_move);
}

void Balancer::decide(Spread& spread, const Job& job, const DeviceList& candidates,
                      const Outlook& outlook) const {
  const Scaling scaling(fleet_.links(), outlook.serial, outlook.freight);
  const bool counts = spread.shape.may_leave_out;
  const auto adopt = [&](const Division& division) {
    if (!division.same_as(spread.division)) {
      spread.recut = spread.divisible ? std::make_shared<Recut>(division.cut) : nullptr;
      spread.steps_as_divided = 0;
    }
    spread.division = division;
    spread.gain = spread.regret = 0;
  };

  // With nothing to go by, the even division is the one to beat.
  std::vector<Worker> current = as_now(spread.division, outlook.workers);
  const bool overfull = std::ranges::any_of(
      current, [](const Worker& worker) { return worker.share > (1.1 * worker.room) + 0.01; });
  const bool afresh = current.empty() || overfull || (!counts && spread.candidates != candidates);
  spread.candidates = candidates;
  if (afresh) {
    std::vector<Worker> equal = outlook.workers;
    equal.resize(most_workers(spread, candidates.size()));
    for (Worker& worker : equal) worker.alone = 1;
    adopt(divide(spread, std::move(equal)));
    current = as_now(spread.division, outlook.workers);
  }

  const StepTime now = scaling.time_on(current);
  const StepTime then = scaling.time_on(outlook.best.workers);
  const bool fewer = outlook.best.workers.size() < current.size();
  const bool more = outlook.best.workers.size() > current.size();
  const double doubt = outlook.one_kind && (fewer || more) ? 0 : outlook.noise * then.parallel / 2;
  const double gain = (counts ? now.total() - then.total() : now.parallel - then.parallel) - doubt;
  const double cost = afresh ? 0 : cost_of_moving(outlook);
  const double ahead =
      outlook.known && (!outlook.one_kind || fewer || more) ? steps_in_sight(job.work) : 1;

  const bool may_change = afresh || outlook.known || (counts && more);
  if (!may_change || outlook.best.same_as(spread.division)) {
    spread.gain = spread.regret = 0;
  } else if (gain <= scaling.tolerance(then.total())) {
    spread.gain = spread.regret = 0;
    if (counts && fewer && cost == 0) adopt(outlook.best);  // which frees devices for others
  } else if (spread.regret + (gain * ahead) >= cost) {
    adopt(outlook.best);
  } else {
    spread.gain = gain;
  }
  spread.overhead = scaling.time_on(as_now(spread.division, outlook.workers)).overhead;
}

bool Balancer::commit(Job& job) {
  Spread& spread = *job.booking.spread;
  const Cut& cut = spread.division.cut;
  if (spread.divisible && (!cut.ends.empty() || cut.parts != job.work.parts)) {
    // The program may have looked at the tiles while the job waited.
    if (!divisible_shape(job.work) || !spread.recut->apply(job.work)) {
      job.work.for_each_divided([](const Use& use) { use.partition->source->pinned = true; });
      job.booking.spread.reset();
      return false;
    }
    job.booking.recut = spread.recut;
  }
  job.devices = spread.division.devices;
  spread.note_written(job.work);
  job.booking.follows_move =
      spread.steps > spread.steps_as_divided && spread.steps_as_divided < steps_to_settle;
  spread.regret += spread.gain;
  ++spread.steps;
  ++spread.steps_as_divided;
  return true;
}

void Balancer::ended(const Job& job) {
  Spread& spread = *job.booking.spread;
  spread.has_news = true;
  if (job.booking.follows_move && !job.failure) fleet_.shed(job);
  if (job.executions.empty()) return;
  const double start = std::ranges::min(job.executions, {}, &Execution::start).start;
  const double end = std::ranges::max(job.executions, {}, &Execution::end).end;
  if (spread.last_end != 0)
    spread.pauses.add(std::max(start - spread.last_end - spread.overhead, 0.0));
  spread.last_end = end;
}

Estimate Balancer::estimate(const Job& job, const DeviceList& candidates, double now) const {
  Spread spread = *spread_for(job, candidates);
  spread.add_member(job.booking);
  const Outlook outlook = look(spread, job, candidates, now);
  decide(spread, job, candidates, outlook);

  const Scaling scaling(fleet_.links(), outlook.serial, outlook.freight);
  Estimate estimate = scaling.estimate(as_now(spread.division, outlook.workers), outlook.by_count);
  estimate.measured = outlook.measured;
  if (!spread.shape.may_leave_out) {
    estimate.reason += " Its handlers do not let MGL choose the number of parts.";
  } else if (spread.division.workers.size() != outlook.best.workers.size()) {
    estimate.reason += " Moving its data would not pay yet.";
  }
  return estimate;
}

}  // namespace MGL::detail
