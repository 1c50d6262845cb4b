#include "tests/mgl/sched/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace MGL::test {
namespace {

std::vector<DeviceInfo> imaginary_devices(const Simulation::Setup& setup) {
  std::vector<DeviceInfo> devices;
  devices.reserve(setup.ns_per_item.size());
  for (const double pace : setup.ns_per_item) {
    devices.push_back({.name = setup.one_kind ? "alike" : fmt::format("{} ns", pace),
                       .node = fmt::format("node{}", devices.size()),
                       .memory = std::uint64_t{1} << 34,
                       .max_allocation = std::uint64_t{1} << 32,
                       .clock_mhz = setup.clock_mhz});
  }
  return devices;
}

}  // namespace

Simulation::Simulation(const Setup& setup)
    : ns_per_item(setup.ns_per_item),
      setup_(setup),
      devices_(imaginary_devices(setup)),
      planner_(devices_),
      ranking_(setup.options.order, setup.options.policy) {
  for (detail::DeviceIndex device = 0; device < devices_.size(); ++device)
    usable_.push_back(device);
  dispatcher_.emplace(*this, ranking_, setup.options, 1);
}

std::shared_ptr<detail::Storage> Simulation::buffer(std::size_t size) {
  return std::make_shared<detail::Storage>(this, size);
}

detail::Job& Simulation::submit(std::size_t items, std::vector<detail::Operand> operands,
                                detail::Job* after) {
  detail::Job& job = jobs_.emplace_back(detail::Job::Kind::kernels);
  job.id = jobs_.size();
  job.work.stages.push_back({.kernel = &detail::intern_kernel("source", "", "kernel"),
                             .grid = items,
                             .operands = std::move(operands)});
  job.work.for_each_use([&](const detail::Use& use) {
    ++use.storage->uses;
    if (use.partition) job.work.parts = use.partition->shares.size();
  });
  if (after != nullptr && !after->is_over()) {
    after->successors.push_back({.job = &job});
    ++job.predecessors;
    if (!after->issued) return job;
    job.dispatch.follow(after->dispatch);
  }
  dispatcher_->add(job);
  dispatch();
  return job;
}

std::vector<detail::Job*> Simulation::submit_stencil(Tiling tiling, std::size_t steps) {
  tiling.pitch = tiling.width;
  tiling.columns = 1;
  const int parts = tiling.parts != 0 ? tiling.parts : static_cast<int>(devices_.size());
  const auto partition = detail::Tiles(tiling, false, parts).partition(0, 0);
  auto source = buffer(tiling.width * tiling.height * tiling.element_size);
  auto target = buffer(source->size());
  std::vector<detail::Job*> jobs;
  jobs.reserve(steps);
  for (std::size_t step = 0; step < steps; ++step) {
    jobs.push_back(&submit(1,
                           {detail::Use{source, partition->span, INPUT, partition},
                            detail::Use{target, partition->span, OVERWRITE, partition}},
                           jobs.empty() ? nullptr : jobs.back()));
    std::swap(source, target);
  }
  return jobs;
}

void Simulation::rewrite(const std::shared_ptr<detail::Storage>& storage) {
  detail::Work work;
  work.stages.push_back({.operands = {detail::Use{storage, {0, storage->size()}, OVERWRITE}}});
  planner_.lend_to_host(work);
}

void Simulation::set_usable(detail::DeviceList usable) {
  usable_ = std::move(usable);
  dispatcher_->plan_again();
  dispatch();
}

void Simulation::dispatch() {
  while (detail::Job* job = dispatcher_->next()) start(*job);
}

void Simulation::start(detail::Job& job) {
  double end = now_;
  for (const detail::Operation& operation : planner_.run(job.work, job.devices).operations) {
    if (operation.id.number != 0) end = std::max(end, run_operation(operation, job));
  }
  events_.emplace(end, [this, &job] { finish(job); });
  job.issued = true;
  for (const detail::Job::Edge& edge : job.successors) {
    edge.job->dispatch.follow(job.dispatch);
    dispatcher_->add(*edge.job);
  }
}

// Times are those at which the client hears of things, as VCL gives them.
double Simulation::run_operation(const detail::Operation& operation, detail::Job& job) {
  std::vector<double>& lane = ends_[operation.id.lane];
  const detail::DeviceIndex device = detail::device_of(operation.id.lane);
  double begin = std::max(now_ + setup_.round_trip, lane.empty() ? 0 : lane.back());
  for (const auto& [other, number] : operation.after) {
    const double delay = detail::device_of(other) != device ? setup_.round_trip / 2 : 0;
    begin = std::max(begin, ends_[other].at(number - 1) + delay);
  }
  double end = begin;
  if (const auto* launch = std::get_if<detail::Launch>(&operation.action)) {
    const double luck = 1 + (setup_.noise * static_cast<double>(random_() % 1000) / 1000);
    end += detail::items_of(job.work, launch->part) * ns_per_item[device] * 1e-9 * luck;
    job.executions.push_back(
        {static_cast<int>(device), static_cast<int>(launch->part), begin, end});
  } else if (const auto* transfer = std::get_if<detail::Transfer>(&operation.action)) {
    const detail::Links::Timed timed{device, true, transfer->to.box.size()};
    const bool stays = detail::index_of(transfer->from.device) == device;
    end += stays ? 0 : static_cast<double>(timed.bytes) / setup_.bytes_per_second;
    if (operation.after.empty() && transfer->from.allocation == detail::AllocationId::host) {
      links_.begin(timed, now_);
      events_.emplace(end, [this, timed] { links_.end(timed, true, now_); });
    }
  }
  lane.push_back(end);
  events_.emplace(end, [this, device, id = operation.id] {
    planner_.complete(id);
    links_.set_round_trip(device, setup_.round_trip);
  });
  return end;
}

void Simulation::finish(detail::Job& job) {
  dispatcher_->ended(job);
  job.state = STATE_FINISHED;
  job.work.for_each_use([](const detail::Use& use) { --use.storage->uses; });
  for (const detail::Job::Edge& edge : job.successors) --edge.job->predecessors;
  dispatch();
}

double Simulation::run(double until) {
  constexpr double tick = 20e-3;  // as in the executor's thread
  const double began = now_;
  while (!events_.empty() && events_.begin()->first <= until) {
    if (events_.begin()->first > now_ + tick) {
      now_ += tick;
      dispatcher_->reconsider();
      dispatch();
      continue;
    }
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
  return now_ - began;
}

}  // namespace MGL::test
