#include "mgl/plan/salvage.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace MGL::detail {
namespace {

bool is_one_run(const Box& box, std::size_t pitch) {
  return box.rows.size() == 1 || box.columns.size() == pitch;
}

template <class Visit>
void for_each_run(const Box& box, std::size_t pitch, const Visit& visit) {
  const std::size_t first = box.first_byte(pitch);
  if (is_one_run(box, pitch)) return visit(Interval{first, first + box.bytes()});
  for (std::size_t row = 0; row < box.rows.size(); ++row) {
    visit(Interval{first + (row * pitch), first + (row * pitch) + box.columns.size()});
  }
}

template <class Predicate>
std::vector<Interval> runs_where(const Resident& buffer, Interval bytes, const Predicate& wanted) {
  std::vector<Interval> found;
  buffer.directory.for_each(run_of(bytes, 0), [&](const Box& box, const Holding& holding) {
    if (!wanted(holding)) return;
    for_each_run(box, buffer.directory.pitch(), [&](Interval run) { found.push_back(run); });
  });
  std::ranges::sort(found, {}, &Interval::begin);
  std::vector<Interval> joined;
  for (const Interval run : found) append_run(joined, run);
  return joined;
}

const Holder* first_on_a_device(const Holding& holding) {
  const auto found = std::ranges::find_if(holding.holders, &Holder::allocation);
  return found != holding.holders.end() && !holding.blank ? &*found : nullptr;
}

}  // namespace

Resident* Salvage::find(const Extent& extent) const {
  const auto found = residency_.buffers_.find(extent.buffer.get());
  return found != residency_.buffers_.end() ? &found->second : nullptr;
}

bool Salvage::has_arrived(const Resident& buffer, const Box& box) const {
  OperationList downloads;
  buffer.host_hazards.find(box, false, residency_.timeline_, downloads);
  return downloads.empty();
}

// A narrow rectangle, such as a matrix's border, costs less to fetch than to track row by row.
bool Salvage::is_left_to_host(const Resident& buffer, const Box& box,
                              const Holding& holding) const {
  if (std::ranges::count(holding.holders, nullptr, &Holder::allocation) == 0) return false;
  if (first_on_a_device(holding) == nullptr) return true;
  return is_one_run(box, buffer.directory.pitch()) && has_arrived(buffer, box);
}

std::vector<Salvage::Exception> Salvage::exceptions(const Extent& extent) const {
  using Kind = Exception::Kind;
  const Resident* buffer = find(extent);
  if (buffer == nullptr) return {{extent.bytes, Kind::at_host}};
  std::vector<Exception> found;
  buffer->directory.for_each(run_of(extent.bytes, 0), [&](const Box& box, const Holding& holding) {
    std::optional<Kind> kind;
    if (holding.blank) return;
    if (holding.is_lost()) {
      kind = Kind::lost;
    } else if (holding.spare) {
      kind = Kind::spare;
    } else if (is_left_to_host(*buffer, box, holding)) {
      kind = has_arrived(*buffer, box) ? Kind::at_host : Kind::arriving;
    }
    if (!kind) return;
    for_each_run(box, buffer->directory.pitch(),
                 [&](Interval run) { found.push_back({run, *kind, holding.spare}); });
  });
  return found;
}

std::vector<Interval> Salvage::on_devices(const Extent& extent) const {
  const Resident* buffer = find(extent);
  if (buffer == nullptr) return {};
  return runs_where(*buffer, extent.bytes, first_on_a_device);
}

const Plan& Salvage::save(const Extent& extent, const std::shared_ptr<Storage>& image, bool all) {
  Plan& plan = residency_.plan_;
  Timeline& timeline = residency_.timeline_;
  plan.clear();
  const Resident& buffer = *find(extent);
  buffer.directory.for_each(run_of(extent.bytes, 0), [&](const Box& box, const Holding& holding) {
    const Holder* source = first_on_a_device(holding);
    if (source == nullptr) return;
    if (!all && (holding.spare || is_left_to_host(buffer, box, holding))) return;
    Transfer transfer = Residency::transfer_of(buffer, box, *source, Holder{});
    transfer.image = image;
    Operation operation{std::move(transfer),
                        timeline.next(lane_of(source->allocation->device, LaneKind::saving))};
    source->allocation->hazards.add(box, false, timeline, operation);
    timeline.prune(operation);
    plan.operations.push_back(std::move(operation));
    (all ? residency_.statistics_.bytes_to_host : residency_.statistics_.checkpoint_bytes) +=
        box.bytes();
  });
  return plan;
}

bool Salvage::holds_any(DeviceIndex device) const {
  return !residency_.devices_[device].by_age.empty();
}

// A copy with the same layout, on the device that has most room left.
Allocation* Salvage::make_refuge(const Allocation& leaving, std::span<const DeviceIndex> others) {
  const Layout& layout = *leaving.layout;
  std::optional<DeviceIndex> best;
  std::uint64_t most_room = 0;
  for (const DeviceIndex device : others) {
    if (Allocation* there = Residency::find(*leaving.buffer, device, layout)) return there;
    const auto& home = residency_.devices_[device];
    const std::uint64_t room = home.info.memory - std::min(home.info.memory, home.used);
    if (layout.size > std::min(room, home.info.max_allocation) || room <= most_room) continue;
    best = device;
    most_room = room;
  }
  return best ? &residency_.allocate(*leaving.buffer, *best, layout, false) : nullptr;
}

const Plan& Salvage::evacuate(DeviceIndex device, std::span<const DeviceIndex> others) {
  Plan& plan = residency_.plan_;
  plan.clear();
  for (const auto& held = residency_.devices_[device].by_age; !held.empty();) {
    residency_.begin_round();
    Allocation& leaving = *held.front();
    const std::vector<Directory::Gap> gaps = Residency::only_in(leaving);
    Allocation* refuge = gaps.empty() ? nullptr : make_refuge(leaving, others);
    for (const Directory::Gap& gap : gaps) {
      const Holder to{refuge, refuge != nullptr ? gap.source.view : View{}};
      residency_.transfer(*leaving.buffer, gap, to);
      leaving.buffer->directory.add(gap.box, to);
    }
    residency_.release(leaving);
    plan.operations.back().after.clear();  // nobody waits for room there
  }
  return plan;
}

const Plan& Salvage::discard(AllocationId allocation) {
  residency_.plan_.clear();
  residency_.undo(allocation);
  return residency_.plan_;
}

const Plan& Salvage::shed(const Work& work, const DeviceList& devices) {
  residency_.plan_.clear();
  std::map<Allocation*, bool> in_use;
  work.for_each_use([&](const Use& use) {
    const auto found = residency_.buffers_.find(use.storage.get());
    if (found == residency_.buffers_.end() || !use.partition || use.partition->uniform) return;
    for (auto& [device, layouts] : found->second.allocations) {
      for (auto& [layout, allocation] : layouts) {
        if (use.bytes.contains(global_span(layout.read))) in_use.try_emplace(&allocation, false);
      }
    }
    for (std::size_t part = 0; part < devices.size(); ++part) {
      in_use[Residency::find(found->second, devices[part], use.partition->share(part).layout)] =
          true;
    }
  });
  for (const auto& [allocation, used] : in_use) {
    if (used || !Residency::only_in(*allocation).empty()) continue;
    OperationList unfinished;
    allocation->hazards.find(Box::all(), true, residency_.timeline_, unfinished);
    if (unfinished.empty()) residency_.release(*allocation);
  }
  return residency_.plan_;
}

std::vector<Extent> Salvage::lost() const {
  std::vector<Extent> extents;
  const auto is_wanted = [](const Holding& at) { return at.is_lost() && !at.given_up; };
  for (const auto& [key, buffer] : residency_.buffers_) {
    for (const Interval run : runs_where(buffer, {0, buffer.storage->size()}, is_wanted)) {
      extents.push_back({buffer.storage, run});
    }
  }
  return extents;
}

void Salvage::supply(const Extent& extent, const std::shared_ptr<Storage>& image) {
  Resident& buffer = residency_.enter({extent.buffer, extent.bytes});
  for_each_place(buffer, run_of(extent.bytes, 0), nullptr, [&](const Box& box, const Holder&) {
    buffer.directory.reset(box, {.spare = image});
  });
}

void Salvage::give_up(const Extent& extent) {
  Resident& buffer = residency_.enter({extent.buffer, extent.bytes});
  for_each_place(buffer, run_of(extent.bytes, 0), nullptr, [&](const Box& box, const Holder&) {
    buffer.directory.reset(box, {.given_up = true});
  });
}

}  // namespace MGL::detail
