// How the parts of a task share the devices.
#include <algorithm>
#include <numeric>

#include "mgl/core/chaining.hpp"
#include "mgl/plan/linked_loop.hpp"
#include "mgl/plan/planner.hpp"
#include "mgl/plan/windows.hpp"

namespace MGL::detail {
namespace {

constexpr const char* loop_too_large =
    "it repeats, and the device cannot hold all its buffers at once";

// Whether some part reads what another writes, so that all must have their data before any runs.
bool works_in_place(const Stage& stage) {
  bool found = false;
  stage.for_each_use([&](const Use& written) {
    if (!written.writes() || written.is_windowed()) return;  // or it would not have been split
    stage.for_each_use([&](const Use& read) {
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
  std::vector<std::size_t> round;
  for (const DeviceIndex device : devices) round.push_back(given[device]++);
  std::vector<std::size_t> order(devices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t part) { return std::pair(round[part], part); });
  return order;
}

/// MGL's own cuts may leave a part nothing to do, and nothing to hold.
bool is_idle(const Stage& stage, std::size_t part) {
  bool holds_any = false;
  stage.for_each_use([&](const Use& use) {
    holds_any |= !use.partition || use.partition->share(part).layout.size != 0;
  });
  return part != 0 && !holds_any && !stage.has_items(part);
}

dataflow::Use::Role role_of(const Use& use) {
  using Role = dataflow::Use::Role;
  if (!use.writes()) return Role::input;
  return use.access == OVERWRITE ? Role::overwritten : Role::output;
}

}  // namespace

const Plan& Planner::run(const Work& work, const DeviceList& devices) {
  begin();
  work.for_each_use([&](const Use& use) { enter(*use.storage); });
  if (work.loop && work.loop->is_linked) {
    run_linked(work, devices);
    return finish();
  }
  if ((work.loop || (chains_kernels_ && work.stages.size() > 1)) && can_chain(work, devices)) {
    run_chained(work, devices);
    return finish();
  }
  if (work.loop) plan_.fault = loop_too_large;
  for (std::size_t stage = 0; stage < work.stages.size(); ++stage) {
    if (!plan_.fault.empty() || planner_.plan.lost) break;
    if (fits(work.stages[stage], devices)) {
      run_together(work, stage, devices);
    } else if (works_in_place(work.stages[stage])) {
      plan_.fault =
          "its parts read what others write, so the devices must hold them all at once, and they "
          "lack the memory; write to a second buffer";
    } else {
      run_one_by_one(work, stage, devices);
    }
  }
  return finish();
}

bool Planner::fits(const Stage& stage, const DeviceList& devices) const {
  if (devices.size() == 1) return true;  // or the device would not be eligible
  std::uint64_t shared = 0;
  std::vector<std::uint64_t> own(devices_.size());
  stage.for_each_use([&](const Use& use) {
    if (!use.is_divided()) {
      shared += use.largest();
      return;
    }
    for (std::size_t part = 0; part < devices.size(); ++part) {
      own[devices[part]] += use.partition->share(part).layout.size;
    }
  });
  return std::ranges::all_of(devices, [&](DeviceIndex device) {
    return shared + own[device] <= devices_[device]->capacity;
  });
}

bool Planner::can_chain(const Work& work, const DeviceList& devices) const {
  const Chaining chaining = examine_chaining(work);
  return chaining.is_possible && std::ranges::all_of(devices, [&](DeviceIndex device) {
           return chaining.memory <= devices_[device]->capacity;
         });
}

dataflow::Compute Planner::command_for(const Work& work, std::size_t stage, std::size_t part,
                                       DeviceIndex device) const {
  dataflow::Compute command{devices_[device].get(), stage, part};
  work.stages[stage].for_each_use([&](const Use& use) {
    Share whole;
    const Share& share = use.share(part, whole);
    if (use.is_windowed()) {
      const Range window = window_for(use, part, device);
      for (const auto& [box, reads, writes] : share.touches) {
        command.accesses.push_back(
            {command.uses.size(), piece_in(window, use, box), reads, writes && use.writes()});
      }
      const auto role = tracks_ranges_ ? dataflow::Use::Role::as_accessed : role_of(use);
      return command.uses.push_back({use.storage.get(), window, nullptr, role, true});
    }
    const auto add = [&](const dataflow::Segment& segment, bool writes) {
      for (const dataflow::Piece& piece : segment.pieces()) {
        command.accesses.push_back({command.uses.size(), piece, !writes, writes});
      }
    };
    for_each_need(use, share, [&](const dataflow::Segment& need) { add(need, false); });
    if (use.writes()) add(share.layout.write, true);
    command.uses.push_back(
        {use.storage.get(), use.bytes, use.partition ? &share.layout : nullptr, role_of(use)});
  });
  return command;
}

/// The memory that a part of a scattered task has, if any.
dataflow::Allocation* Planner::find(const Use& use, std::size_t part, DeviceIndex device) const {
  return use.storage->find(*devices_[device], use.is_windowed()
                                                  ? Layout::of(window_for(use, part, device))
                                                  : use.partition->share(part).layout);
}

Range Planner::window_for(const Use& use, std::size_t part, DeviceIndex device) const {
  const Range hull = use.partition->share(part).hull;
  return shares_windows_ ? window_on(*devices_[device], use, hull) : least_window(use, hull);
}

void Planner::run_linked(const Work& work, const DeviceList& devices) {
  std::vector<dataflow::Device*> of_parts;
  for (const DeviceIndex device : devices) of_parts.push_back(devices_[device].get());
  const LinkedLoop loop(work, of_parts, shares_windows_);
  if (!loop.fits()) {
    plan_.fault = loop_too_large;
    return;
  }
  planner_.run_together(loop.commands());
  std::vector<Launch> launches;
  for (const auto& operation : std::span(planner_.plan.operations).last(loop.commands().size())) {
    launches.push_back(std::get<Launch>(operation.action));
  }
  loop.for_each_result([&](std::size_t member, std::size_t use, const dataflow::Piece& piece) {
    dataflow::Allocation& memory = *residency_.find(launches[member].allocations[use]);
    memory.buffer.directory.claim(memory, piece);
  });
  plan_.script = std::make_shared<const Script>(loop.script(launches));
}

// No transfer depends on a launch of such work, so all of a part's can go ahead of its launches.
void Planner::run_chained(const Work& work, const DeviceList& devices) {
  plan_.chained = true;
  for (const std::size_t part : interleave(devices, devices_.size())) {
    std::vector<dataflow::Compute> stages;
    stages.reserve(work.stages.size());
    for (std::size_t stage = 0; stage < work.stages.size(); ++stage) {
      stages.push_back(command_for(work, stage, part, devices[part]));
    }
    planner_.run_in_sequence(stages);
  }
}

void Planner::run_together(const Work& work, std::size_t stage, const DeviceList& devices) {
  boost::container::small_vector<dataflow::Compute, 1> parts;
  parts.reserve(devices.size());
  for (std::size_t part = 0; part < devices.size(); ++part) {
    if (is_idle(work.stages[stage], part)) continue;
    parts.push_back(command_for(work, stage, part, devices[part]));
  }
  planner_.run_together({parts.data(), parts.size()});

  // What a part computes of its halo is a copy of what its neighbour has just claimed.
  work.stages[stage].for_each_use([&](const Use& use) {
    for (std::size_t part = 0; use.writes() && use.partition && part < devices.size(); ++part) {
      const auto& overlap = use.partition->share(part).overlap;
      if (!overlap) continue;
      for (const auto& [box, view] : overlap->computes.pieces()) {
        use.storage->directory.add(box, {find(use, part, devices[part]), view});
      }
    }
  });
}

// The parts use the devices' memory one after another, and the host holds the rest.
void Planner::run_one_by_one(const Work& work, std::size_t stage, const DeviceList& devices) {
  work.stages[stage].for_each_use([&](const Use& use) {
    if (use.writes() && !use.is_windowed()) planner_.fetch(use.storage->host, {Box::of(use.bytes)});
  });
  for (const std::size_t part : interleave(devices, devices_.size())) {
    const dataflow::Compute command = command_for(work, stage, part, devices[part]);
    planner_.run_together({&command, 1});
    // The kernel may overwrite its halo, so no later part may copy from there.
    work.stages[stage].for_each_use([&](const Use& use) {
      auto* memory = use.writes() && use.partition && !use.is_windowed()
                         ? find(use, part, devices[part])
                         : nullptr;
      if (memory == nullptr) return;
      dataflow::Directory& directory = use.storage->directory;
      memory->layout->for_each_read([&](auto& read) { directory.remove(read.global(), *memory); });
      for (const auto& piece : memory->layout->write.pieces()) directory.claim(*memory, piece);
    });
  }
}

const Plan& Planner::exchange(const Work& work, const DeviceList& devices) {
  begin();
  work.for_each_use([&](const Use& use) {
    for (std::size_t part = 0; part < devices.size(); ++part) {
      const auto& [layout, overlap, grid, touches, hull] = use.partition->share(part);
      dataflow::Allocation* memory = find(use, part, devices[part]);
      if (memory == nullptr || (overlap && overlap->computes != layout.write)) continue;
      layout.for_each_read([&](const dataflow::Segment& segment) {
        for (const dataflow::Piece& piece : segment.pieces()) planner_.fetch(*memory, piece);
      });
    }
  });
  return finish();
}

}  // namespace MGL::detail
