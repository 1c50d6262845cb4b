#include "mgl/plan/planner.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "mgl/core/joining.hpp"

namespace MGL::detail {
namespace {

// Whether some part reads what another writes, so that all must have their data before any runs.
bool works_in_place(const Step& step) {
  bool found = false;
  step.for_each_use([&](const Use& written) {
    if (!written.writes()) return;
    step.for_each_use([&](const Use& read) {
      if (!read.reads() || read.storage != written.storage) return;
      if (&read != &written) {
        found |= read.bytes.overlaps(written.bytes);
      } else if (read.partition) {
        found |= std::ranges::any_of(read.partition->shares, &Layout::has_halo, &Share::layout);
      }
    });
  });
  return found;
}

// The parts in an order that gives every device its first before any gets its second.
std::vector<std::size_t> interleave(const DeviceList& devices, std::size_t device_count) {
  std::vector<std::size_t> given(device_count);
  std::vector<std::size_t> turn;
  for (const DeviceIndex device : devices) turn.push_back(given[device]++);
  std::vector<std::size_t> order(devices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t part) { return std::pair(turn[part], part); });
  return order;
}

}  // namespace

Planner::Planner(const std::vector<DeviceInfo>& devices)
    : devices_(devices),
      timeline_(devices.size()),
      residency_(devices, timeline_, plan_, statistics_) {}

void Planner::add_device(const DeviceInfo& info) {
  devices_.push_back(info);
  timeline_.add_device();
  residency_.add_device(info);
}

const Plan& Planner::run(const Work& work, const DeviceList& devices) {
  plan_.clear();
  if ((work.loop || (joins_kernels_ && work.steps.size() > 1)) && can_join(work, devices)) {
    run_joined(work, devices);
    return plan_;
  }
  if (work.loop) plan_.fault = "it repeats, and the device cannot hold all its buffers at once";
  for (std::size_t step = 0; step < work.steps.size() && plan_.fault.empty(); ++step) {
    if (fits(work.steps[step], devices)) {
      run_together(work, step, devices);
    } else if (works_in_place(work.steps[step])) {
      plan_.fault =
          "its parts read what others write, so the devices must hold them all at once, and they "
          "lack the memory; write to a second buffer";
    } else {
      run_in_turn(work, step, devices);
    }
  }
  return plan_;
}

bool Planner::fits(const Step& step, const DeviceList& devices) const {
  if (devices.size() == 1) return true;  // or the device would not be eligible
  std::uint64_t shared = 0;
  std::vector<std::uint64_t> own(devices_.size());
  step.for_each_use([&](const Use& use) {
    if (!use.is_divided()) {
      shared += use.largest();
      return;
    }
    for (std::size_t part = 0; part < devices.size(); ++part) {
      own[devices[part]] += use.partition->share(part).layout.size;
    }
  });
  return std::ranges::all_of(
      devices, [&](DeviceIndex device) { return shared + own[device] <= devices_[device].memory; });
}

bool Planner::can_join(const Work& work, const DeviceList& devices) const {
  const Joining joining = examine_joining(work);
  return joining.obstacle.empty() && std::ranges::all_of(devices, [&](DeviceIndex device) {
           return joining.memory <= devices_[device].memory;
         });
}

// No transfer depends on a launch of such work, so all of a part's can go ahead of its launches.
void Planner::run_joined(const Work& work, const DeviceList& devices) {
  plan_.joined = true;
  work.for_each_use([&](const Use& use) { residency_.enter(use); });
  for (const std::size_t part : interleave(devices, devices_.size())) {
    residency_.begin_round();
    std::vector<Operation> launches;
    launches.reserve(work.steps.size());
    for (std::size_t step = 0; step < work.steps.size(); ++step) {
      launch(step, bind(work.steps[step], part, devices[part]));
      launches.push_back(std::move(plan_.operations.back()));
      plan_.operations.pop_back();
    }
    std::ranges::move(launches, std::back_inserter(plan_.operations));
  }
}

// All parts get their data before any writes, so that each sees the buffers as they were.
void Planner::run_together(const Work& work, std::size_t step, const DeviceList& devices) {
  residency_.begin_round();
  boost::container::small_vector<BoundPart, 1> parts;
  for (std::size_t part = 0; part < devices.size(); ++part) {
    parts.push_back(bind(work.steps[step], part, devices[part]));
  }
  for (const BoundPart& bound : parts) launch(step, bound);

  // What a part computes of its halo is a copy of what its neighbour has just claimed.
  for (const BoundPart& bound : parts) {
    for (const auto& [use, allocation] : bound.bindings) {
      if (allocation == nullptr || !use->writes() || !use->partition) continue;
      const auto& overlap = use->partition->share(bound.part).overlap;
      if (overlap) hold(*allocation->buffer, overlap->computes, allocation);
    }
  }
}

// The parts take turns in the devices' memory, and the host holds the rest.
void Planner::run_in_turn(const Work& work, std::size_t step, const DeviceList& devices) {
  work.steps[step].for_each_use([&](const Use& use) {
    if (use.writes()) residency_.fetch(residency_.enter(use), run_of(use.bytes, 0), nullptr);
  });
  for (const std::size_t part : interleave(devices, devices_.size())) {
    residency_.begin_round();
    const BoundPart bound = bind(work.steps[step], part, devices[part]);
    // The kernel may spoil its halo, which no later part must then take for a source.
    for (const auto& [use, allocation] : bound.bindings) {
      if (allocation == nullptr || !use->writes()) continue;
      Allocation& target = *allocation;
      target.layout->for_each_read(
          [&](const Segment& read) { drop(*target.buffer, read, &target); });
    }
    launch(step, bound);
  }
}

Planner::BoundPart Planner::bind(const Step& step, std::size_t part, DeviceIndex device) {
  // A change of pitch evicts, so it must come before anything is bound.
  step.for_each_use([&](const Use& use) {
    if (part == 0 && use.partition) residency_.enter(use);
  });
  BoundPart bound{part, device};
  step.for_each_use(
      [&](const Use& use) { bound.bindings.push_back({&use, bind(use, part, device)}); });
  return bound;
}

Allocation* Planner::bind(const Use& use, std::size_t part, DeviceIndex device) {
  Share whole;
  const Share& share = use.share(part, whole);
  if (share.layout.size == 0) return nullptr;

  Resident& buffer = residency_.enter(use);
  Allocation* allocation = Residency::find(buffer, device, share.layout);
  const auto fetch = [&](const Segment& segment) { residency_.fetch(buffer, segment, allocation); };
  if (allocation == nullptr) {
    const bool overwrites = use.access == OVERWRITE;
    allocation =
        &residency_.allocate(buffer, device, share.layout, overwrites && !share.layout.has_halo());
    // One step's target is the next one's source. Filling all of it now, but for what is about to
    // be overwritten, spares a later trip to the host for what nobody writes, such as a border.
    if (overwrites) hold(buffer, share.layout.write, allocation);
    share.layout.for_each_read(fetch);
    if (overwrites) drop(buffer, share.layout.write, allocation);
  }
  residency_.touch(*allocation);
  for_each_need(use, share, fetch);
  return allocation;
}

void Planner::launch(std::size_t step, const BoundPart& bound) {
  Launch launch{step, bound.part};
  for (const auto& [use, allocation] : bound.bindings) {
    launch.allocations.push_back(allocation != nullptr ? allocation->id : AllocationId::host);
  }

  Operation operation{std::move(launch), timeline_.next(lane_of(bound.device, LaneKind::compute))};
  for (const auto& [use, allocation] : bound.bindings) {
    if (allocation == nullptr) continue;
    allocation->hazards.add(Box::all(), use->writes(), timeline_, operation);
    ++allocation->launches;
    if (use->writes()) claim(*allocation->buffer, allocation->layout->write, allocation);
  }
  timeline_.prune(operation);
  plan_.operations.push_back(std::move(operation));
  ++statistics_.launches;
}

const Plan& Planner::exchange(const Work& work, const DeviceList& devices) {
  plan_.clear();
  work.for_each_use([&](const Use& use) {
    Resident& buffer = residency_.enter(use);
    for (std::size_t part = 0; part < devices.size(); ++part) {
      const auto& [layout, overlap, grid] = use.partition->share(part);
      Allocation* allocation = Residency::find(buffer, devices[part], layout);
      if (allocation == nullptr || (overlap && overlap->computes != layout.write)) continue;
      layout.for_each_read(
          [&](const Segment& segment) { residency_.fetch(buffer, segment, allocation); });
    }
  });
  return plan_;
}

const Plan& Planner::lend_to_host(const Work& work) {
  plan_.clear();
  // All are fetched before any is claimed, since one argument may read what another overwrites.
  work.for_each_use([&](const Use& use) {
    if (use.access == OVERWRITE && !use.partition) return;
    residency_.fetch(residency_.enter(use), run_of(use.bytes, 0), nullptr);
  });
  work.for_each_use([&](const Use& use) {
    Resident& buffer = residency_.enter(use);
    for_each_place(buffer, run_of(use.bytes, 0), nullptr, [&](const Box& box, const Holder&) {
      buffer.host_hazards.find(box, use.writes(), timeline_, plan_.awaited);
    });
    if (use.writes()) claim(buffer, run_of(use.bytes, 0), nullptr);
  });
  return plan_;
}

const Plan& Planner::forget(const Storage& storage, Interval bytes) {
  plan_.clear();
  residency_.forget(storage, bytes);
  return plan_;
}

void Planner::complete(OperationId operation) { timeline_.mark_done(operation); }

const Plan& Planner::lose(DeviceIndex device) {
  plan_.clear();
  residency_.lose(device);
  return plan_;
}

const Plan& Planner::undo(const Operation& operation) {
  plan_.clear();
  if (const auto* transfer = std::get_if<Transfer>(&operation.action)) residency_.undo(*transfer);
  if (const auto* zero = std::get_if<Zero>(&operation.action)) residency_.undo(zero->allocation);
  if (const auto* allocate = std::get_if<Allocate>(&operation.action)) {
    residency_.undo(allocate->allocation);
  }
  return plan_;
}

}  // namespace MGL::detail
