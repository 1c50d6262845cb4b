#include "mgl/plan/residency.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace MGL::detail {
namespace {

// Between nodes, a large piece travels in chunks, and is fetched from the node that got it last. A
// buffer that many nodes read then leaves the host once, and flows down a chain on all links at
// once.
constexpr std::size_t least_chunk = std::size_t{256} << 10;
constexpr std::size_t most_chunks = 64;

bool is_large(std::size_t bytes) { return bytes >= 2 * least_chunk; }

std::vector<Box> chunks_of(const Box& box) {
  const bool by_rows = box.rows.size() > 1;
  const Interval whole = by_rows ? box.rows : box.columns;
  const std::size_t count = std::min(chunks_in(box.bytes()), whole.size());
  const std::size_t length = (whole.size() + count - 1) / count;
  std::vector<Box> chunks;
  for (std::size_t at = whole.begin; at < whole.end; at += length) {
    const Interval part{at, std::min(at + length, whole.end)};
    chunks.push_back(by_rows ? Box{part, box.columns} : Box{box.rows, part});
  }
  return chunks;
}

// A window that slides over a buffer would otherwise leave a copy behind at every position.
constexpr std::size_t most_layouts = 1024;

AllocationId id_of(const Holder& holder) {
  return holder.allocation != nullptr ? holder.allocation->id : AllocationId::host;
}

bool has_pitch(const Layout& layout) {
  bool found = false;
  layout.for_each_segment([&](const Segment& segment) { found |= segment.global_pitch != 0; });
  return found;
}

template <class Predicate>
std::vector<Allocation*> allocations_of(Resident& buffer, const Predicate& wanted) {
  std::vector<Allocation*> found;
  for (auto& [device, layouts] : buffer.allocations) {
    for (auto& [layout, allocation] : layouts) {
      if (wanted(layout)) found.push_back(&allocation);
    }
  }
  return found;
}

}  // namespace

std::size_t chunks_in(std::size_t bytes) {
  return std::clamp<std::size_t>(bytes / least_chunk, 1, most_chunks);
}

Residency::Residency(const std::vector<DeviceInfo>& devices, Timeline& timeline, Plan& plan,
                     Statistics& statistics)
    : timeline_(timeline), plan_(plan), statistics_(statistics) {
  for (const DeviceInfo& info : devices) add_device(info);
}

void Residency::add_device(const DeviceInfo& info) {
  devices_.push_back({info});
  several_nodes_ |= info.node != devices_.front().info.node;
  statistics_.peak_memory.resize(devices_.size());
}

Resident& Residency::enter(const Use& use) {
  auto found = buffers_.find(use.storage.get());
  if (found == buffers_.end()) {
    Resident entered{use.storage, Directory(use.storage->size(), use.storage->blank)};
    found = buffers_.emplace(use.storage.get(), std::move(entered)).first;
  }
  Resident& buffer = found->second;
  const std::size_t pitch = use.partition ? use.partition->pitch : 0;
  if (pitch != 0 && pitch != buffer.directory.pitch()) {
    for (Allocation* allocation : allocations_of(buffer, has_pitch)) evict(*allocation);
    for (Allocation* allocation : allocations_of(buffer, [](const Layout&) { return true; })) {
      allocation->hazards.widen();
    }
    buffer.host_hazards.widen();
    buffer.directory.set_pitch(pitch);
  }
  return buffer;
}

const Resident* Residency::find(const Storage& storage) const {
  const auto found = buffers_.find(&storage);
  return found != buffers_.end() ? &found->second : nullptr;
}

Allocation* Residency::find(Resident& buffer, DeviceIndex device, const Layout& layout) {
  auto& layouts = buffer.allocations[device];
  const auto found = layouts.find(layout);
  return found != layouts.end() ? &found->second : nullptr;
}

Allocation& Residency::allocate(Resident& buffer, DeviceIndex device, const Layout& layout,
                                bool overwritten) {
  make_room(buffer, device, layout.size);
  Device& home = devices_[device];
  auto& [key, allocation] = *buffer.allocations[device].try_emplace(layout).first;
  allocation = {.id = AllocationId{++last_id_},
                .device = device,
                .buffer = &buffer,
                .layout = &key,
                .last_round = round_,
                .age = home.by_age.insert(home.by_age.end(), &allocation)};
  allocations_.emplace(allocation.id, &allocation);
  home.used += layout.size;
  statistics_.peak_memory[device] = std::max(statistics_.peak_memory[device], home.used);
  plan_.operations.push_back({Allocate{allocation.id, device, layout.size}});

  bool blank = false;
  layout.for_each_segment([&](const Segment& segment) {
    buffer.directory.for_each(segment, [&](const Box&, const Holding& at) { blank |= at.blank; });
  });
  if (blank && !overwritten) {
    Operation zero{Zero{allocation.id, layout.size},
                   timeline_.next(lane_of(device, LaneKind::inbound))};
    allocation.hazards.add(Box::all(), true, timeline_, zero);
    plan_.operations.push_back(std::move(zero));
  }
  return allocation;
}

void Residency::touch(Allocation& allocation) {
  auto& by_age = devices_[allocation.device].by_age;
  by_age.splice(by_age.end(), by_age, allocation.age);
  allocation.last_round = round_;
}

void Residency::fetch(Resident& buffer, const Segment& segment, Allocation* target) {
  const Directory::ChooseSource choose = [this, target](auto holders, std::size_t bytes) {
    return choose_source(holders, bytes, target);
  };
  bool lost = false;
  for_each_place(buffer, segment, target, [&](const Box& wanted, const Holder& to) {
    for (const Directory::Gap& gap : buffer.directory.gaps(wanted, to, choose, lost)) {
      if (several_nodes_ && target != nullptr && is_large(gap.box.bytes())) {
        for (const Box& chunk : chunks_of(gap.box)) {
          transfer(buffer, {chunk, gap.source, gap.spare}, to);
        }
      } else {
        transfer(buffer, gap, to);
      }
      buffer.directory.add(gap.box, to);
    }
  });
  if (lost) {
    plan_.fault = fmt::format("data of {} was lost on a device", buffer.storage->describe());
  }
}

Holder Residency::choose_source(std::span<const Holder> holders, std::size_t bytes,
                                const Allocation* target) const {
  if (target == nullptr) return holders.front();
  const std::string& node = devices_[target->device].info.node;
  // Nearest first.
  enum class Source : std::uint8_t { same_device, host_here, same_node, relay, host, remote };
  const auto kind_of = [&](const Holder& holder) {
    if (holder.allocation == nullptr) return node.empty() ? Source::host_here : Source::host;
    if (holder.allocation->device == target->device) return Source::same_device;
    if (devices_[holder.allocation->device].info.node == node) return Source::same_node;
    return is_large(bytes) ? Source::relay : Source::remote;
  };
  const Holder& nearest = *std::ranges::min_element(holders, {}, kind_of);
  if (kind_of(nearest) != Source::relay) return nearest;
  return *std::ranges::find(holders.rbegin(), holders.rend(), Source::relay, kind_of);
}

Transfer Residency::transfer_of(const Resident& buffer, const Box& box, const Holder& from,
                                const Holder& to) {
  const std::size_t pitch = buffer.directory.pitch();
  const auto end_of = [&](const Holder& holder) {
    return Transfer::End{id_of(holder), holder.view.locate(box, pitch),
                         holder.view.pitch_given(pitch)};
  };
  Transfer transfer{buffer.storage, end_of(from), end_of(to), box.columns.size(), box.rows.size()};
  if (from.allocation != nullptr) transfer.source = from.allocation->device;
  transfer.bytes =
      box.rows.size() == 1
          ? Segment{box.first_byte(pitch), 0, transfer.size}
          : normalized({box.first_byte(pitch), 0, transfer.size, transfer.rows, pitch});
  if (transfer.rows == 1 ||
      (transfer.from.pitch == transfer.size && transfer.to.pitch == transfer.size)) {
    transfer.size *= std::exchange(transfer.rows, 1);
    transfer.from.pitch = transfer.to.pitch = 0;
  }
  return transfer;
}

void Residency::transfer(Resident& buffer, const Directory::Gap& gap, const Holder& to) {
  const auto& [box, from, spare] = gap;
  Transfer transfer = transfer_of(buffer, box, from, to);
  transfer.image = spare;
  if (spare && to.allocation == nullptr) {
    Operation copy{std::move(transfer)};
    buffer.host_hazards.find(box, true, timeline_, copy.after);
    plan_.operations.push_back(std::move(copy));
    return;
  }
  // Two views can agree on a single row.
  if (from.allocation == to.allocation && transfer.from.offset == transfer.to.offset) return;

  const Lane lane = to.allocation != nullptr ? lane_of(to.allocation->device, LaneKind::inbound)
                                             : lane_of(from.allocation->device, LaneKind::outbound);
  const auto hazards_of = [&](const Holder& holder) -> Hazards& {
    return holder.allocation != nullptr ? holder.allocation->hazards : buffer.host_hazards;
  };
  Operation operation{std::move(transfer), timeline_.next(lane)};
  if (!spare) hazards_of(from).add(box, false, timeline_, operation);
  // Nothing but its wait list tells an upload that the download of its bytes has failed.
  const OperationList downloads = from.allocation == nullptr ? operation.after : OperationList();
  hazards_of(to).add(box, true, timeline_, operation);
  timeline_.prune(operation);
  for (const OperationId download : downloads) {
    if (std::ranges::count(operation.after, download) == 0) operation.after.push_back(download);
  }
  plan_.operations.push_back(std::move(operation));
  if (to.allocation != nullptr) to.allocation->launches = 0;
  count(box.bytes(), from.allocation, to.allocation);
}

void Residency::count(std::size_t bytes, const Allocation* from, const Allocation* to) {
  if (from == nullptr) {
    statistics_.bytes_to_devices += bytes;
  } else if (to == nullptr) {
    statistics_.bytes_to_host += bytes;
  } else if (from->device != to->device) {
    statistics_.bytes_between_devices += bytes;
    ++statistics_.copies_between_devices;
  }
}

void Residency::make_room(Resident& buffer, DeviceIndex device, std::size_t size) {
  auto& layouts = buffer.allocations[device];
  if (layouts.size() >= most_layouts) {
    Allocation& oldest = std::ranges::min_element(layouts, {}, [](const auto& entry) {
                           return entry.second.last_round;
                         })->second;
    if (oldest.last_round != round_) evict(oldest);
  }
  Device& home = devices_[device];
  while (home.used + size > home.info.memory && !home.by_age.empty() &&
         home.by_age.front()->last_round != round_) {
    evict(*home.by_age.front());
  }
}

std::vector<Directory::Gap> Residency::only_in(const Allocation& allocation) {
  std::vector<Directory::Gap> gaps;
  RegionMap<bool> listed;  // since segments overlap
  const auto is_here = [&](const Holder& holder) { return holder.allocation == &allocation; };
  allocation.layout->for_each_segment([&](const Segment& segment) {
    allocation.buffer->directory.for_each(segment, [&](const Box& cell, const Holding& holding) {
      if (holding.holders.empty() || holding.spare) return;
      if (!std::ranges::all_of(holding.holders, is_here)) return;
      listed.for_each(cell, [&](const Box& box, bool is_listed) {
        if (!is_listed) gaps.push_back({box, holding.holders.front()});
      });
      listed.assign(cell, true);
    });
  });
  return gaps;
}

void Residency::evict(Allocation& allocation) {
  for (const Directory::Gap& gap : only_in(allocation)) {
    transfer(*allocation.buffer, gap, Holder{});
    allocation.buffer->directory.add(gap.box, Holder{});
  }
  release(allocation);
}

void Residency::release(Allocation& allocation) {
  Resident& buffer = *allocation.buffer;
  allocation.layout->for_each_segment(
      [&](const Segment& segment) { drop(buffer, segment, &allocation); });
  Operation free{Free{allocation.id}};
  allocation.hazards.find(Box::all(), true, timeline_, free.after);
  // A checkpoint may be behind any kernel. The driver keeps the memory for as long as it needs it.
  const auto saves = std::ranges::remove(free.after, LaneKind::saving, [](OperationId operation) {
    return kind_of_lane(operation.lane);
  });
  free.after.erase(saves.begin(), saves.end());
  plan_.operations.push_back(std::move(free));

  Device& home = devices_[allocation.device];
  home.used -= allocation.layout->size;
  home.by_age.erase(allocation.age);
  allocations_.erase(allocation.id);
  auto& layouts = buffer.allocations[allocation.device];
  layouts.erase(layouts.find(*allocation.layout));
}

void Residency::forget(const Storage& storage, Interval bytes) {
  const auto found = buffers_.find(&storage);
  if (found == buffers_.end()) return;
  const auto lies_within = [&](const Layout& layout) {
    bool within = true;
    layout.for_each_segment([&](const Segment& segment) {
      within &= segment.size == 0 || bytes.contains(global_span(segment));
    });
    return within;
  };
  for (Allocation* allocation : allocations_of(found->second, lies_within)) release(*allocation);
  if (storage.closed) buffers_.erase(found);
}

void Residency::lose(DeviceIndex device) {
  const auto& all = devices_[device].by_age;
  while (!all.empty()) release(*all.front());
}

void Residency::undo(const Transfer& transfer) {
  const auto buffer = buffers_.find(transfer.storage.get());
  const auto target = allocations_.find(transfer.to.allocation);
  const bool to_host = transfer.to.allocation == AllocationId::host;
  if (buffer == buffers_.end() || (to_host ? !!transfer.image : target == allocations_.end()))
    return;

  Resident& resident = buffer->second;
  Allocation* const copy = to_host ? nullptr : target->second;
  const Segment& bytes = transfer.bytes;
  if (resident.directory.cover(bytes) == bytes) return drop(resident, bytes, copy);
  for (std::size_t row = 0; row < bytes.rows; ++row) {  // the pitch has changed since
    const std::size_t first = bytes.global_offset + (row * bytes.global_pitch);
    drop(resident, run_of({first, first + bytes.size}, 0), copy);
  }
}

void Residency::undo(AllocationId allocation) {
  if (const auto found = allocations_.find(allocation); found != allocations_.end()) {
    release(*found->second);
  }
}

std::vector<std::shared_ptr<Storage>> Residency::buffers() const {
  std::vector<std::shared_ptr<Storage>> all;
  all.reserve(buffers_.size());
  for (const auto& [key, buffer] : buffers_) all.push_back(buffer.storage);
  return all;
}

}  // namespace MGL::detail
