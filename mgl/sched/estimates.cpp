// What the dispatcher tells a program that asks.
#include <fmt/core.h>

#include <algorithm>

#include "mgl/sched/dispatcher.hpp"

namespace MGL::detail {
namespace {

std::string place_text(const Offer& offer) {
  if (offer.info == nullptr) return "the host";
  return fmt::format("device {} ({})", offer.device, offer.info->name);
}

double seconds_until_done(const Offer& offer) {
  return std::max(offer.queue, offer.inputs) + offer.transfer + offer.prediction.seconds;
}

Estimate estimate_of(const Offer& best, const Offers& offers) {
  const double seconds = seconds_until_done(best);
  std::string reason =
      fmt::format("It would end after {} on {}: {} in the queue, {} for transfers and {} to run",
                  duration_text(seconds), place_text(best), duration_text(best.queue),
                  duration_text(best.transfer), duration_text(best.prediction.seconds));
  const Offer* second = nullptr;
  for (const Offer& offer : offers) {
    if (&offer != &best && (second == nullptr || offer.finish < second->finish)) second = &offer;
  }
  reason += second == nullptr
                ? "; it can go nowhere else."
                : fmt::format("; the next best is {} on {}.",
                              duration_text(seconds_until_done(*second)), place_text(*second));
  if (best.finish < 0) reason += " That kind of device has yet to be tried.";
  return {.devices = {best.device},
          .shares = {1},
          .seconds = seconds,
          .parallel_seconds = best.prediction.seconds,
          .overhead_seconds = seconds - best.prediction.seconds,
          .measured = best.measured,
          .reason = std::move(reason)};
}

}  // namespace

std::vector<Speed> Dispatcher::speeds_of(const Work& work, double items) {
  add_devices();
  KernelModel& model = speeds_.model_of(work);
  std::vector<Speed> speeds;
  speeds.reserve(queues_.devices());
  for (DeviceIndex device = 0; device < queues_.devices(); ++device) {
    const Prediction prediction = speeds_.predict(model, device, items);
    speeds.push_back({.seconds = prediction.seconds, .measured = prediction.measured});
  }
  const double shortest = std::ranges::min(speeds, {}, &Speed::seconds).seconds;
  for (Speed& speed : speeds) speed.relative = shortest / speed.seconds;
  return speeds;
}

Estimate Dispatcher::estimate(Job& job) {
  pool_.filter_eligible(job.work);
  identify(job);
  Estimate estimate;
  if (is_scattered(job)) {
    estimate = balancer_.estimate(job, candidates_for(job, false), now_);
  } else {
    DeviceList devices = candidates_for(job, true);
    if (job.work.set) devices = deal(1, devices, *job.work.set);
    const Offers offers = placement_.offers(job, 0, devices, now_);
    estimate = estimate_of(placement_.best(offers), offers);
  }
  if (!estimate.measured)
    estimate.reason += " Nominal speeds stand in for what is not measured yet.";
  return estimate;
}

Estimate Dispatcher::estimate(const JobShape& shape) {
  add_devices();
  const DeviceList devices = pool_.usable();
  std::vector<Worker> workers;
  workers.reserve(devices.size());
  for (const DeviceIndex device : devices) workers.push_back({device, speeds_.usual(device)});
  const double fastest = std::ranges::min(workers, {}, &Worker::solo_seconds).solo_seconds;
  for (Worker& worker : workers)
    worker.solo_seconds *= std::max(shape.parallel_seconds, 1e-9) / fastest;

  const Scaling scaling(pool_.links(), shape.serial_seconds,
                        {.scattered = static_cast<double>(shape.scattered_bytes),
                         .broadcast = static_cast<double>(shape.broadcast_bytes),
                         .exchanged = static_cast<double>(shape.exchanged_bytes),
                         .exchanges = shape.exchanged_bytes != 0 ? 1.0 : 0.0});
  scaling.rank(workers);
  std::vector<double> by_count = scaling.seconds_by_count(workers);
  workers.resize(scaling.worthwhile(by_count));
  share_out(workers);
  Estimate estimate = scaling.estimate(workers, std::move(by_count), shape.steps);
  estimate.measured = pool_.links().is_measured();
  if (!estimate.measured) estimate.reason += " No link has been measured yet.";
  return estimate;
}

}  // namespace MGL::detail
