#include "mgl/sched/balancer.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <numeric>

#include "mgl/sched/memory_limit.hpp"

namespace MGL::detail {
namespace {

constexpr double seconds_between_reviews = 0.5e-3;  // for each candidate
constexpr std::size_t steps_to_settle = 4;          // after a change of division

constexpr double alike_nominal_ratio = 4;  // closer nominal speeds count as equal
constexpr double seconds_trusted_to_differ = 30;
constexpr double least_seconds_for_trial = 1e-3;

// The fixed cost of moving data: new allocations, and draining the pipeline. It is higher among
// devices of one kind, since a difference between them is more likely to be temporary.
constexpr double seconds_to_move = 2e-3;
constexpr double seconds_to_move_among_equals = 20e-3;

// Runs and stripes are cut along the launch's last dimension.
std::size_t group_of(const Work& work) {
  std::size_t group = 1;
  for (const Stage& stage : work.stages) {
    if (stage.grid.local_dimensions == 0 || stage.split_dimension) continue;
    const auto last = static_cast<std::size_t>(stage.grid.local_dimensions - 1);
    group = std::lcm(group, static_cast<std::size_t>(stage.grid.local.at(last)));
  }
  return group;
}

double least_max_share(const Balance& balance, std::size_t candidates) {
  const auto parts = static_cast<double>(balance.first_parts);
  return (balance.divisible ? 1 : std::ceil(parts / static_cast<double>(candidates))) / parts;
}

std::size_t most_workers(const Balance& balance, std::size_t candidates) {
  if (!balance.divisible) return candidates;
  const std::size_t asked = balance.shape.most_parts != 0 ? balance.shape.most_parts : candidates;
  return std::min({asked, candidates, balance.shape.units / balance.group});
}

Division divide(const Balance& balance, std::vector<Worker> workers) {
  if (!share_out(workers)) {
    for (Worker& worker : workers) worker.share = 1 / static_cast<double>(workers.size());
  }
  return balance.divisible ? size_parts(balance.shape.units, balance.group, std::move(workers))
                           : assign_parts(balance.first_parts, std::move(workers));
}

/// The workers of `division` with their shares, but with their current speeds and memory limits.
/// Empty if one of them has gone.
std::vector<Worker> rerated(const Division& division, const std::vector<Worker>& rated) {
  std::vector<Worker> workers = division.workers;
  for (Worker& worker : workers) {
    const auto found = std::ranges::find(rated, worker.device, &Worker::device);
    if (found == rated.end()) return {};
    worker = {worker.device, found->solo_seconds, found->max_share, worker.share};
  }
  return workers;
}

// Roughly how many more time steps are queued. Each has a task and may have an exchange.
double queued_steps(const Work& work) {
  std::size_t uses = 0;
  work.for_each_divided([&](const Use& use) { uses = std::max(uses, use.storage->uses); });
  return std::max(static_cast<double>(uses) / 2, 1.0);
}

}  // namespace

Balancer::Balancer(DevicePool& pool, const Speeds& speeds) : pool_(pool), speeds_(speeds) {
  static std::atomic<std::uint64_t> made = 0;
  id_ = ++made;
}

std::shared_ptr<Balance> Balancer::balance_for(const Job& job, const DeviceList& candidates) const {
  const Work& work = job.work;
  Balance wanted{.owner = id_, .shape = {.units = work.parts}, .first_parts = work.parts};
  if (const auto shape = divisible_shape(work)) {
    const MemoryLimit limit(work, 0);
    double total = 0;
    for (const DeviceIndex device : candidates) {
      total += std::max(limit.on(pool_.devices()[device]), 1 / static_cast<double>(work.parts));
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

  std::shared_ptr<Balance> found;
  work.for_each_divided([&](const Use& use) {
    const auto& balance = use.storage->balance;
    if (!found && balance && balance->owner == id_ && balance->shape == wanted.shape &&
        balance->divisible == wanted.divisible && balance->group % wanted.group == 0) {
      found = balance;
    }
  });
  return found ? found : std::make_shared<Balance>(std::move(wanted));
}

const Division& Balancer::review(Job& job, const DeviceList& candidates, double now) {
  std::shared_ptr<Balance>& balance = job.dispatch.balance;
  if (!balance) {
    balance = balance_for(job, candidates);
    Balance::join(balance, job.work);
    balance->add_member(job.dispatch);
  }
  const double pause = seconds_between_reviews * static_cast<double>(candidates.size());
  const bool due =
      balance->steps_as_divided < steps_to_settle || now - balance->reviewed_at >= pause;
  if (balance->must_review || balance->candidates != candidates ||
      (balance->has_new_samples && due)) {
    decide(*balance, job, candidates, forecast_for(*balance, job, candidates, now));
    balance->reviewed_at = now;
    balance->must_review = balance->has_new_samples = false;
  }
  return balance->division;
}

Balancer::Forecast Balancer::forecast_for(Balance& balance, const Job& job,
                                          const DeviceList& candidates, double now) const {
  std::erase_if(balance.data, [&](const Balance::Data& data) {
    const auto storage = data.storage.lock();
    return !storage || storage->closed || !storage->balance ||
           storage->balance->shape != balance.shape;
  });
  double bytes = 0;
  boost::container::small_vector<const Storage*, 4> written;
  for (const Balance::Data& data : balance.data) {
    bytes += data.bytes;
    if (data.written) written.push_back(data.storage.lock().get());
  }
  const MemoryLimit limit(job.work, bytes);

  // Among equals, those that have the data come first.
  Forecast forecast{.serial = balance.pauses.median()};
  DeviceList in_use;
  for (const bool wanted : {true, false}) {
    for (const DeviceIndex device : candidates) {
      const bool used = std::ranges::binary_search(balance.division.devices, device);
      if (used != wanted) continue;
      if (used) in_use.push_back(device);
      const double share =
          std::max(limit.on(pool_.devices()[device]), least_max_share(balance, candidates.size()));
      forecast.workers.push_back({.device = device, .max_share = std::min(share, 1.0)});
    }
  }
  rate_workers(balance, job, now, forecast);
  forecast.volume = volume_of(job.work, in_use.empty() ? candidates : in_use, balance.steps != 0,
                              {written.data(), written.size()});

  const Scaling scaling(pool_.links(), forecast.serial, forecast.volume);
  scaling.rank(forecast.workers);
  std::vector<Worker> chosen = forecast.workers;
  chosen.resize(most_workers(balance, candidates.size()));
  forecast.by_count = scaling.seconds_by_count(chosen);
  if (balance.shape.may_leave_out && std::isfinite(forecast.by_count.back())) {
    // Try an unmeasured kind of device, or it would never be measured.
    const double best = std::ranges::min(forecast.by_count);
    const bool trial = !forecast.measured && !forecast.one_kind &&
                       best >= least_seconds_for_trial &&
                       forecast.by_count.back() <= best + scaling.tolerance(best);
    if (!trial) chosen.resize(scaling.worthwhile(forecast.by_count));
  }
  forecast.best = divide(balance, std::move(chosen));
  return forecast;
}

void Balancer::rate_workers(Balance& balance, const Job& job, double now,
                            Forecast& forecast) const {
  std::vector<Worker>& workers = forecast.workers;
  forecast.known = Speeds::knows(*job.dispatch.model, job.dispatch.variant);
  const std::vector<Balance::Member> members =
      forecast.known ? balance.members
                     : std::vector{Balance::Member{job.dispatch.model, job.dispatch.items, 1}};
  double frequencies = 0;
  for (const Balance::Member& member : members) frequencies += member.frequency;

  // Each device's time is predicted for its current share, and scaled to the whole.
  std::vector<Prediction> predictions;
  std::map<std::size_t, std::multimap<double, std::size_t>> kinds;
  for (const Worker& worker : workers) {
    const auto current =
        std::ranges::find(balance.division.workers, worker.device, &Worker::device);
    const double share = current != balance.division.workers.end() && balance.divisible
                             ? current->share
                             : 1 / static_cast<double>(balance.first_parts);
    Prediction sum;
    for (const auto& [model, items, frequency] : members) {
      Prediction prediction = speeds_.predict(*model, worker.device, items * share);
      if (!forecast.known) {
        const double seconds = speeds_.nominal(worker.device, items * share);
        prediction = {seconds, seconds, seconds};
      }
      const double scale = frequency / frequencies / share;
      sum.seconds += scale * prediction.seconds;
      sum.low += scale * prediction.low;
      sum.high += scale * prediction.high;
      if (model == job.dispatch.model) sum.samples = prediction.samples;
      forecast.measured &= prediction.measured;
    }
    kinds[speeds_.kind_of(worker.device)].emplace(sum.seconds, predictions.size());
    predictions.push_back(sum);
  }

  // Devices of one kind all get the median time, unless they clearly differ from it.
  balance.differed_at.resize(pool_.devices().size(), -seconds_trusted_to_differ);
  for (const auto& [kind, by_time] : kinds) {
    const Prediction& usual = predictions
        [std::next(by_time.begin(), static_cast<std::ptrdiff_t>((by_time.size() - 1) / 2))->second];
    forecast.noise =
        std::max(forecast.noise, std::min((usual.high - usual.low) / usual.seconds, 1.0));
    for (const auto& [seconds, index] : by_time) {
      double& differed_at = balance.differed_at[workers[index].device];
      if (is_clearly_slower(predictions[index], usual) ||
          is_clearly_slower(usual, predictions[index])) {
        differed_at = now;
      }
      workers[index].solo_seconds =
          now - differed_at < seconds_trusted_to_differ ? seconds : usual.seconds;
    }
  }
  forecast.one_kind = kinds.size() == 1;

  const auto [fastest, slowest] = std::ranges::minmax(workers, {}, &Worker::solo_seconds);
  if (!forecast.known && slowest.solo_seconds < alike_nominal_ratio * fastest.solo_seconds) {
    for (Worker& worker : workers) worker.solo_seconds = fastest.solo_seconds;
  }
}

double Balancer::cost_of_moving(const Forecast& forecast) const {
  if (forecast.volume.resident == 0) return 0;
  double rate = pool_.links().bandwidth(forecast.workers.front().device);
  for (const Worker& worker : forecast.best.workers) {
    rate = std::min(rate, pool_.links().bandwidth(worker.device));
  }
  return (forecast.volume.resident / rate) +
         (forecast.one_kind ? seconds_to_move_among_equals : seconds_to_move);
}

void Balancer::decide(Balance& balance, const Job& job, const DeviceList& candidates,
                      const Forecast& forecast) const {
  const Scaling scaling(pool_.links(), forecast.serial, forecast.volume);
  const bool counts = balance.shape.may_leave_out;
  const auto adopt = [&](const Division& division) {
    if (!division.same_as(balance.division)) {
      balance.repartition =
          balance.divisible ? std::make_shared<Repartition>(division.cut) : nullptr;
      balance.steps_as_divided = 0;
    }
    balance.division = division;
    balance.gain = balance.regret = 0;
  };

  // Without a usable division, start from the even one.
  std::vector<Worker> current = rerated(balance.division, forecast.workers);
  const bool overfull = std::ranges::any_of(
      current, [](const Worker& worker) { return worker.share > (1.1 * worker.max_share) + 0.01; });
  const bool afresh = current.empty() || overfull || (!counts && balance.candidates != candidates);
  balance.candidates = candidates;
  if (afresh) {
    std::vector<Worker> equal = forecast.workers;
    equal.resize(most_workers(balance, candidates.size()));
    for (Worker& worker : equal) worker.solo_seconds = 1;
    adopt(divide(balance, std::move(equal)));
    current = rerated(balance.division, forecast.workers);
  }

  const StepTime now = scaling.time_on(current);
  const StepTime then = scaling.time_on(forecast.best.workers);
  const bool fewer = forecast.best.workers.size() < current.size();
  const bool more = forecast.best.workers.size() > current.size();
  const double doubt =
      forecast.one_kind && (fewer || more) ? 0 : forecast.noise * then.parallel / 2;
  const double gain = (counts ? now.total() - then.total() : now.parallel - then.parallel) - doubt;
  const double cost = afresh ? 0 : cost_of_moving(forecast);
  const double ahead =
      forecast.known && (!forecast.one_kind || fewer || more) ? queued_steps(job.work) : 1;

  const bool may_change = afresh || forecast.known || (counts && more);
  if (!may_change || forecast.best.same_as(balance.division)) {
    balance.gain = balance.regret = 0;
  } else if (gain <= scaling.tolerance(then.total())) {
    balance.gain = balance.regret = 0;
    if (counts && fewer && cost == 0) adopt(forecast.best);  // which frees devices for others
  } else if (balance.regret + (gain * ahead) >= cost) {
    adopt(forecast.best);
  } else {
    balance.gain = gain;
  }
  balance.overhead = scaling.time_on(rerated(balance.division, forecast.workers)).overhead;
}

bool Balancer::commit(Job& job) {
  Balance& balance = *job.dispatch.balance;
  const Cut& cut = balance.division.cut;
  if (balance.divisible && (!cut.ends.empty() || cut.parts != job.work.parts)) {
    // The program may have looked at the tiles while the job waited.
    if (!divisible_shape(job.work) || !balance.repartition->apply(job.work)) {
      job.work.for_each_divided([](const Use& use) { use.partition->source->pinned = true; });
      job.dispatch.balance.reset();
      return false;
    }
    job.dispatch.repartition = balance.repartition;
  }
  job.devices = balance.division.devices;
  balance.note_written(job.work);
  job.dispatch.follows_move =
      balance.steps > balance.steps_as_divided && balance.steps_as_divided < steps_to_settle;
  balance.regret += balance.gain;
  ++balance.steps;
  ++balance.steps_as_divided;
  return true;
}

void Balancer::ended(const Job& job) {
  Balance& balance = *job.dispatch.balance;
  balance.has_new_samples = true;
  if (job.dispatch.follows_move && !job.failure) pool_.free_stale_copies(job);
  if (job.executions.empty()) return;
  const double start = std::ranges::min(job.executions, {}, &Execution::start).start;
  const double end = std::ranges::max(job.executions, {}, &Execution::end).end;
  if (balance.last_end != 0)
    balance.pauses.add(std::max(start - balance.last_end - balance.overhead, 0.0));
  balance.last_end = end;
}

Estimate Balancer::estimate(const Job& job, const DeviceList& candidates, double now) const {
  Balance balance = *balance_for(job, candidates);
  balance.add_member(job.dispatch);
  const Forecast forecast = forecast_for(balance, job, candidates, now);
  decide(balance, job, candidates, forecast);

  const Scaling scaling(pool_.links(), forecast.serial, forecast.volume);
  Estimate estimate =
      scaling.estimate(rerated(balance.division, forecast.workers), forecast.by_count);
  estimate.measured = forecast.measured;
  if (!balance.shape.may_leave_out) {
    estimate.reason += " Its handlers do not let MGL choose the number of parts.";
  } else if (balance.division.workers.size() != forecast.best.workers.size()) {
    estimate.reason += " Moving its data would not pay yet.";
  }
  return estimate;
}

}  // namespace MGL::detail
