#include "mgl/sched/whereabouts.hpp"

#include <algorithm>
#include <span>

namespace MGL::detail {
namespace {

constexpr double reluctance = 4;
// Data that is only read is copied once, but data that is written may have to come back.
constexpr std::uint64_t most_uses_read = 128;
constexpr std::uint64_t most_uses_written = 32;

std::span<const Holder> holders_of(const Holding* holding) {
  if (holding == nullptr) return {};
  return {holding->holders.data(), holding->holders.size()};
}

bool is_held_by(const Holding& holding, DeviceIndex device) {
  return std::ranges::any_of(holding.holders, [&](const Holder& holder) {
    return (holder.allocation != nullptr ? holder.allocation->device : on_host) == device;
  });
}

/// Calls `visit(bytes, holding)` for the cells of `segment`, with null if it is all on the host.
template <class Visit>
void survey(const Residency& residency, const Use& use, const Segment& segment,
            const Visit& visit) {
  const Resident* buffer = residency.find(*use.storage);
  if (buffer == nullptr) {
    if (!use.storage->blank) visit(static_cast<double>(segment.size * segment.rows), nullptr);
    return;
  }
  buffer->directory.for_each(buffer->directory.cover(segment),
                             [&](const Box& box, const Holding& holding) {
                               if (!holding.blank)
                                 visit(static_cast<double>(box.bytes()), &holding);
                             });
}

void add_halo(const Partition& partition, Freight& freight) {
  const auto bytes_of = [](const Segment& segment) {
    return static_cast<double>(segment.size * segment.rows);
  };
  // The middle part has neighbours on both sides.
  const auto& [layout, overlap, grid] = partition.share(partition.shares.size() / 2);
  double halo = -bytes_of(layout.write);
  layout.for_each_read([&](const Segment& read) { halo += bytes_of(read); });
  if (halo <= 0) return;
  const double per_step = overlap ? bytes_of(overlap->needs) - bytes_of(overlap->computes) : halo;
  freight.exchanged += std::clamp(per_step, 0.0, halo);
  freight.exchanges = std::max(freight.exchanges, std::clamp(per_step / halo, 0.0, 1.0));
}

}  // namespace

Whereabouts::Whereabouts(const Residency& residency, const Work& work, std::size_t part) {
  work.for_each_use([&](const Use& use) {
    Share whole;
    const Share& share = use.share(part, whole);
    bytes_ += static_cast<double>(share.layout.size);
    for_each_need(use, share, [&](const Segment& need) {
      survey(residency, use, need, [&](double bytes, const Holding* holding) {
        pieces_.push_back({bytes, holding, use.writes()});
      });
    });
  });
}

Haul Whereabouts::haul(DeviceIndex device, bool idle, const Links& links) const {
  Haul haul;
  double delay = 0;
  bool leaves_a_device = false;
  for (const auto& [bytes, holding, written] : pieces_) {
    if (holding != nullptr ? is_held_by(*holding, device) : device == on_host) continue;
    double rate = 0;
    std::uint64_t uses = 0;
    bool host_has_it = holding == nullptr;
    for (const Holder& holder : holders_of(holding)) {
      host_has_it |= holder.allocation == nullptr;
      if (holder.allocation == nullptr) continue;
      const DeviceIndex from = holder.allocation->device;
      rate =
          std::max(rate, device == on_host ? links.bandwidth(from) : links.bandwidth(from, device));
      delay =
          std::max(delay, device == on_host ? links.round_trip(from) : links.delay(from, device));
      uses = std::max(uses, holder.allocation->launches + 1);
    }
    if (host_has_it) rate = std::max(rate, links.bandwidth(device));
    if (rate == 0) continue;  // it is lost, for every device alike

    const std::uint64_t counted = std::min(uses, written ? most_uses_written : most_uses_read);
    const double weight = uses == 0 ? 1 : reluctance / static_cast<double>(counted);
    haul.bytes += bytes;
    haul.seconds += bytes / rate;
    haul.weighed += bytes / rate * (idle ? std::min(weight, 1.0) : weight);
    leaves_a_device |= uses != 0;
  }
  if (!leaves_a_device) return haul;
  haul.seconds += delay;
  haul.weighed += delay * (idle ? 1 : reluctance);
  return haul;
}

Freight freight_of(const Residency& residency, const Work& work, const DeviceList& devices,
                   bool again, std::span<const Storage* const> written) {
  Freight freight;
  work.for_each_use([&](const Use& use) {
    const bool divided = use.is_divided();
    const bool gathered = use.writes() && std::ranges::count(written, use.storage.get()) != 0;
    double resident = 0;
    survey(residency, use, run_of(use.bytes, 0), [&](double bytes, const Holding* holding) {
      const bool host_has_it = holding == nullptr || is_held_by(*holding, on_host);
      const bool host_only = holding == nullptr || (host_has_it && holding->holders.size() == 1);
      if (!divided) {
        const auto has_it = [&](DeviceIndex device) { return is_held_by(*holding, device); };
        if (host_only || !std::ranges::all_of(devices, has_it)) freight.broadcast += bytes;
        return;
      }
      if (use.access != OVERWRITE) (host_only ? freight.scattered : freight.resident) += bytes;
      if (host_has_it && gathered) freight.scattered += bytes;
      if (!host_has_it) resident += bytes;
    });
    if (divided && use.reads() && (resident != 0 || !again)) add_halo(*use.partition, freight);
  });
  return freight;
}

}  // namespace MGL::detail
