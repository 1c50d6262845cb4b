// The planner's state, and its requests other than tasks.
#include "mgl/plan/planner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dataflow/checkpoint.hpp"

namespace MGL::detail {
namespace {

void sort_and_deduplicate(OperationList& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

/// None for what the host does at once.
std::optional<Lane> lane_for(const dataflow::Action& action) {
  if (const auto* launch = std::get_if<Launch>(&action)) {
    return lane_of(index_of(launch->device), LaneKind::compute);
  }
  if (const auto* clear = std::get_if<Clear>(&action)) {
    return lane_of(index_of(clear->target.device), LaneKind::inbound);
  }
  const auto* transfer = std::get_if<Transfer>(&action);
  if (transfer == nullptr || (transfer->from.on_host() && transfer->to.on_host())) return {};
  if (!transfer->to.on_host()) return lane_of(index_of(transfer->to.device), LaneKind::inbound);
  return lane_of(index_of(transfer->from.device),
                 transfer->replicates ? LaneKind::outbound : LaneKind::saving);
}

}  // namespace

Planner::Planner(const std::vector<DeviceInfo>& devices) {
  for (const DeviceInfo& info : devices) add_device(info);
}

void Planner::add_device(const DeviceInfo& info) {
  const dataflow::NodeId next{static_cast<std::uint32_t>(nodes_.size())};
  const dataflow::NodeId node = nodes_.try_emplace(info.node, next).first->second;
  devices_.push_back(std::make_shared<PlannedDevice>(devices_.size(), node, info));
  if (node != devices_.front()->node) {
    residency_.policy.direct = residency_.policy.relayed = chunking_between_nodes;
  }
  timeline_.add_device();
  statistics_.peak_memory.resize(devices_.size());
}

void Planner::enter(Storage& storage) {
  if (std::exchange(storage.is_planned, true)) return;
  buffers_.insert(std::static_pointer_cast<Storage>(storage.shared_from_this()));
}

Planner::Buffers Planner::release_buffers() {
  for (const auto& storage : buffers_) {
    storage->is_planned = false;
    for (dataflow::Allocation* allocation : storage->on_devices()) planner_.release(*allocation);
    storage->claim_for_host(Box::linear(0, storage->size()));
    storage->host.hazards = dataflow::Hazards(storage->size());
    storage->host.crowding.unlink();
  }
  planner_.plan = {};
  return std::exchange(buffers_, {});
}

// ---- From the dataflow plan to lanes ----

void Planner::prepare(dataflow::Operation& operation) {
  if (const auto lane = lane_for(operation.action)) {
    operation.target.completion = timeline_.append(*lane);
    if (std::holds_alternative<Transfer>(operation.action)) {
      operation.source.completion = operation.target.completion;
    }
  } else if (const auto* allocate = std::get_if<Allocate>(&operation.action)) {
    const dataflow::Endpoint& memory = allocate->memory;
    std::uint64_t& peak = statistics_.peak_memory[index_of(memory.device)];
    peak = std::max(peak, memory.device->used + memory.box.size());
  }
}

void Planner::begin() {
  plan_.operations.clear();
  plan_.awaited.clear();
  plan_.fault.clear();
  plan_.chained = false;
  plan_.script = nullptr;
}

/// Bytes that go to a snapshot count as `saved`.
const Plan& Planner::finish(std::uint64_t Statistics::* saved) {
  for (auto& [action, target, source] : planner_.plan.operations) {
    Operation& operation =
        plan_.operations.emplace_back(std::move(action), Timeline::id_of(target.completion));
    OperationList& after = operation.after;
    Timeline::list(target.dependencies, after);
    Timeline::list(source.dependencies, after);
    if (operation.id.number != 0) timeline_.prune(operation);

    if (std::holds_alternative<Launch>(operation.action)) {
      ++statistics_.launches;
    } else if (auto* transfer = std::get_if<Transfer>(&operation.action)) {
      count(*transfer, saved);
      if (const auto& watch = Storage::of(*transfer->to.buffer).watch;
          watch && transfer->to.on_host()) {
        watch->prints.forget(transfer->to.box.hull());
      }
      if (transfer->from.box.contiguous() && transfer->to.box.contiguous()) {
        for (Box* box : {&transfer->from.box, &transfer->to.box}) *box = box->simplified();
      }
      // Nothing but its wait list tells an upload that the download of its bytes has failed.
      if (transfer->from.on_host()) Timeline::list(source.dependencies, after);
    } else if (std::holds_alternative<Free>(operation.action)) {
      // A checkpoint may be behind any kernel. The driver keeps the memory while it needs it.
      const auto is_save = [](OperationId id) { return kind_of_lane(id.lane) == LaneKind::saving; };
      after.erase(std::remove_if(after.begin(), after.end(), is_save), after.end());
    }
    sort_and_deduplicate(after);
  }
  planner_.plan.operations.clear();
  if (const auto lost = std::exchange(planner_.plan.lost, nullptr)) {
    plan_.fault = fmt::format("data of {} was lost on a device", Storage::of(*lost).describe());
  }
  return plan_;
}

void Planner::count(const Transfer& transfer, std::uint64_t Statistics::* saved) {
  const std::uint64_t bytes = transfer.to.box.size();
  if (transfer.from.device == transfer.to.device) {
    if (!transfer.to.on_host()) statistics_.bytes_within_devices += bytes;
    return;
  }
  if (transfer.from.on_host()) {
    statistics_.bytes_to_devices += bytes;
  } else if (transfer.to.on_host()) {
    statistics_.*saved += bytes;
  } else {
    statistics_.bytes_between_devices += bytes;
    ++statistics_.copies_between_devices;
  }
}

void Planner::count(const Script& script, std::uint64_t iterations) {
  for (const Script::Phase& phase : script.phases) {
    for (const auto& [from, to] : phase.copies) {
      if (from.member == to.member) continue;
      statistics_.bytes_between_devices += iterations * to.box.size();
      statistics_.copies_between_devices += iterations;
    }
  }
}

// ---- The host ----

const Plan& Planner::lend_to_host(const Work& work) {
  begin();
  // All are fetched before any is claimed, since one argument may read what another overwrites.
  work.for_each_use([&](const Use& use) {
    enter(*use.storage);
    if (use.access == OVERWRITE && !use.partition) return;
    planner_.fetch(use.storage->host, {use.box()});
  });
  work.for_each_use([&](const Use& use) {
    const Box box = use.box();
    const dataflow::Hazards& hazards = use.storage->host.hazards;
    Timeline::list(use.writes() ? hazards.users(box) : hazards.writers(box), plan_.awaited);
    if (use.writes()) use.storage->claim_for_host(box);
  });
  sort_and_deduplicate(plan_.awaited);
  return finish();
}

// ---- Freeing ----

const Plan& Planner::forget(Storage& storage, Range bytes) {
  begin();
  if (!storage.is_planned) return plan_;
  for (dataflow::Allocation* allocation : storage.on_devices()) {
    bool within = true;
    allocation->layout->for_each_segment([&](const dataflow::Segment& segment) {
      within &= segment.size == 0 || bytes.contains(segment.global().hull());
    });
    if (within) planner_.release(*allocation);
  }
  if (storage.closed) {
    storage.is_planned = false;
    storage.host.crowding.unlink();
    buffers_.erase(std::static_pointer_cast<Storage>(storage.shared_from_this()));
  }
  return finish();
}

const Plan& Planner::discard(AllocationId allocation) {
  begin();
  if (dataflow::Allocation* found = residency_.find(allocation)) planner_.release(*found);
  return finish();
}

const Plan& Planner::lose(DeviceIndex device) {
  begin();
  while (holds_any(device)) planner_.release(devices_[device]->allocations.front());
  return finish();
}

const Plan& Planner::free_stale_copies(const Work& work, const DeviceList& devices) {
  begin();
  std::map<dataflow::Allocation*, bool> in_use;
  work.for_each_divided([&](const Use& use) {
    for (dataflow::Allocation* allocation : use.storage->on_devices()) {
      if (use.bytes.contains(allocation->window())) in_use.try_emplace(allocation, false);
    }
    for (std::size_t part = 0; part < devices.size(); ++part) {
      in_use[find(use, part, devices[part])] = true;
    }
  });
  for (const auto& [allocation, used] : in_use) {
    if (used || !dataflow::Planner::is_clean(*allocation)) continue;
    if (allocation->hazards.users().empty()) planner_.release(*allocation);
  }
  return finish();
}

const Plan& Planner::undo(const Operation& operation) {
  if (const auto* clear = std::get_if<Clear>(&operation.action)) {
    return discard(clear->target.allocation);
  }
  if (const auto* allocate = std::get_if<Allocate>(&operation.action)) {
    return discard(allocate->memory.allocation);
  }
  const auto* transfer = std::get_if<Transfer>(&operation.action);
  if (transfer != nullptr && transfer->replicates) {
    dataflow::Buffer& buffer = *transfer->to.buffer;
    const auto* target =
        transfer->to.on_host() ? &buffer.host : residency_.find(transfer->to.allocation);
    if (target != nullptr) buffer.directory.remove(*transfer->replicates, *target);
  }
  begin();
  return plan_;
}

// ---- Checkpoints, recoveries and devices that leave ----

const Plan& Planner::save(const Extent& extent, Storage& snapshot, bool is_checkpoint) {
  begin();
  planner_.save(*extent.buffer, Box::of(extent.bytes), snapshot, [&](auto& box, auto& replicas) {
    return is_checkpoint ? dataflow::checkpoint_source(box, replicas) : replicas.on_any_device();
  });
  return finish(is_checkpoint ? &Statistics::checkpoint_bytes : &Statistics::bytes_to_host);
}

/// One that has the same layout already, or else the one with most room left; null if none has
/// room.
dataflow::Device* Planner::find_destination(const dataflow::Allocation& leaving,
                                            std::span<const DeviceIndex> others) const {
  dataflow::Device* best = nullptr;
  std::uint64_t most_room = 0;
  for (const DeviceIndex index : others) {
    dataflow::Device& device = *devices_[index];
    if (leaving.buffer.find(device, *leaving.layout) != nullptr) return &device;
    const std::uint64_t room = device.capacity - std::min(device.capacity, device.used);
    if (leaving.layout->size > std::min(room, device.largest_allocation) || room <= most_room)
      continue;
    best = &device;
    most_room = room;
  }
  return best;
}

const Plan& Planner::evacuate(DeviceIndex device, std::span<const DeviceIndex> others) {
  begin();
  while (holds_any(device)) {
    dataflow::Allocation& leaving = devices_[device]->allocations.front();
    auto* destination =
        dataflow::Planner::is_clean(leaving) ? nullptr : find_destination(leaving, others);
    destination != nullptr ? planner_.relocate(leaving, *destination) : planner_.evict(leaving);
    planner_.plan.operations.back().target.dependencies = {};  // nobody waits for room there
  }
  return finish();
}

void Planner::restore(const Extent& extent, std::shared_ptr<dataflow::Buffer> snapshot) {
  enter(Storage::of(*extent.buffer));
  const bool abandoned = snapshot == nullptr;
  extent.buffer->directory.reset(Box::of(extent.bytes), {{}, std::move(snapshot), abandoned});
}

}  // namespace MGL::detail
