#include "mgl/sched/locality.hpp"

#include <algorithm>

#include "mgl/plan/operation.hpp"

namespace MGL::detail {
namespace {

constexpr double move_penalty = 4;
// Data that is only read is copied once for each time that it is written, but data that is written
// may have to come back.
constexpr std::uint64_t most_uses_read = 128;
constexpr std::uint64_t most_uses_written = 32;

bool is_held_by(const dataflow::Replicas& replicas, DeviceIndex device) {
  return std::ranges::any_of(replicas.list, [&](const dataflow::Replica& replica) {
    return index_of(replica.allocation->device.get()) == device;
  });
}

/// With the one to come. For an input, only those since it was last written count.
std::uint64_t uses_of(const dataflow::Allocation& memory, bool is_written) {
  return memory.launches - (is_written ? 0 : memory.written_at) + 1;
}

/// Calls `visit(bytes, replicas)` for what has been written of `box`.
template <class Visit>
void for_each_cell(const Use& use, const Box& box, const Visit& visit) {
  use.storage->directory.align(box);
  use.storage->directory.for_each(box, [&](const Box& cell, const dataflow::Replicas& replicas) {
    visit(static_cast<double>(cell.size()), replicas);
  });
}

void add_halo(const Partition& partition, DataVolume& volume) {
  const auto bytes_of = [](const dataflow::Segment& segment) {
    return static_cast<double>(segment.size * segment.rows);
  };
  // The middle part has neighbours on both sides.
  const auto& [layout, overlap, grid, touches, hull] = partition.share(partition.shares.size() / 2);
  if (partition.is_windowed) return;  // MGL leaves no device out of such a task
  double halo = -bytes_of(layout.write);
  layout.for_each_read([&](const auto& read) { halo += bytes_of(read); });
  if (halo <= 0) return;
  const double per_step = overlap ? bytes_of(overlap->needs) - bytes_of(overlap->computes) : halo;
  volume.exchanged += std::clamp(per_step, 0.0, halo);
  volume.exchanges = std::max(volume.exchanges, std::clamp(per_step / halo, 0.0, 1.0));
}

}  // namespace

Locality::Locality(const Work& work, std::size_t part) {
  work.for_each_use([&](const Use& use) {
    Share whole;
    const Share& share = use.share(part, whole);
    bytes_ += static_cast<double>(share.layout.size);
    const auto need = [&](const Box& box) {
      for_each_cell(use, box, [&](double bytes, const dataflow::Replicas& replicas) {
        pieces_.push_back({bytes, &replicas, use.writes()});
      });
    };
    for_each_need(use, share, [&](const dataflow::Segment& segment) { need(segment.global()); });
    for (const Touch& touch : share.touches) {
      if (touch.reads) need(touch.box.moved(use.bytes.begin));
    }
  });
}

TransferCost Locality::cost_on(DeviceIndex device, bool idle, const Links& links) const {
  TransferCost cost;
  double delay = 0;
  bool leaves_a_device = false;
  for (const auto& [bytes, replicas, written] : pieces_) {
    if (is_held_by(*replicas, device)) continue;
    double rate = 0;
    std::uint64_t uses = 0;

    for (const dataflow::Replica& replica : replicas->list) {
      if (replica.on_host()) continue;
      const DeviceIndex from = index_of(replica.allocation->device.get());
      rate =
          std::max(rate, device == on_host ? links.bandwidth(from) : links.bandwidth(from, device));
      delay =
          std::max(delay, device == on_host ? links.round_trip(from) : links.delay(from, device));
      uses = std::max(uses, uses_of(*replica.allocation, written));
    }
    if (is_held_by(*replicas, on_host)) rate = std::max(rate, links.bandwidth(device));
    if (rate == 0) continue;  // it is lost, for every device alike

    const std::uint64_t counted = std::min(uses, written ? most_uses_written : most_uses_read);
    const double weight = uses == 0 ? 1 : move_penalty / static_cast<double>(counted);
    cost.bytes += bytes;
    cost.inputs += written || is_held_by(*replicas, on_host) ? 0 : bytes * std::min(weight, 1.0);
    cost.seconds += bytes / rate;
    cost.weighed += bytes / rate * (idle ? std::min(weight, 1.0) : weight);
    leaves_a_device |= uses != 0;
  }
  if (!leaves_a_device) return cost;
  cost.seconds += delay;
  cost.weighed += delay * (idle ? 1 : move_penalty);
  return cost;
}

DataVolume volume_of(const Work& work, const DeviceList& devices, bool again,
                     std::span<const Storage* const> written) {
  DataVolume volume;
  work.for_each_use([&](const Use& use) {
    const bool divided = use.is_divided();
    const bool gathered = use.writes() && std::ranges::count(written, use.storage.get()) != 0;
    double resident = 0;
    for_each_cell(use, Box::of(use.bytes), [&](double bytes, const dataflow::Replicas& replicas) {
      const bool host_has_it = is_held_by(replicas, on_host);
      const bool host_only = host_has_it && replicas.list.size() == 1;
      if (!divided) {
        const auto has_it = [&](DeviceIndex device) { return is_held_by(replicas, device); };
        if (host_only || !std::ranges::all_of(devices, has_it)) volume.broadcast += bytes;
        return;
      }
      if (use.access != OVERWRITE) (host_only ? volume.scattered : volume.resident) += bytes;
      if (host_has_it && gathered) volume.scattered += bytes;
      if (!host_has_it) resident += bytes;
    });
    if (divided && use.reads() && (resident != 0 || !again)) add_halo(*use.partition, volume);
  });
  return volume;
}

}  // namespace MGL::detail
