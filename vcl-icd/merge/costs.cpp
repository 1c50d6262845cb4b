#include "vcl-icd/merge/costs.hpp"

namespace vcl::merge {
namespace {

/// One part's use of one buffer, in bytes.
struct Demand {
  double needed = 0;
  double lacking = 0;
  double written = 0;
  double rows = 0;  // of the boxes that are not runs
};

/// A box with gaps is taken to lack as much as its hull does, which is quick to find.
double lacking(const Store& store, const Box& box, const icd::PhysicalDevice& device) {
  std::uint64_t bytes = 0;
  store.directory.for_each(Box::of(box.hull()),
                           [&](const Box& cell, const dataflow::Replicas& replicas) {
                             if (replicas.on(&device) == nullptr) bytes += cell.size();
                           });
  return static_cast<double>(bytes) * static_cast<double>(box.size()) /
         static_cast<double>(box.hull().size());
}

std::map<const Store*, Demand> demands_of(const LaunchRequest& request, const Division& division,
                                          std::size_t part, const icd::PhysicalDevice& device) {
  std::map<const Store*, Demand> demands;
  for (std::size_t parameter = 0; parameter < request.arguments.size(); ++parameter) {
    const auto& object = division.invocation.arguments[parameter].object;
    if (!object) continue;
    const Store& store = request.footprint.objects[object->buffer].memory->store();
    const auto& [read, updated, overwritten] = division.split.parts[part].needs[parameter];
    Demand& demand = demands[&store];
    for (const auto* boxes : {&updated, &overwritten}) {
      for (const Box& box : *boxes) demand.written += static_cast<double>(box.size());
    }
    analysis::Boxes inputs = read;
    inputs.insert(inputs.end(), updated.begin(), updated.end());
    for (const Box& box : analysis::joined(std::move(inputs))) {
      demand.needed += static_cast<double>(box.size());
      demand.lacking += lacking(store, box, device);
    }
    for (const auto* boxes : {&read, &updated, &overwritten}) {
      for (const Box& box : *boxes)
        demand.rows += box.contiguous() ? 0 : static_cast<double>(box.rows * box.slices);
    }
  }
  return demands;
}

/// Where a launch takes the last one's output as its input: the fraction of what a part reads from
/// `input` that it will have written itself. A transpose writes only a corner of it.
double own_fraction(const LaunchRequest& request, const Division& division, std::size_t part,
                    const Store& input) {
  analysis::Boxes reads;
  analysis::Boxes writes;
  for (std::size_t parameter = 0; parameter < request.arguments.size(); ++parameter) {
    const auto& object = division.invocation.arguments[parameter].object;
    if (!object) continue;
    const Store& store = request.footprint.objects[object->buffer].memory->store();
    const auto& [read, updated, overwritten] = division.split.parts[part].needs[parameter];
    if (&store == &input) reads.insert(reads.end(), read.begin(), read.end());
    if (store.size() != input.size()) continue;
    writes.insert(writes.end(), updated.begin(), updated.end());
    writes.insert(writes.end(), overwritten.begin(), overwritten.end());
  }
  const auto density = [](const Box& box) {
    return static_cast<double>(box.size()) / static_cast<double>(box.hull().size());
  };
  double all = 0;
  double own = 0;
  for (const Box& read : reads) {
    all += static_cast<double>(read.size());
    for (const Box& written : writes) {
      if (!read.hull().overlaps(written.hull())) continue;
      const std::uint64_t common =
          std::min(read.end(), written.end()) - std::max(read.offset, written.offset);
      own += static_cast<double>(common) * std::min(density(read), density(written));
    }
  }
  return own < all ? own / all : 1;
}

/// The most that reconciling moves to one member, and copies on it.
double contended_bytes(const Division& division) {
  double bytes = 0;
  for (const analysis::Contention& contention : division.split.contentions) {
    bytes += 3 * static_cast<double>(std::ranges::max(contention.changed, {}, &Range::size).size());
  }
  return bytes;
}

/// The time for which running in halves would cover an exchange of so many bytes. It is 0 unless
/// those are thin borders, and the halves are large enough.
double cover_of_halves(const MergedContext& merged, const LaunchRequest& request,
                       KernelRecord& record, const Division& division, const Weights& weights,
                       double exchanged) {
  constexpr std::uint64_t groups_for_each_unit = 16;  // with fewer, a launch's tail is felt
  constexpr double thin = 0.125;
  const std::size_t halves = 2 * division.shares.size();
  const double time = time_of(merged, record) * longest_time(division.shares, weights) / 2;
  if (exchanged == 0 || !division.split.contentions.empty() || time < overhead_of(merged, halves) ||
      record.grid().group_count() < halves * groups_for_each_unit * merged.compute_units()) {
    return 0;
  }
  double written = 0;
  const auto& device = *merged.members[division.shares.front().member].physical;
  for (const auto& [store, demand] : demands_of(request, division, 0, device))
    written += demand.written;
  return exchanged < thin * written ? time : 0;
}

}  // namespace

double overhead_of(const MergedContext& merged, std::size_t parts) {
  constexpr double for_any = 50'000;
  constexpr double for_each = 15'000;
  return parts < 2
             ? 0
             : for_any + (for_each * static_cast<double>(std::min(parts, merged.members.size())));
}

double time_of(const MergedContext& merged, KernelRecord& record) {
  if (const std::optional<double> time = record.size_class().meter.time_of(record.work()))
    return *time;
  const icd::Device& home = *merged.members.front().device;
  const double lanes = home.facts().is_cpu() ? 4 : 64;
  const double gigahertz = std::max(1000U, home.fact<cl_uint>(CL_DEVICE_MAX_CLOCK_FREQUENCY)) / 1e3;
  return record.work() / (lanes * gigahertz * static_cast<double>(merged.compute_units()));
}

double bytes_for(const MergedContext& merged, const LaunchRequest& request,
                 const Division& division) {
  constexpr double bytes_like_a_row = 64;
  double bytes = contended_bytes(division) * static_cast<double>(division.shares.size());
  for (std::size_t part = 0; part < division.shares.size(); ++part) {
    const auto& device = *merged.members[division.shares[part].member].physical;
    for (const auto& [store, demand] : demands_of(request, division, part, device)) {
      bytes += demand.needed + demand.lacking + (bytes_like_a_row * demand.rows);
    }
  }
  return bytes;
}

Cost cost_of(MergedContext& merged, const LaunchRequest& request, KernelRecord& record,
             const Division& division, const Weights& weights) {
  // A split must be clearly better. Its transfers are the least sure, as nodes then send, receive
  // and pack rows all at once.
  constexpr double kernel_doubt = 1.1;
  constexpr double transfer_doubt = 2;
  const auto groups = static_cast<double>(division.shares.back().units.end);
  const bool is_split = division.shares.size() > 1;
  std::map<const Store*, double> wanted;  // by all the parts
  double incoming = 0;                    // these two for the part that has most
  double renewed = 0;
  double gathered = 0;  // by another kernel's launch, each time
  for (std::size_t part = 0; part < division.shares.size(); ++part) {
    const auto& [member, units] = division.shares[part];
    double own_incoming = 0;
    double own_renewed = 0;
    for (const auto& [store, demand] :
         demands_of(request, division, part, *merged.members[member].physical)) {
      own_incoming += demand.lacking;
      wanted[store] += demand.lacking;
      if (!is_split || store->written_at < record.launched_at) continue;
      // What has changed since the last launch will do so again, and only its own share is at hand.
      const double share =
          static_cast<double>(store->size()) * static_cast<double>(units.size()) / groups;
      const double own = store->written_at == record.launched_at
                             ? own_fraction(request, division, part, *store)
                             : 1;
      own_renewed += demand.needed - std::min(share, own * demand.needed);
      if (store->gathered_at >= record.launched_at && member != 0)
        gathered += std::max(demand.needed, demand.written);
    }
    incoming = std::max(incoming, own_incoming);
    renewed = std::max(renewed, own_renewed);
  }
  // What several parts want leaves its source only once.
  double outgoing = 0;
  for (const auto& [store, bytes] : wanted) {
    outgoing += std::min(bytes, static_cast<double>(store->size())) /
                static_cast<double>(std::max<std::size_t>(1, store->allocations.size()));
  }

  const auto moving = [&](double bytes) {
    if (bytes <= 0) return 0.0;
    const double time = merged.links.time_of(bytes);
    if (!is_split) return time + merged.latency();
    return std::max(0.0, (transfer_doubt * time) + merged.latency() -
                             cover_of_halves(merged, request, record, division, weights, bytes));
  };
  const std::size_t rounds = division.split.contentions.empty() ? 1 : 4;
  const double running =
      (time_of(merged, record) * longest_time(division.shares, weights) *
       (is_split ? kernel_doubt : 1)) +
      (static_cast<double>(rounds) * overhead_of(merged, division.shares.size())) +
      moving(contended_bytes(division));
  const double seen =
      is_split ? record.size_class().traffic.recurring() - contended_bytes(division) : 0;
  return {running + moving(std::max({incoming, outgoing, gathered})),
          running + moving(std::max(renewed + gathered, seen))};
}

bool gains_by_halves(MergedContext& merged, const LaunchRequest& request, KernelRecord& record,
                     const Division& division, const Weights& weights) {
  constexpr double least_wait = 250'000;  // for a kernel's end, a read, a message and a write
  constexpr double noticeable = 0.02;
  const double exchanged = record.size_class().traffic.recurring();
  const double cover = cover_of_halves(merged, request, record, division, weights, exchanged);
  return cover > 0 &&
         least_wait + merged.latency() + merged.links.time_of(exchanged) > noticeable * cover;
}

std::size_t best_member(MergedContext& merged, const LaunchRequest& request, KernelRecord& record,
                        const Division& whole, const Weights& weights) {
  constexpr double clearly = 0.9;
  std::optional<std::pair<double, std::size_t>> best;
  for (std::size_t member = 0; member < weights.size(); ++member) {
    if (weights[member] == 0) continue;
    double bytes = 0;
    for (const auto& [store, demand] :
         demands_of(request, whole, 0, *merged.members[member].physical)) {
      bytes += demand.lacking;
    }
    const double time = (time_of(merged, record) / weights[member]) + merged.links.time_of(bytes);
    if (!best || time < clearly * best->first) best = {time, member};
  }
  return best ? best->second : 0;
}

}  // namespace vcl::merge
